load("//bazel:portable_kernels.bzl", "se_plan", "se_portable_kernels")
load("//examples:defs.bzl", "example_tests")

package(default_visibility = ["//:__subpackages__"])

se_portable_kernels(
    name = "primes",
    src = "primes.cc",
)

# What `./dev run` runs.
se_plan(
    name = "plan",
    data = [
        "counts.npy",
        ":primes.images",
    ],
    tags = ["bundle"],
)

example_tests(
    name = "run",
    args = [
        "run",
        "examples/plan/plan.json",
    ],
    data = [":plan"],
    program = "//tools:streamexec",
    twins = [":primes.twins"],
)
