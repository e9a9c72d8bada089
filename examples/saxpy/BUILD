load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//examples:defs.bzl", "example_tests")

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    function = "SaxpyKernels",
)

se_cc_binary(
    name = "saxpy",
    srcs = ["saxpy.cc"],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends:all",
        "//examples:or_exit",
        "//platform",
    ],
)

example_tests(
    name = "run",
    program = ":saxpy",
    twins = [":kernels.twins"],
)
