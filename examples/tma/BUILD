load("//bazel:defs.bzl", "se_cc_binary")
load("//bazel:portable_kernels.bzl", "se_cuda_image", "se_embed_images")

se_cuda_image(
    name = "transpose.fatbin",
    src = "transpose.cu",
    archs = [
        "sm_90",
        "compute_90",
    ],
)

se_embed_images(
    name = "kernels",
    function = "examples::TmaKernels",
    images = [":transpose.fatbin"],
)

se_cc_binary(
    name = "tma",
    srcs = ["main.cc"],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends/cuda",
        "//examples:or_exit",
        "//runtime",
    ],
)
