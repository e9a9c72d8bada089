load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_binary", "se_cc_library", "se_cc_test")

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
        "//bazel/third_party:abseil",
        "//platform/base",
    ],
)

se_cc_library(
    name = "with_context",
    hdrs = ["with_context.h"],
    visibility = [":users"],
    deps = ["//bazel/third_party:abseil"],
)

se_cc_library(
    name = "assertions",
    testonly = True,
    hdrs = ["assertions.h"],
    visibility = [":users"],
    deps = [
        "//bazel/third_party:abseil",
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
        "//bazel/third_party:abseil",
        "//platform/base",
        "//tools/arrays",
        "//tools/plan",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_binary(
    name = "streamexec",
    srcs = ["//tools/command:streamexec.cc"],
    copts = UNOPTIMISED,
    visibility = ["//visibility:public"],
    deps = [
        "//backends:all",
        "//conformance",
        "//tools/command",
    ],
)

se_cc_binary(
    name = "streamexec_lite",
    srcs = ["//tools/command:streamexec_lite.cc"],
    copts = UNOPTIMISED,
    deps = [
        "//backends:all",
        "//tools/command",
    ],
)
