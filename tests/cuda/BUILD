load("//bazel:defs.bzl", "TEST_COPTS", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_cuda_image", "se_embed_files", "se_portable_kernels")
load("//conformance:defs.bzl", "se_conformance_test")
load("//tests/stand_in_cuda:defs.bzl", "on_stand_in_cuda")

package(default_testonly = True)

se_portable_kernels(
    name = "portable",
    src = "portable.cc",
    formats = [
        "host",
        "ptx",
        "cubin",
    ],
    function = "stream_executor::cuda::PortableKernels",
    # The oldest that can overlap.
    ptx_arch = "compute_70",
)

se_embed_files(
    name = "portable_source",
    files = {"portable.cc": "stream_executor::cuda::PortableSource"},
)

[se_cuda_image(
    name = name,
    src = "native.cu",
    archs = [
        "sm_90",
        "compute_90",
    ],
    compress = compress,
) for name, compress in {
    "lz4.fatbin": "speed",
    "zstd.fatbin": "size",
}.items()]

[se_cuda_image(
    name = name,
    src = "relocatable.cu",
    archs = [arch],
    copts = ["-rdc=true"],
    defines = [name.partition(".")[0].upper()],
) for name, arch in {
    "callee.fatbin": "lto_90",
    "callee.ptx": "compute_90",
    "caller.cubin": "sm_90",
    "dynamic.cubin": "sm_90",
    "dynamic.ptx": "compute_90",
}.items()]

se_embed_files(
    name = "native_images",
    files = {
        ":callee.fatbin": "stream_executor::cuda::CalleeLto",
        ":callee.ptx": "stream_executor::cuda::CalleePtx",
        ":caller.cubin": "stream_executor::cuda::CallerCubin",
        ":dynamic.cubin": "stream_executor::cuda::DynamicCubin",
        ":dynamic.ptx": "stream_executor::cuda::DynamicPtx",
        ":lz4.fatbin": "stream_executor::cuda::Lz4Fatbin",
        ":portable.sm_90.cubin": "stream_executor::cuda::PortableCubin",
        ":zstd.fatbin": "stream_executor::cuda::ZstdFatbin",
    },
)

se_cc_library(
    name = "fixture",
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    copts = TEST_COPTS,
    deps = [
        ":native_images",
        ":portable",
        "//backends/cuda",
        "//backends/cuda:cuda_driver",
        "//bazel/third_party:abseil",
        "//runtime",
        "//tests/stand_in_cuda:controls",
        "//tests/support:must",
        "@com_google_googletest//:gtest",
    ],
)

se_cc_library(
    name = "shared_cases",
    srcs = [
        "device_cases.cc",
        "dlpack_cases.cc",
        "interop_cases.cc",
        "unit_cases.cc",
    ],
    copts = TEST_COPTS,
    deps = [
        ":fixture",
        "//backends/host",
        "//platform:dlpack",
        "//tests/support:host_object",
    ],
    alwayslink = True,
)

se_cc_library(
    name = "source_cases",
    srcs = ["source_cases.cc"],
    copts = TEST_COPTS,
    deps = [
        ":fixture",
        ":portable_source",
        "//platform/base",
    ],
    alwayslink = True,
)

CONFORMANCE_TWINS = ["//conformance/kernels:{}.twins".format(module) for module in [
    "small",
    "stateful",
    "stateless",
]]

on_stand_in_cuda(
    se_conformance_test,
    name = "conformance_test",
    filter = "-source.*",
    max_skipped = 4,
    platform = "cuda",
    twins = CONFORMANCE_TWINS,
    deps = ["//backends/cuda"],
)

# Apart, so that the rest also runs under the sanitizers.
on_stand_in_cuda(
    se_conformance_test,
    name = "source_conformance_test",
    filter = "source.*",
    max_skipped = 1,
    nvrtc = True,
    platform = "cuda",
    twins = CONFORMANCE_TWINS,
    deps = ["//backends/cuda"],
)

# The oldest driver, where the host reads flags back, and a device that takes PTX.
on_stand_in_cuda(
    se_conformance_test,
    name = "old_driver_conformance_test",
    devices = [
        "sm_80",
        "sm_80",
    ],
    driver = "12000",
    filter = "-source.*",
    platform = "cuda",
    tags = [
        "no-asan",
        "no-tsan",
    ],
    twins = CONFORMANCE_TWINS,
    deps = ["//backends/cuda"],
)

on_stand_in_cuda(
    se_cc_test,
    name = "stand_in_test",
    size = "small",
    srcs = ["stand_in_test.cc"],
    data = ["//tests/stand_in_cuda:null_driver"],
    devices = [
        "sm_90",
        "sm_80",
        "sm_100",
        "sm_103",
        "sm_120",
        "sm_90",
    ],
    env = {"NULL_DRIVER": "$(rootpath //tests/stand_in_cuda:null_driver)"},
    twins = [":portable.twins"],
    deps = [
        ":fixture",
        ":shared_cases",
        "//backends/host",
        "@com_google_absl//absl/log:log_sink",
        "@com_google_absl//absl/log:log_sink_registry",
        "@com_google_googletest//:gtest_main",
    ],
)

on_stand_in_cuda(
    se_cc_test,
    name = "source_test",
    size = "small",
    data = ["@streamexec_nvrtc//:lib/libnvrtc.so.12"],
    env = {"REAL_NVRTC": "$(rootpath @streamexec_nvrtc//:lib/libnvrtc.so.12)"},
    nvrtc = True,
    deps = [
        ":source_cases",
        "@com_google_googletest//:gtest_main",
    ],
)

# With no NVIDIA GPU, it is one skipped case.
se_cc_test(
    name = "gpu_test",
    srcs = ["gpu_test.cc"],
    env = {"LD_LIBRARY_PATH": "$(NVRTC)/lib"},
    tags = [
        "bundle",
        "no-asan",
        "no-tsan",
    ],
    toolchains = ["//bazel/third_party:nvrtc"],
    deps = [
        ":fixture",
        ":shared_cases",
        ":source_cases",
    ],
)
