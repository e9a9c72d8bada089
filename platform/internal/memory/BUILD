load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "memory",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//platform/internal:__pkg__"],
    deps = ["//platform/internal/streams"],
)
