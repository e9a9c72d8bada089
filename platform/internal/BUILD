load("//bazel:defs.bzl", "se_cc_library")

# An executor's state. Layers and backends never see it.
se_cc_library(
    name = "internal",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        ":__subpackages__",
        "//collectives:__pkg__",
        "//runtime:__pkg__",
        "//tools/command:__pkg__",
    ],
    deps = [
        "//platform/internal/memory",
        "//platform/internal/modules",
        "//platform/internal/streams",
    ],
)
