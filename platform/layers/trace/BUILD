load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "trace",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "quoted.*",
            "tracer.h",
        ],
    ),
    hdrs = ["tracer.h"],
    visibility = ["//platform:__subpackages__"],
    deps = [
        ":quoted",
        "//platform/backend:disk_cache",
        "//platform/internal:backoff",
        "//platform/internal:process_state",
        "//platform/internal:status_macros",
        "//platform/internal/streams",
        "//platform/layers:layer",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)

# For all that write a little JSON: a JSON library takes long to compile.
se_cc_library(
    name = "quoted",
    srcs = ["quoted.cc"],
    hdrs = ["quoted.h"],
    visibility = ["//:__subpackages__"],
    deps = ["@com_google_absl//absl/strings"],
)
