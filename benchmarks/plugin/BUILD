load("//bazel:defs.bzl", "se_cc_binary")

se_cc_binary(
    name = "plugin_benchmark",
    srcs = ["plugin_benchmark.cc"],
    tags = ["bundle"],
    deps = [
        "//benchmarks/measure",
        "//conformance/kernels:stateless",
        "//examples/plugin",
        "//platform",
        "//platform/backend:forwarding",
        "//platform/plugin:loader",
    ],
)
