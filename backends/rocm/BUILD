load("//bazel:defs.bzl", "se_cc_library")

# Linking this registers the platform "rocm".
se_cc_library(
    name = "rocm",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["rocm_driver.h"],
    ),
    implementation_deps = [
        ":driver_header",
        "//bazel/third_party:abseil",
        "//platform/backend",
        "//platform/base",
        "//platform/images",
        "//platform/source",
    ],
    visibility = ["//visibility:public"],
    deps = ["//platform"],
    alwayslink = True,
)

# The list of HIP's functions, which the simulated device intercepts.
se_cc_library(
    name = "driver_header",
    hdrs = ["rocm_driver.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//backends/gpu",
        "//bazel/third_party:abseil",
        "//bazel/third_party:hip_headers",
        "//platform/base",
    ],
)
