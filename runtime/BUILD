load("//bazel:defs.bzl", "se_cc_library")

# What a compiler targets. "stream_executor/runtime/executable.h" brings in all of it.
se_cc_library(
    name = "runtime",
    hdrs = glob(["*.h"]) + [
        "internal/command_thunk.h",
        "internal/per_executor.h",
    ],
    visibility = ["//visibility:public"],
    deps = ["//platform"],
)
