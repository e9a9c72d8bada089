load("//bazel:defs.bzl", "se_cc_library")

# Arrays in host memory, their .npy files and their differences.
se_cc_library(
    name = "arrays",
    srcs = [
        "array.cc",
        "difference.cc",
        "npy.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//tools:users"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform/base",
        "//tools:files",
        "//tools:with_context",
    ],
)

filegroup(
    name = "samples",
    testonly = True,
    srcs = glob(["testdata/*.npy"]),
    visibility = ["//tools:users"],
)

exports_files(["arrays_test.cc"])
