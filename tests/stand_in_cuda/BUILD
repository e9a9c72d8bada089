load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_binary", "se_cc_library")

package(default_visibility = ["//:__subpackages__"])

EXPORTS = ["-Wl,--version-script=$(location exports.lds)"]

se_cc_library(
    name = "controls",
    testonly = True,
    hdrs = ["controls.h"],
    linkopts = ["-ldl"],
)

se_cc_library(
    name = "device_attributes",
    hdrs = ["device_attributes.h"],
    visibility = ["//visibility:private"],
    deps = ["//bazel/third_party:cuda_headers"],
)

se_cc_binary(
    name = "libcuda.so.1",
    testonly = True,
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "controls.h",
            "device_attributes.h",
            "null_driver.cc",
            "nvrtc_twins.cc",
        ],
    ),
    additional_linker_inputs = ["exports.lds"],
    # It compiles faster so, and only its kernels need to be quick.
    copts = UNOPTIMISED,
    linkopts = EXPORTS,
    linkshared = True,
    deps = [
        ":controls",
        ":device_attributes",
        "//backends/host:host_library",
        "//bazel/third_party:abseil",
        "//bazel/third_party:cuda_headers",
        "//platform/images",
        "//tests/twins",
    ],
)

# It depends on NVRTC, so a look-up in it finds NVRTC's other functions.
se_cc_binary(
    name = "libnvrtc_twins.so",
    testonly = True,
    srcs = ["nvrtc_twins.cc"],
    additional_linker_inputs = ["exports.lds"],
    linkopts = EXPORTS + [
        "$(NVRTC)/lib/libnvrtc.so.12",
        "-Wl,--disable-new-dtags,-rpath,$(NVRTC)/lib",
    ],
    linkshared = True,
    toolchains = ["//bazel/third_party:nvrtc"],
    deps = [
        ":controls",
        "//bazel/third_party:cuda_headers",
        "//tests/twins:compile",
    ],
)

# Name it in STREAMEXEC_CUDA_LIBRARY.
alias(
    name = "null_driver",
    actual = ":libnull_cuda.so",
)

se_cc_binary(
    name = "libnull_cuda.so",
    srcs = ["null_driver.cc"],
    additional_linker_inputs = ["exports.lds"],
    linkopts = EXPORTS,
    linkshared = True,
    deps = [
        ":device_attributes",
        "//bazel/third_party:cuda_headers",
    ],
)
