filegroup(
    name = "scripts",
    srcs = glob(["*.py"]),
    tags = ["bundle"],
)
