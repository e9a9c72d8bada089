load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "commands",
    srcs = [
        "command_buffer_state.cc",
        "replay.cc",
    ],
    hdrs = [
        "command_buffer_state.h",
        "replay.h",
    ],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform:headers",
        "//platform/internal:counter",
        "//platform/internal:executor_state",
    ],
)
