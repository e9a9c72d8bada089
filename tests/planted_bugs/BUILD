load("//bazel:defs.bzl", "se_cc_binary", "se_cc_test")

# The bugs crash and race on purpose.
se_cc_test(
    name = "planted_bugs_test",
    size = "medium",
    srcs = [
        "buggy_backend.cc",
        "buggy_backend.h",
        "planted_bugs_test.cc",
    ],
    tags = [
        "no-asan",
        "no-tsan",
    ],
    deps = [
        "//backends/host",
        "//conformance",
        "//layers/wrappers",
        "//platform",
        "//platform/base",
        "@com_google_googletest//:gtest",
    ],
)

se_cc_binary(
    name = "conform",
    testonly = True,
    deps = [
        "//backends/host",
        "//conformance:test_main",
    ],
)

sh_test(
    name = "max_skipped_test",
    size = "small",
    srcs = ["max_skipped_test.sh"],
    args = ["$(rootpath :conform)"],
    data = [":conform"],
    tags = [
        "no-asan",
        "no-tsan",
    ],
)
