load("//bazel:defs.bzl", "se_cc_binary", "se_cc_library", "se_cc_test")

package_group(
    name = "users",
    packages = [
        "//benchmarks/...",
        "//examples/...",
        "//tests/...",
        "//tools/...",
    ],
)

se_cc_library(
    name = "files",
    srcs = ["files.cc"],
    hdrs = ["files.h"],
    visibility = [":users"],
    deps = [
        "//platform/backend:write_file",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)

se_cc_library(
    name = "with_context",
    hdrs = ["with_context.h"],
    visibility = [":users"],
    deps = [
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)

se_cc_binary(
    name = "streamexec",
    visibility = ["//visibility:public"],
    deps = [
        "//backends:all",
        "//tools/command",
    ],
)

se_cc_library(
    name = "assertions",
    testonly = True,
    hdrs = ["assertions.h"],
    visibility = [":users"],
    deps = [
        "@com_google_absl//absl/status:statusor",
        "@com_google_googletest//:gtest",
    ],
)

se_cc_test(
    name = "tools_test",
    size = "small",
    srcs = [
        "//tools/arrays:arrays_test.cc",
        "//tools/plan:plan_test.cc",
    ],
    data = [
        "//tests/plans",
        "//tools/arrays:samples",
    ],
    tags = ["no-tsan"],
    deps = [
        ":assertions",
        "//platform/backend:read_file",
        "//tools/arrays",
        "//tools/plan",
        "@com_google_absl//absl/strings",
        "@com_google_googletest//:gtest_main",
    ],
)
