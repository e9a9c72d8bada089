load("//bazel:defs.bzl", "TEST_COPTS", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//tests/opencl:defs.bzl", "ON_POCL_BUFFERS")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")
load("//tests/stand_in_cuda:defs.bzl", "on_stand_in_cuda")

package(default_testonly = True)

TWINS = [
    ":kernels.twins",
    ":stateful.twins",
]

[se_portable_kernels(
    name = name,
    src = name + ".cc",
    function = "stream_executor::layers_test::" + name.title(),
) for name in [
    "kernels",
    "stateful",
]]

se_cc_library(
    name = "cases",
    srcs = [
        "correct_programs.cc",
        "fixture.cc",
        "planted_bugs.cc",
        "trace_cases.cc",
    ],
    hdrs = ["fixture.h"],
    copts = TEST_COPTS,
    deps = [
        ":kernels",
        ":stateful",
        "//bazel/third_party:abseil",
        "//layers/wrappers",
        "//platform/base",
        "//platform/source",
        "//runtime",
        "//tests/support:must",
        "//tests/support:strict_json",
        "@com_google_googletest//:gtest_main",
    ],
    alwayslink = True,
)

se_cc_test(
    name = "host_test",
    size = "small",
    env = {"STREAMEXEC_PLATFORM": "host"},
    deps = [
        ":cases",
        "//backends/host",
    ],
)

# From a bundle, it runs on a real GPU.
on_stand_in_cuda(
    se_cc_test,
    name = "cuda_test",
    size = "small",
    srcs = ["cuda_cases.cc"],
    env = {"STREAMEXEC_PLATFORM": "cuda"},
    tags = ["bundle"],
    twins = TWINS,
    deps = [
        ":cases",
        "//backends/cuda",
        "//backends/cuda:cuda_driver",
    ],
)

on_simulated_amd(
    name = "rocm_test",
    size = "small",
    env = {"STREAMEXEC_PLATFORM": "rocm"},
    twins = TWINS,
    deps = [
        ":cases",
        "//backends/rocm",
    ],
)

se_cc_test(
    name = "opencl_test",
    env = ON_POCL_BUFFERS["env"] | {"STREAMEXEC_PLATFORM": "opencl"},
    tags = ON_POCL_BUFFERS["tags"],
    toolchains = ON_POCL_BUFFERS["toolchains"],
    deps = [
        ":cases",
        "//backends/opencl",
    ],
)
