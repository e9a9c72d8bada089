load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

# Helpers that know no device.
se_cc_library(
    name = "base",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//bazel/third_party:json",
        "//bazel/third_party:xxhash",
    ],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    visibility = ["//:above_base"],
    deps = ["//bazel/third_party:abseil"],
)

se_cc_test(
    name = "base_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    tags = ["no-tsan"],
    deps = [
        ":base",
        "@com_google_googletest//:gtest_main",
    ],
)
