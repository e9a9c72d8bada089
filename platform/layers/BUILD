load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "layer",
    srcs = ["layer.cc"],
    hdrs = ["layer.h"],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform/backend:forwarding",
        "//platform/images:symbol_names",
        "//platform/internal:status_macros",
    ],
)

se_cc_library(
    name = "flush_trace",
    hdrs = ["flush_trace.h"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//platform/internal:access",
        "//platform/layers/trace",
    ],
)
