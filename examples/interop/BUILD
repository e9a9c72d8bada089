load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    formats = [
        "ptx",
        "cubin",
    ],
    function = "examples::InteropKernels",
)

se_cc_binary(
    name = "with_cublas",
    srcs = ["with_cublas.cc"],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends/cuda",
        "//examples:cublas",
        "//examples:or_exit",
    ],
)

se_cc_binary(
    name = "libextension.so",
    srcs = ["extension.cc"],
    additional_linker_inputs = ["extension.lds"],
    data = ["with_pytorch.py"],
    linkopts = ["-Wl,--version-script=$(location extension.lds)"],
    linkshared = True,
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends/cuda",
        "//platform:dlpack",
        "//runtime",
    ],
)
