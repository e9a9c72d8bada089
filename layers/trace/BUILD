load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "trace",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["tracer.h"],
    ),
    hdrs = ["tracer.h"],
    visibility = [
        "//layers:__pkg__",
        "//tools/command:__pkg__",
    ],
    deps = ["//layers/wrappers"],
)
