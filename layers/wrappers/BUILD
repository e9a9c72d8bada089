load("//bazel:defs.bzl", "se_cc_library")

# What layers are made of.
se_cc_library(
    name = "wrappers",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:above_layers",
        "//layers:__subpackages__",
    ],
    deps = [
        "//platform/backend",
        "//platform/base",
        "//platform/images",
    ],
)
