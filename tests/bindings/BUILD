load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//tests/opencl:defs.bzl", "ON_POCL", "test_on")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")
load("//tests/stand_in_cuda:defs.bzl", "on_stand_in_cuda")

package(default_testonly = True)

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    formats = [
        "host",
        "cubin",
    ],
)

se_portable_kernels(
    name = "saxpy_twin",
    src = "saxpy_twin.cc",
    formats = ["host"],
)

se_cc_test(
    name = "c_test",
    size = "small",
    srcs = [
        "c_platform_test.cc",
        "c_runtime_test.cc",
        "fixture.h",
    ],
    # The structs are filled as C programs fill them.
    copts = ["-Wno-missing-field-initializers"],
    data = [":kernels.so"],
    env = {"STREAMEXEC_CHECK": "1"},
    deps = [
        "//backends/host",
        "//bindings/c",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_library(
    name = "mlir_cases",
    srcs = ["mlir_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        "//backends/host",
        "//bindings/c",
        "//bindings/mlir",
        "//platform/base",
        "@com_google_googletest//:gtest_main",
    ],
    alwayslink = True,
)

se_cc_test(
    name = "mlir_host_test",
    size = "small",
    data = [":kernels.so"],
    env = {
        "KERNELS": "$(rootpath :kernels.so)",
        "STREAMEXEC_PLATFORM": "host",
    },
    deps = [":mlir_cases"],
)

on_stand_in_cuda(
    se_cc_test,
    name = "mlir_stand_in_cuda_test",
    size = "small",
    data = [":kernels.sm_90.cubin"],
    env = {
        "KERNELS": "$(rootpath :kernels.sm_90.cubin)",
        "STREAMEXEC_CHECK": "1",
        "STREAMEXEC_PLATFORM": "cuda",
    },
    twins = [":kernels.twins"],
    deps = [
        ":mlir_cases",
        "//backends/cuda",
    ],
)

# One binary on three platforms.
EXAMPLE = "//examples/mlir:saxpy"

EXAMPLE_DATA = [
    EXAMPLE,
    ":saxpy_twin.so",
    "//examples/mlir:kernels.hsaco",
    "//examples/mlir:kernels.ptx",
]

test_on(
    ON_POCL,
    name = "mlir_example_pocl_test",
    size = "small",
    srcs = ["mlir_example_test.sh"],
    args = ["$(rootpath {})".format(EXAMPLE)],
    data = EXAMPLE_DATA,
    env = {"STREAMEXEC_PLATFORM": "opencl"},
)

on_simulated_amd(
    name = "mlir_example_simulated_amd_test",
    size = "small",
    srcs = ["mlir_example_test.sh"],
    args = ["$(rootpath {})".format(EXAMPLE)],
    data = EXAMPLE_DATA,
    env = {"STREAMEXEC_PLATFORM": "rocm"},
    rule = sh_test,
)

on_stand_in_cuda(
    sh_test,
    name = "mlir_example_stand_in_cuda_test",
    size = "small",
    srcs = ["mlir_example_test.sh"],
    args = ["$(rootpath {})".format(EXAMPLE)],
    data = EXAMPLE_DATA,
    env = {"STREAMEXEC_PLATFORM": "cuda"},
    tags = [
        "no-asan",
        "no-tsan",
    ],
)

# PoCL's LLVM is not the runner's.
test_on(
    ON_POCL,
    name = "mlir_runner_test",
    size = "small",
    srcs = ["mlir_example_test.sh"],
    args = [
        "$(rootpath //bazel/setup:with_mlir)",
        "$(MLIR)",
        "mlir-runner",
        "$(rootpath //examples/mlir:saxpy.lowered.mlir)",
        "--entry-point-result=i32",
        "--shared-libs=$(rootpath //bindings/mlir:libstreamexec_mlir.so)",
    ],
    data = [
        "//bazel/setup:with_mlir",
        "//bindings/mlir:libstreamexec_mlir.so",
        "//examples/mlir:saxpy.lowered.mlir",
    ],
    env = {"STREAMEXEC_PLATFORM": "opencl"},
    toolchains = ON_POCL["toolchains"] + ["//bazel/third_party:mlir"],
)
