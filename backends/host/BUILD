load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//conformance:defs.bzl", "se_conformance_test")

# Linking this registers the platform "host".
se_cc_library(
    name = "host",
    srcs = glob(
        [
            "*.cc",
            "*.h",
            "internal/*",
        ],
        exclude = [
            "*_test.cc",
            "host_compiler.*",
        ],
    ),
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
    deps = [
        ":compiler",
        "//platform",
        "//platform/backend",
        "//platform/backend:cpu_limits",
        "//platform/images:mangled_variable",
        "//platform/internal:status_macros",
        "//platform/kernels:host_library",
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
    alwayslink = True,
)

# The simulated AMD device uses it too, to make twins.
se_cc_library(
    name = "compiler",
    srcs = ["host_compiler.cc"],
    hdrs = ["host_compiler.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//platform/backend",
        "//platform/backend:c_strings",
        "//platform/backend:disk_cache",
        "//platform/backend:environment",
        "//platform/backend:read_file",
        "//platform/backend:write_file",
        "//platform/images:image_info",
        "//platform/internal:status_macros",
        "//platform/kernels:host_library",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
    ],
)

se_conformance_test(
    name = "conformance_test",
    size = "medium",
    max_skipped = 22,
    platform = "host",
    deps = [":host"],
)

se_portable_kernels(
    name = "host_only_kernels",
    testonly = True,
    src = "testdata/host_only.cc",
    formats = ["host"],
    function = "stream_executor::host::HostOnlyKernels",
)

se_cc_test(
    name = "host_test",
    size = "small",
    srcs = ["host_test.cc"],
    env = {"STREAMEXEC_HOST_THREADS": "4"},
    deps = [
        ":host",
        ":host_only_kernels",
        "//platform",
        "//platform/backend:cpu_limits",
        "@com_google_googletest//:gtest_main",
    ],
)
