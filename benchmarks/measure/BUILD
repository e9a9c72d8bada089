load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    implementation_deps = ["//platform/base"],
    visibility = ["//:__subpackages__"],
    deps = ["//bazel/third_party:abseil"],
)
