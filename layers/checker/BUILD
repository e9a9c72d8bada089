load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "checker",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["checker.h"],
    ),
    hdrs = ["checker.h"],
    visibility = ["//layers:__pkg__"],
    deps = ["//layers/wrappers"],
)
