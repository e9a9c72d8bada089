# Programs that XLA and Triton compiled, with those compilers' own results.

filegroup(
    name = "plans",
    srcs = glob(["*/*"]),
    visibility = ["//:__subpackages__"],
)
