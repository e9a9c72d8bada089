load("//bazel:defs.bzl", "se_cc_library")

# It has no header, so //platform only links it.
se_cc_library(
    name = "layers",
    srcs = ["add_layers.cc"],
    implementation_deps = [
        "//layers/checker",
        "//layers/trace",
    ],
    visibility = ["//platform:__pkg__"],
    alwayslink = True,
)
