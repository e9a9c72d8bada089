filegroup(
    name = "scripts",
    srcs = glob(["*.py"]),
    tags = ["bundle"],
    visibility = ["//bazel/tests:__pkg__"],
)
