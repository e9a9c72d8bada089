load("//bazel:defs.bzl", "se_cc_library")

exports_files(["plugin_abi.h"])

# All that a plugin needs.
se_cc_library(
    name = "plugin_abi",
    hdrs = ["plugin_abi.h"],
    visibility = ["//visibility:public"],
)
