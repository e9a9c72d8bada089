load("//bazel:defs.bzl", "se_cc_library")

package(default_visibility = ["//:__subpackages__"])

se_cc_library(
    name = "status_macros",
    hdrs = ["status_macros.h"],
    deps = ["@com_google_absl//absl/status"],
)

se_cc_library(
    name = "backoff",
    hdrs = ["backoff.h"],
    deps = ["@com_google_absl//absl/time"],
)

se_cc_library(
    name = "parallel_for",
    hdrs = ["parallel_for.h"],
    visibility = ["//platform:__subpackages__"],
    deps = ["@com_google_absl//absl/functional:function_ref"],
)

se_cc_library(
    name = "process_state",
    srcs = ["process_state.cc"],
    hdrs = ["process_state.h"],
    linkopts = ["-pthread"],
    deps = [
        ":backoff",
        "@com_google_absl//absl/status",
    ],
)

se_cc_library(
    name = "executor_state",
    srcs = ["executor_state.cc"],
    hdrs = ["executor_state.h"],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform/internal/memory",
        "//platform/internal/modules",
        "//platform/internal/streams",
        "//platform/layers/checker",
        "//platform/layers/trace",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/log",
    ],
)

se_cc_library(
    name = "access",
    hdrs = ["access.h"],
    visibility = ["//platform:__subpackages__"],
    deps = [
        ":executor_state",
        "//platform:headers",
    ],
)

# //platform implements it.
se_cc_library(
    name = "work_checks",
    hdrs = ["work_checks.h"],
    deps = ["//platform:headers"],
)

se_cc_library(
    name = "late_errors",
    hdrs = ["late_errors.h"],
    visibility = ["//collectives:__pkg__"],
    deps = [":access"],
)

se_cc_library(
    name = "counter",
    hdrs = ["counter.h"],
)

se_cc_library(
    name = "unique_id",
    hdrs = ["unique_id.h"],
)

se_cc_library(
    name = "exceptions",
    srcs = ["exceptions.cc"],
    hdrs = ["exceptions.h"],
    deps = [
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)
