load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")

se_portable_kernels(
    name = "add",
    src = "add.cc",
    formats = ["cubin"],
    function = "stream_executor::measure::Kernels",
)

se_cc_binary(
    name = "core_benchmark",
    srcs = ["core_benchmark.cc"],
    data = [
        "//examples/plan",
        "//tests/stand_in_cuda:null_driver",
    ],
    tags = ["bundle"],
    deps = [
        ":add",
        "//backends/cuda",
        "//bazel/third_party:abseil",
        "//benchmarks/measure",
        "//runtime",
        "//tests/support:heap_count",
    ],
)

se_cc_binary(
    name = "run_ahead",
    srcs = ["run_ahead.cc"],
    tags = ["bundle"],
    deps = [
        "//backends:all",
        "//benchmarks/measure",
    ],
)
