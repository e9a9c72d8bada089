load("//bazel:defs.bzl", "se_cc_binary", "se_cc_library")

package(
    default_testonly = True,
    default_visibility = ["//:__subpackages__"],
)

se_cc_library(
    name = "counters",
    hdrs = ["counters.h"],
    linkopts = ["-ldl"],
)

# It depends on AMD's HIP runtime, so a look-up in it finds HIP's functions. It comes before HIP's
# own dependencies in the search order, so HIP finds its HSA functions.
se_cc_binary(
    name = "libsimulated_amd.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--push-state,--no-as-needed,$(HIP_RUNTIME)/lib/libamdhip64.so.6,--pop-state",
        "-Wl,--disable-new-dtags,-rpath,$(HIP_RUNTIME)/lib",
    ],
    linkshared = True,
    toolchains = ["//bazel/third_party:hip_runtime"],
    deps = [
        "//backends/host:host_library",
        "//backends/rocm:driver_header",
        "//bazel/third_party:abseil",
        "//bazel/third_party:hsa_headers",
        "//platform/base",
        "//platform/images",
        "//tests/twins",
        "//tests/twins:compile",
    ],
)
