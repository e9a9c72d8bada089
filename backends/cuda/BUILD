load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

# Linking this registers the platform "cuda".
se_cc_library(
    name = "cuda",
    srcs = glob(
        [
            "*.cc",
            "cuda_*.h",
        ],
        exclude = ["cuda_driver.*"],
    ),
    hdrs = ["cuda.h"],
    implementation_deps = [
        ":cuda_driver",
        ":ptx_overlap",
        "//backends/gpu",
        "//bazel/third_party:abseil",
        "//bazel/third_party:cuda_headers",
        "//platform/backend",
        "//platform/base",
        "//platform/images",
        "//platform/source",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform",
    ],
    alwayslink = True,
)

# Tests make a caller's native calls through it.
se_cc_library(
    name = "cuda_driver",
    srcs = ["cuda_driver.cc"],
    hdrs = ["cuda_driver.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//backends/gpu",
        "//bazel/third_party:abseil",
        "//bazel/third_party:cuda_headers",
        "//platform/backend",
        "//platform/base",
    ],
)

se_cc_library(
    name = "ptx_overlap",
    srcs = ["internal/ptx_overlap.cc"],
    hdrs = ["internal/ptx_overlap.h"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = ["//platform/images"],
)

se_cc_test(
    name = "ptx_overlap_test",
    size = "small",
    srcs = ["internal/ptx_overlap_test.cc"],
    deps = [
        ":ptx_overlap",
        "//platform/images:test_samples",
    ],
)
