load("//bazel:defs.bzl", "se_cc_binary")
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

se_cc_binary(
    name = "cuda_benchmark",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    data = ["//tests/plans"],
    tags = ["bundle"],
    deps = [
        ":kernels",
        "//backends/cuda",
        "//bazel/third_party:cuda_headers",
        "//benchmarks/measure",
        "//platform/backend:read_file",
        "//runtime",
        "//tools/plan",
        "@com_google_absl//absl/strings",
    ],
)
