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
        "//bazel/third_party:opencl_headers",
        "//platform/backend",
        "//platform/backend:disk_cache",
        "//platform/backend:shared_library",
        "//platform/gpu",
        "//platform/images:spirv",
        "//platform/internal:status_macros",
        "//platform/source:inliner",
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/functional:any_invocable",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/memory",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//platform",
        "@com_google_absl//absl/status:statusor",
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
        "//platform/images:spirv",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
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
        "//bazel/third_party:opencl_headers",
        "//platform/gpu",
        "//platform/images:spirv",
        "//platform/internal:status_macros",
    ],
)
