# Tests of the core's parts, on devices that a test scripts.

load("//bazel:defs.bzl", "se_cc_test")

se_cc_test(
    name = "stream_state_test",
    size = "small",
    srcs = ["stream_state_test.cc"],
    deps = [
        "//layers/wrappers",
        "//platform/internal/streams",
        "@com_google_googletest//:gtest_main",
    ],
)
