load("//bazel:defs.bzl", "se_cc_binary")

se_cc_binary(
    name = "plugin_benchmark",
    srcs = ["plugin_benchmark.cc"],
    tags = ["bundle"],
    deps = [
        "//backends/plugin",
        "//benchmarks/measure",
        "//conformance/kernels:stateless",
        "//examples/plugin",
        "//layers/wrappers",
        "//platform",
    ],
)
