load("//tests/opencl:defs.bzl", "ON_POCL")
load("//tests/stand_in_cuda:defs.bzl", "on_stand_in_cuda")
load(":defs.bzl", "se_python_test")

exports_files([
    "manual.py",
    "run_pytest",
])

ON_EVERY_DEVICE = [
    "arrays_test.py",
    "executables_test.py",
    "launches_test.py",
]

DATA = [
    "conftest.py",
    "kernels.cc",
    "//examples/plan",
    "//examples/python:examples",
]

se_python_test(
    name = "host_test",
    size = "medium",
    srcs = glob(
        ["*_test.py"],
        exclude = ["driver_failures_test.py"],
    ),
    data = DATA,
    env = {"STREAMEXEC_PLATFORM": "host"},
)

se_python_test(
    name = "pocl_test",
    size = "medium",
    srcs = ON_EVERY_DEVICE,
    data = DATA,
    env = ON_POCL["env"] | {"STREAMEXEC_PLATFORM": "opencl"},
    toolchains = ON_POCL["toolchains"],
)

on_stand_in_cuda(
    se_python_test,
    name = "stand_in_cuda_test",
    size = "small",
    srcs = ["driver_failures_test.py"],
    data = ["conftest.py"],
    env = {"STREAMEXEC_PLATFORM": "cuda"},
)
