load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

# What the CUDA and ROCm backends share. OpenCL's uses a little of it.
se_cc_library(
    name = "gpu",
    srcs = [
        "device.cc",
        "graph_edges.cc",
        "image_contents.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//backends:__subpackages__"],
    deps = [
        "//platform:values",
        "//platform/backend",
        "//platform/images:image_info",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
        "@com_google_absl//absl/types:span",
    ],
)

se_cc_test(
    name = "graph_edges_test",
    srcs = ["graph_edges_test.cc"],
    tags = ["no-tsan"],
    deps = [
        ":gpu",
        "@com_google_googletest//:gtest_main",
    ],
)
