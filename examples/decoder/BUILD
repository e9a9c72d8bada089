load("//bazel:defs.bzl", "se_cc_binary", "se_cc_library")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//examples:defs.bzl", "example_tests")

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    function = "examples::DecoderKernels",
)

se_cc_library(
    name = "step",
    srcs = [
        "decoder.cc",
        "model.cc",
    ],
    hdrs = [
        "decoder.h",
        "model.h",
    ],
    visibility = ["//benchmarks:__subpackages__"],
    deps = [
        ":kernels",
        "//examples:cublas",
        "//runtime",
    ],
)

se_cc_binary(
    name = "decoder",
    srcs = [
        "main.cc",
        "reference.cc",
        "reference.h",
    ],
    tags = ["bundle"],
    deps = [
        ":step",
        "//backends:all",
        "//examples:or_exit",
    ],
)

example_tests(
    name = "run",
    program = ":decoder",
    twins = [":kernels.twins"],
)
