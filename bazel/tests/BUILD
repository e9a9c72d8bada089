load("//bazel:defs.bzl", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_cuda_image", "se_embed_files", "se_hip_image", "se_portable_kernels")
load("//bazel/kernels:manifests.bzl", "plan")

package(default_testonly = True)

se_portable_kernels(
    name = "scale",
    src = "scale.cc",
    hdrs = ["factor.h"],
    defines = ["OFFSET=0.5f"],
    function = "rules_test::ScaleKernels",
)

se_cuda_image(
    name = "native.fatbin",
    src = "native.cu",
    archs = ["compute_75"],
)

se_cuda_image(
    name = "compressed.fatbin",
    src = "native.cu",
    archs = ["compute_75"],
    compress = "size",
)

se_hip_image(
    name = "compressed.hsaco",
    src = "scale.cc",
    archs = ["gfx90a"],
    compress = True,
    defines = ["OFFSET=0.5f"],
    deps = [":scale_headers"],
)

se_embed_files(
    name = "embedded",
    files = {
        ":compressed.fatbin": "rules_test::CompressedFatbin",
        ":compressed.hsaco": "rules_test::CompressedBundle",
        ":native.fatbin": "rules_test::Fatbin",
    },
)

plan(
    name = "plan_without_amd",
    src = "plan.json",
    omit = ["hsaco"],
)

se_cc_test(
    name = "rules_test",
    size = "small",
    srcs = ["rules_test.cc"],
    data = [
        ":native.fatbin",
        ":plan_without_amd",
        ":scale.cl",
        ":scale.twins",
    ],
    deps = [
        ":embedded",
        ":scale",
        "//platform/base",
        "@com_google_googletest//:gtest_main",
    ],
)

sh_test(
    name = "scripts_test",
    size = "small",
    srcs = ["scripts_test.sh"],
    data = [
        "//:dev",
        "//bazel/setup:debian_mirror",
        "//benchmarks:scripts",
    ],
    tags = [
        "no-asan",
        "no-tsan",
    ],
)
