load("@streamexec//bazel:portable_kernels.bzl", "se_portable_kernels")

se_portable_kernels(
    name = "saxpy_kernels",
    src = "saxpy.cc",
    formats = [
        "host",
        "opencl",
    ],
    function = "app::SaxpyKernels",
)

cc_binary(
    name = "app",
    srcs = ["main.cc"],
    deps = [
        ":saxpy_kernels",
        "@streamexec//backends/host",
        "@streamexec//platform",
    ],
)
