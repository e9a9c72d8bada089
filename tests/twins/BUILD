load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

se_cc_library(
    name = "twins",
    testonly = True,
    srcs = ["twins.cc"],
    hdrs = ["twins.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//platform/backend:read_file",
        "//platform/images:image_info",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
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
