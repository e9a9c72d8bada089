load("//bazel:defs.bzl", "se_cc_library")

# Loads plugins, and puts them behind the backend interface. //platform only links it.
se_cc_library(
    name = "plugin",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = [
        "//:above_backends",
        "//platform:__pkg__",
    ],
    deps = [
        "//platform/backend",
        "//platform/base",
        "//platform/images",
        "//platform/plugin:plugin_abi",
    ],
    alwayslink = True,
)
