# Tests of the core's parts, and of how it treats the process.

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

# The sanitizers have an operator new, threads and signal handlers of their own.
UNSANITIZED = [
    "no-asan",
    "no-tsan",
]

se_cc_test(
    name = "out_of_memory_test",
    size = "small",
    srcs = ["out_of_memory_test.cc"],
    tags = UNSANITIZED,
    deps = [
        "//platform/internal/streams",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_test(
    name = "embedding_test",
    size = "small",
    srcs = ["embedding_test.cc"],
    env = {
        "LD_LIBRARY_PATH": "$(POCL)/lib",
        "OCL_ICD_VENDORS": "$(POCL)/etc/OpenCL/vendors",
    },
    tags = UNSANITIZED,
    toolchains = ["//bazel/third_party:pocl"],
    deps = [
        "//backends/host",
        "//backends/opencl",
        "//platform/base",
        "//tests/support:must",
        "@com_google_googletest//:gtest_main",
    ],
)
