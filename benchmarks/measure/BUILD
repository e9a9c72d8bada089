load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    implementation_deps = ["//bazel/third_party:json"],
    visibility = ["//:__subpackages__"],
    deps = [
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status:statusor",
    ],
)
