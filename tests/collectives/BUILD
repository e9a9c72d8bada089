load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_binary", "se_cc_library", "se_cc_test")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")
load(":defs.bzl", "under_mpiexec")

package(default_testonly = True)

se_cc_library(
    name = "elements",
    hdrs = ["elements.h"],
    deps = ["//collectives:headers"],
)

se_cc_library(
    name = "ranks",
    srcs = ["ranks.cc"],
    hdrs = ["ranks.h"],
    copts = UNOPTIMISED,
    deps = [
        ":elements",
        "//collectives",
        "//platform/base",
        "//runtime",
        "@com_google_googletest//:gtest",
    ],
)

under_mpiexec(
    name = "mpi_test",
    srcs = ["mpi_test.cc"],
    data = ["//tests/stand_in_cuda:libcuda.so.1"],
    env = {
        "STAND_IN_CUDA_DEVICES": "sm_90",
        "STREAMEXEC_CUDA_LIBRARY": "$(rootpath //tests/stand_in_cuda:libcuda.so.1)",
    },
    rule = se_cc_test,
    deps = [
        ":ranks",
        "//backends/cuda",
        "//backends/host",
        "//bazel/third_party:mpi_headers",
        "//collectives",
        "//collectives:headers",
    ],
)

se_cc_library(
    name = "nccl_cases",
    srcs = ["nccl_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":ranks",
        "//bazel/third_party:abseil",
        "//collectives",
        "//collectives:headers",
    ],
    alwayslink = True,
)

on_simulated_amd(
    name = "stand_in_rccl_test",
    data = [":libstand_in_rccl.so"],
    env = {"STREAMEXEC_RCCL_LIBRARY": "$(rootpath :libstand_in_rccl.so)"},
    deps = [
        ":nccl_cases",
        "//backends/rocm",
    ],
)

# The same cases, for a machine with a GPU and NCCL or RCCL.
se_cc_binary(
    name = "two_ranks_on_one_gpu",
    tags = ["bundle"],
    deps = [
        ":nccl_cases",
        "//backends/cuda",
        "//backends/rocm",
    ],
)

se_cc_binary(
    name = "libstand_in_rccl.so",
    srcs = ["stand_in_rccl.cc"],
    linkopts = [
        "$(HIP_RUNTIME)/lib/libamdhip64.so.6",
        "-Wl,-rpath,$(HIP_RUNTIME)/lib",
    ],
    linkshared = True,
    toolchains = ["//bazel/third_party:hip_runtime"],
    deps = [
        ":elements",
        "//bazel/third_party:hip_headers",
        "//collectives:headers",
    ],
)
