load("//bazel:defs.bzl", "se_cc_library")

# Reads plans, and runs them.
se_cc_library(
    name = "plan",
    srcs = [
        "buffers.cc",
        "json.cc",
        "loaded_plan.cc",
        "lockstep.cc",
        "numbers.cc",
        "plan.cc",
        "sections.cc",
        "sections.h",
        "steps.cc",
        "unicode.cc",
        "unicode.h",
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
        "//platform/backend:read_file",
        "//platform/images:symbol_names",
        "//platform/internal:status_macros",
        "//runtime",
        "//tools:files",
        "//tools:with_context",
        "//tools/arrays",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
)

exports_files(["plan_test.cc"])
