load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    function = "stream_executor::measure::Kernels",
)

se_cc_binary(
    name = "layers_benchmark",
    srcs = ["layers_benchmark.cc"],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends:all",
        "//bazel/third_party:abseil",
        "//benchmarks/measure",
        "//platform",
    ],
)
