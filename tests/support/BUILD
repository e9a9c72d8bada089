load("//bazel:defs.bzl", "se_cc_library")

package(default_visibility = ["//:__subpackages__"])

se_cc_library(
    name = "heap_count",
    srcs = ["heap_count.cc"],
    hdrs = ["heap_count.h"],
    alwayslink = True,
)

se_cc_library(
    name = "must",
    testonly = True,
    hdrs = ["must.h"],
    deps = [
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)
