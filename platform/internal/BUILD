load("//bazel:defs.bzl", "se_cc_library")

package(default_visibility = ["//:__subpackages__"])

se_cc_library(
    name = "status_macros",
    hdrs = ["status_macros.h"],
    deps = ["@com_google_absl//absl/status"],
)
