load("//bazel:defs.bzl", "se_cc_library")

# Arrays in host memory, their .npy files and their differences.
se_cc_library(
    name = "arrays",
    srcs = [
        "array.cc",
        "difference.cc",
        "npy.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//tools:users"],
    deps = [
        "//platform/backend:read_file",
        "//platform/images:symbol_names",
        "//platform/internal:status_macros",
        "//tools:files",
        "//tools:with_context",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
)

filegroup(
    name = "samples",
    testonly = True,
    srcs = glob(["testdata/*.npy"]),
    visibility = ["//tools:users"],
)

exports_files(["arrays_test.cc"])
