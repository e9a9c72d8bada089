load("//bazel:defs.bzl", "se_cc_library")

exports_files(["plugin_abi.h"])

# All that a plugin needs.
se_cc_library(
    name = "plugin_abi",
    hdrs = ["plugin_abi.h"],
    visibility = ["//visibility:public"],
)

# Loads plugins, and puts them behind the backend interface.
se_cc_library(
    name = "loader",
    srcs = glob(["internal/*.cc"]),
    hdrs = glob(["internal/*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":plugin_abi",
        "//platform/backend",
        "//platform/images:elf",
        "//platform/images:mangled_variable",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
)
