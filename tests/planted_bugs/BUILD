load("//bazel:defs.bzl", "se_cc_test")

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
        "//platform",
        "//platform/backend:forwarding",
        "//platform/internal:status_macros",
        "@com_google_googletest//:gtest",
    ],
)
