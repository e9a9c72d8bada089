load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

package(default_visibility = ["//:__subpackages__"])

se_cc_library(
    name = "backend",
    srcs = ["stream_executor_interface.cc"],
    hdrs = [
        "commands.h",
        "stream_executor_interface.h",
    ],
    deps = [
        "//platform:values",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings:cord",
        "@com_google_absl//absl/time",
        "@com_google_absl//absl/types:span",
    ],
)

se_cc_library(
    name = "disk_cache",
    srcs = ["disk_cache.cc"],
    hdrs = ["disk_cache.h"],
    deps = [
        ":content_hash",
        ":environment",
        ":read_file",
        ":write_file",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

se_cc_library(
    name = "shared_library",
    srcs = ["shared_library.cc"],
    hdrs = ["shared_library.h"],
    linkopts = ["-ldl"],
    deps = [
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
)

se_cc_library(
    name = "forwarding",
    srcs = ["forwarding.cc"],
    hdrs = ["forwarding.h"],
    deps = [
        ":backend",
        "//platform/internal:status_macros",
    ],
)

se_cc_library(
    name = "cpu_limits",
    srcs = ["cpu_limits.cc"],
    hdrs = ["cpu_limits.h"],
    deps = ["@com_google_absl//absl/strings"],
)

se_cc_library(
    name = "content_hash",
    srcs = ["content_hash.cc"],
    hdrs = ["content_hash.h"],
    deps = [
        "//bazel/third_party:xxhash",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
)

se_cc_library(
    name = "read_file",
    srcs = ["read_file.cc"],
    hdrs = ["read_file.h"],
    deps = [
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

se_cc_library(
    name = "write_file",
    srcs = ["write_file.cc"],
    hdrs = ["write_file.h"],
    deps = [
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
    ],
)

se_cc_test(
    name = "disk_cache_test",
    srcs = ["disk_cache_test.cc"],
    tags = ["no-tsan"],
    deps = [
        ":disk_cache",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_library(
    name = "environment",
    hdrs = ["environment.h"],
)

se_cc_library(
    name = "c_strings",
    hdrs = ["c_strings.h"],
)
