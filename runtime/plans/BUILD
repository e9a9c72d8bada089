load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_library", "se_cc_test")

# Loads and saves executables as plans.
se_cc_library(
    name = "plans",
    srcs = [
        "plan.cc",
        "writer.cc",
    ],
    hdrs = ["plan.h"],
    # Its time goes in files.
    copts = UNOPTIMISED,
    implementation_deps = [
        ":internal",
        "//platform/base",
        "//platform/images",
        "//platform/source",
        "//runtime:insides",
    ],
    visibility = ["//visibility:public"],
    deps = ["//runtime"],
)

# The reader, and the files that plans name. The command uses them too.
se_cc_library(
    name = "internal",
    srcs = glob(
        ["internal/*.cc"],
        exclude = ["**/*_test.cc"],
    ),
    hdrs = glob(["internal/*.h"]),
    visibility = ["//:above_runtime"],
    deps = [
        "//bazel/third_party:abseil",
        "//bazel/third_party:json",
        "//bazel/third_party:xxhash",
        "//platform/base",
        "//platform/images",
        "//platform/source",
        "//runtime",
        "//runtime:insides",
    ],
)

filegroup(
    name = "samples",
    testonly = True,
    srcs = glob(["testdata/*.npy"]),
    visibility = ["//:above_runtime"],
)

se_cc_test(
    name = "plans_test",
    size = "small",
    srcs = glob(["**/*_test.cc"]),
    data = [
        ":samples",
        "//tests/plans",
    ],
    tags = ["no-tsan"],
    deps = [
        ":internal",
        ":plans",
        "//backends/host",
        "//conformance/kernels:stateful",
        "//conformance/kernels:stateless",
        "//platform/base",
        "//tests/support:assertions",
        "//tests/support:must",
        "@com_google_googletest//:gtest_main",
    ],
)
