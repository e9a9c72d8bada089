load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_library")

exports_files(["defs.bzl"])

se_cc_library(
    name = "conformance",
    srcs = [
        "conformance.cc",
        "report.cc",
    ],
    hdrs = ["conformance.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":cases",
        ":harness",
        "//bazel/third_party:json",
        "//platform",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

se_cc_library(
    name = "cases",
    srcs = glob(["cases/*"]),
    copts = UNOPTIMISED,
    deps = [
        ":harness",
        "//platform",
        "//runtime",
        "@com_google_absl//absl/strings",
    ],
    alwayslink = True,
)

se_cc_library(
    name = "harness",
    srcs = glob(["internal/*.cc"]),
    hdrs = ["conformance.h"] + glob(["internal/*.h"]),
    copts = UNOPTIMISED,
    deps = [
        "//conformance/kernels:small",
        "//conformance/kernels:stateful",
        "//conformance/kernels:stateless",
        "//platform",
        "//platform/backend:c_strings",
        "//platform/backend:forwarding",
        "//platform/backend:read_file",
        "//platform/images:image_info",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)

# The main function of se_conformance_test.
se_cc_library(
    name = "test_main",
    testonly = True,
    srcs = ["test_main.cc"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":conformance",
        "//platform",
        "@com_google_absl//absl/flags:flag",
        "@com_google_absl//absl/flags:parse",
        "@com_google_absl//absl/strings",
    ],
)
