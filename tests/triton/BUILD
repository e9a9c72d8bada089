load("//bazel:portable_kernels.bzl", "se_portable_kernels")
load("//tests/python:defs.bzl", "se_python_test")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")
load("//tests/stand_in_cuda:defs.bzl", "on_stand_in_cuda")

# gpu_test.py has no target, since it needs a GPU and PyTorch. pytest runs it on an installed wheel.

se_portable_kernels(
    name = "twice",
    testonly = True,
    src = "twice.cc",
    formats = [
        "host",
        "ptx",
    ],
)

on_stand_in_cuda(
    se_python_test,
    name = "cuda_test",
    size = "medium",
    srcs = [
        "launches_test.py",
        "manual_test.py",
    ],
    data = [
        "stand_in_torch.py",
        "triton_kernels.py",
        "//:docs/triton.md",
        "//tests/python:manual.py",
    ],
    env = {
        "STREAMEXEC_PLATFORM": "cuda",
        "TRITON_PTXAS_PATH": "$(TRITON)/bin/ptxas",
    },
    python = "triton",
    twins = [":twice.twins"],
)

on_simulated_amd(
    name = "rocm_test",
    size = "medium",
    srcs = ["launches_test.py"],
    data = ["triton_kernels.py"],
    env = {"STREAMEXEC_PLATFORM": "rocm"},
    python = "triton",
    rule = se_python_test,
)
