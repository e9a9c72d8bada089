load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "trace",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["tracer.h"],
    ),
    hdrs = ["tracer.h"],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//bazel/third_party:json",
        "//platform/backend:disk_cache",
        "//platform/internal:backoff",
        "//platform/internal:process_state",
        "//platform/internal:status_macros",
        "//platform/internal/streams",
        "//platform/layers:layer",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)
