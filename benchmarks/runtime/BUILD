load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    function = "stream_executor::measure::RuntimeKernels",
)

se_cc_binary(
    name = "runtime_benchmark",
    srcs = [
        "decoder.cc",
        "main.cc",
        "prepare.cc",
        "sections.h",
    ],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends:all",
        "//bazel/third_party:abseil",
        "//benchmarks/cuda:bare_driver",
        "//benchmarks/measure",
        "//examples/decoder:step",
        "//runtime",
    ],
)
