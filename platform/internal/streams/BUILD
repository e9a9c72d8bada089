load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "streams",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//platform/internal:__subpackages__",
        "//tests/core:__pkg__",
    ],
    deps = [
        "//platform/backend",
        "//platform/base",
    ],
)
