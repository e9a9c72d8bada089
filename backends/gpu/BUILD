load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

# What the CUDA and ROCm backends share. OpenCL's uses a little of it.
se_cc_library(
    name = "gpu",
    srcs = [
        "device.cc",
        "graph_edges.cc",
        "image_contents.cc",
        "joined_module.cc",
        "source_module.cc",
        "standard_headers.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//backends:__subpackages__"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform:values",
        "//platform/backend",
        "//platform/base",
        "//platform/images",
        "//platform/source",
    ],
)

se_cc_test(
    name = "gpu_test",
    srcs = glob(["*_test.cc"]),
    tags = ["no-tsan"],
    deps = [
        ":gpu",
        "@com_google_googletest//:gtest_main",
    ],
)
