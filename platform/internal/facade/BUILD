load("//bazel:defs.bzl", "se_cc_library")

# The code of the public classes. It has no header, so //platform only links it.
se_cc_library(
    name = "facade",
    srcs = glob(["*.cc"]),
    implementation_deps = [
        "//platform/internal",
        "//platform/internal/commands",
    ],
    visibility = ["//platform:__pkg__"],
)
