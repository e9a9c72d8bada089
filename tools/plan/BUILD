load("//bazel:defs.bzl", "se_cc_library")

# Runs plans, and checks their results.
se_cc_library(
    name = "plan",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tools:users"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform/base",
        "//runtime",
        "//runtime:insides",
        "//runtime/plans:internal",
    ],
)
