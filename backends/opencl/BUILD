load("//bazel:defs.bzl", "se_cc_library")

# Linking this registers the platform "opencl".
se_cc_library(
    name = "opencl",
    srcs = glob([
        "*.cc",
        "opencl_*.h",
        "internal/*",
    ]),
    hdrs = ["opencl.h"],
    implementation_deps = [
        "//backends/gpu",
        "//bazel/third_party:abseil",
        "//bazel/third_party:opencl_headers",
        "//platform/backend",
        "//platform/base",
        "//platform/images",
        "//platform/source",
        "//platform/source:inliner",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform",
    ],
    alwayslink = True,
)

# For their fuzzers, which need none of the rest.
se_cc_library(
    name = "parsers",
    testonly = True,
    srcs = [
        "internal/build_log.cc",
        "internal/program_layout.cc",
    ],
    hdrs = [
        "internal/build_log.h",
        "internal/program_layout.h",
    ],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform/images",
    ],
)

# For tests that wrap the loader's functions, or read generated code. They also link :opencl.
se_cc_library(
    name = "driver_header",
    testonly = True,
    hdrs = ["opencl_driver.h"] + glob(["internal/*.h"]),
    visibility = [
        "//tests/failure_points:__pkg__",
        "//tests/opencl:__pkg__",
    ],
    deps = [
        "//backends/gpu",
        "//bazel/third_party:opencl_headers",
        "//platform/base",
        "//platform/images",
    ],
)
