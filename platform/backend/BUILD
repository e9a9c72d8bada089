load("//bazel:defs.bzl", "se_cc_library")

# What a backend or a layer implements.
se_cc_library(
    name = "backend",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_backend"],
    deps = ["//platform:headers"],
)
