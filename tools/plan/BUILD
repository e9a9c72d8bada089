load("//bazel:defs.bzl", "se_cc_library")

# Reads plans, and runs them.
se_cc_library(
    name = "plan",
    srcs = [
        "argument_types.cc",
        "argument_types.h",
        "buffers.cc",
        "json.cc",
        "loaded_plan.cc",
        "lockstep.cc",
        "numbers.cc",
        "plan.cc",
        "sections.cc",
        "sections.h",
        "steps.cc",
    ],
    hdrs = [
        "json.h",
        "loaded_plan.h",
        "lockstep.h",
        "numbers.h",
        "plan.h",
    ],
    visibility = ["//tools:users"],
    deps = [
        "//bazel/third_party:abseil",
        "//bazel/third_party:json",
        "//platform/base",
        "//platform/images",
        "//platform/source",
        "//runtime",
        "//tools:files",
        "//tools:with_context",
        "//tools/arrays",
    ],
)

exports_files(["plan_test.cc"])
