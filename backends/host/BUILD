load("//bazel:defs.bzl", "se_cc_library")

# Linking this registers the platform "host".
se_cc_library(
    name = "host",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["*_test.cc"],
    ),
    visibility = ["//visibility:public"],
    deps = [
        "//backends/host/scheduler",
        "//platform",
        "//platform/backend",
        "//platform/backend:disk_cache",
        "//platform/internal:status_macros",
        "//platform/kernels:host_library",
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    alwayslink = True,
)
