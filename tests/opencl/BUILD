load("//bazel:defs.bzl", "se_cc_binary")

se_cc_binary(
    name = "conform",
    testonly = True,
    deps = [
        "//backends/opencl",
        "//conformance:test_main",
    ],
)
