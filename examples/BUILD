load("//bazel:defs.bzl", "se_cc_library")

package(default_visibility = [
    "//benchmarks:__subpackages__",
    "//examples:__subpackages__",
])

se_cc_library(
    name = "or_exit",
    hdrs = ["or_exit.h"],
    deps = ["//bazel/third_party:abseil"],
)

se_cc_library(
    name = "cublas",
    srcs = ["cublas.cc"],
    hdrs = ["cublas.h"],
    linkopts = ["-ldl"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform",
    ],
)
