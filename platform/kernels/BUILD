# The host's side of portable kernels: the binary interface, and what emits it.

load("//bazel:defs.bzl", "se_cc_library")

exports_files([
    "host_abi.h",
    "host_target.h",
])

# What portable_kernel.h includes when it is compiled for the host.
filegroup(
    name = "headers",
    srcs = [
        "host_abi.h",
        "host_target.h",
    ],
    visibility = ["//visibility:public"],
)

se_cc_library(
    name = "host_abi",
    hdrs = ["host_abi.h"],
    visibility = ["//visibility:public"],
)
