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
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform/images:symbol_names",
        "//platform/internal:backoff",
        "//platform/internal:status_macros",
        "//platform/internal/streams",
        "//platform/layers:layer",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:any_invocable",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)
