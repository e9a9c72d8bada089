load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//examples:defs.bzl", "example_tests")

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    function = "examples::SolverKernels",
)

se_cc_binary(
    name = "conjugate_gradient",
    srcs = [
        "main.cc",
        "solver.cc",
        "solver.h",
    ],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends:all",
        "//examples:or_exit",
        "//runtime",
    ],
)

example_tests(
    name = "conjugate_gradient",
    program = ":conjugate_gradient",
    twins = [":kernels.twins"],
)
