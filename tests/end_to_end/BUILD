# Runs the streamexec command as a user does.

load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_binary", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")

filegroup(
    name = "testdata",
    srcs = glob(["testdata/*"]),
    visibility = ["//tests/fuzz:__pkg__"],
)

[se_portable_kernels(
    name = name,
    src = "testdata/{}.cc".format(name),
    formats = ["host"],
) for name in [
    "kernels",
    "stateful",
]]

_DATA = [
    ":kernels.so",
    ":stateful.so",
    ":testdata",
    "//tools:streamexec",
]

se_cc_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    copts = UNOPTIMISED,
    deps = [
        "//platform/base",
        "//runtime/plans:internal",
        "//tests/support:assertions",
        "//tests/support:strict_json",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_library(
    name = "source_cases",
    testonly = True,
    srcs = ["source_test.cc"],
    copts = UNOPTIMISED,
    deps = [":fixture"],
    alwayslink = True,
)

se_cc_binary(
    name = "libstand_in_profiler.so",
    testonly = True,
    srcs = ["stand_in_profiler.cc"],
    linkshared = True,
    deps = ["//bazel/third_party:nvtx"],
)

se_cc_test(
    name = "host_test",
    srcs = [
        "bundles_test.cc",
        "command_test.cc",
        "endings_test.cc",
        "layers_test.cc",
        "limits_test.cc",
        "profilers_test.cc",
        "run_test.cc",
    ],
    data = _DATA + [
        ":libstand_in_profiler.so",
        "//platform/images:samples",
        "//runtime/plans:samples",
        "//tests/plain_code:by_gcc",
        "//tests/plans",
        "//tests/plugins:gcc",
        "//tests/stand_in_cuda:null_driver",
    ],
    env = {"TESTED_PLATFORM": "host"},
    tags = ["no-tsan"],
    deps = [
        ":fixture",
        ":source_cases",
        "//bazel/third_party:abseil",
    ],
)

# In a bundle, it tests any platform that TESTED_PLATFORM names.
se_cc_test(
    name = "opencl_test",
    data = _DATA,
    env = {
        "LD_LIBRARY_PATH": "$(POCL)/lib",
        "OCL_ICD_VENDORS": "$(POCL)/etc/OpenCL/vendors",
        "TESTED_PLATFORM": "opencl",
    },
    tags = [
        "bundle",
        "no-asan",
        "no-tsan",
    ],
    toolchains = ["//bazel/third_party:pocl"],
    deps = [":source_cases"],
)

on_simulated_amd(
    name = "simulated_amd_test",
    data = _DATA,
    env = {"TESTED_PLATFORM": "rocm"},
    deps = [":source_cases"],
)
