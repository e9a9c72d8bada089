load("//bazel:defs.bzl", "se_cc_library")

# The C API. A program also links the backends that it wants.
se_cc_library(
    name = "c",
    srcs = glob([
        "internal/*.cc",
        "internal/*.h",
    ]),
    hdrs = ["streamexec.h"],
    implementation_deps = [
        "//bazel/third_party:abseil",
        "//platform",
        "//platform/base",
        "//runtime",
        "//runtime/plans",
    ],
    visibility = ["//visibility:public"],
)
