load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

se_cc_library(
    name = "twins",
    testonly = True,
    srcs = ["twins.cc"],
    hdrs = ["twins.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform/base",
        "//platform/images",
    ],
)

se_cc_library(
    name = "compile",
    testonly = True,
    hdrs = ["compile.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//backends/host:compiler",
        "//bazel/third_party:abseil",
        "//platform/base",
    ],
)

se_cc_test(
    name = "twins_test",
    size = "small",
    srcs = ["twins_test.cc"],
    deps = [
        ":twins",
        "@com_google_googletest//:gtest_main",
    ],
)
