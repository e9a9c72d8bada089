load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

# The rest of internal/ isn't installed.
INCLUDED_BY_API = [
    "internal/command_thunk.h",
    "internal/per_executor.h",
]

# What a compiler targets. "stream_executor/runtime/executable.h" brings in all of it.
se_cc_library(
    name = "runtime",
    srcs = glob(
        [
            "*.cc",
            "internal/*",
        ],
        exclude = INCLUDED_BY_API + [
            "**/*_test.cc",
            "internal/dependency_analysis.*",
        ],
    ),
    hdrs = glob(["*.h"]) + INCLUDED_BY_API,
    implementation_deps = ["//bazel/third_party:nvtx"],
    visibility = ["//visibility:public"],
    deps = [
        ":dependency_analysis",
        "//bazel/third_party:abseil",
        "//platform",
        "//platform/base",
        "//platform/images",
        "//platform/internal",
        "//platform/internal/commands",
        "//platform/source",
    ],
)

# What the code for plans sees beside the API.
se_cc_library(
    name = "insides",
    hdrs = [
        "internal/contents.h",
        "internal/errors.h",
        "internal/program.h",
        "internal/thunk_access.h",
    ],
    visibility = [
        "//runtime/plans:__pkg__",
        "//tools/plan:__pkg__",
    ],
    deps = [":runtime"],
)

se_cc_library(
    name = "dependency_analysis",
    srcs = ["internal/dependency_analysis.cc"],
    hdrs = ["internal/dependency_analysis.h"],
    deps = ["//bazel/third_party:abseil"],
)

se_cc_test(
    name = "dependency_analysis_test",
    size = "small",
    srcs = ["internal/dependency_analysis_test.cc"],
    deps = [
        ":dependency_analysis",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_test(
    name = "executable_test",
    size = "small",
    srcs = ["executable_test.cc"],
    deps = [
        ":runtime",
        "//backends/host",
        "//conformance/kernels:stateless",
        "//tests/support:heap_count",
        "@com_google_googletest//:gtest_main",
    ],
)
