load("//bazel:defs.bzl", "se_cc_binary", "se_cc_library")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")

se_portable_kernels(
    name = "loops",
    src = "loops.cc",
    formats = [
        "host",
        "opencl",
    ],
    function = "stream_executor::measure::Kernels",
)

se_cc_library(
    name = "baselines",
    srcs = ["baselines.cc"],
    hdrs = ["baselines.h"],
    copts = [
        "-O3",
        "-fopenmp",
    ],
    linkopts = ["-fopenmp"],
    deps = ["//bazel/third_party:tbb"],
)

se_cc_binary(
    name = "host_benchmark",
    srcs = ["host_benchmark.cc"],
    tags = ["bundle"],
    deps = [
        ":baselines",
        ":loops",
        "//backends/host",
        "//backends/opencl",
        "//bazel/third_party:abseil",
        "//benchmarks/measure",
    ],
)
