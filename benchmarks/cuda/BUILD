load("//bazel:defs.bzl", "se_cc_binary", "se_cc_library")
load("//bazel:portable_kernels.bzl", "se_cuda_image", "se_embed_files")

se_cuda_image(
    name = "kernels.ptx",
    src = "kernels.cu",
    archs = ["compute_75"],
)

se_embed_files(
    name = "kernels",
    files = {":kernels.ptx": "stream_executor::measure::KernelsPtx"},
)

se_cc_library(
    name = "bare_driver",
    srcs = ["bare_driver.cc"],
    hdrs = ["bare_driver.h"],
    visibility = ["//benchmarks:__subpackages__"],
    deps = [
        "//bazel/third_party:abseil",
        "//bazel/third_party:cuda_headers",
        "//benchmarks/measure",
    ],
)

se_cc_binary(
    name = "cuda_benchmark",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["bare_driver.*"],
    ),
    data = ["//tests/plans"],
    tags = ["bundle"],
    deps = [
        ":bare_driver",
        ":kernels",
        "//backends/cuda",
        "//bazel/third_party:abseil",
        "//bazel/third_party:cuda_headers",
        "//benchmarks/measure",
        "//platform/base",
        "//runtime",
        "//tools/plan",
    ],
)
