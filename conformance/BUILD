load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "conformance",
    hdrs = ["conformance.h"],
    visibility = ["//visibility:public"],
    deps = ["//platform"],
)
