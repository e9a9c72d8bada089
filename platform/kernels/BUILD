# The host's side of portable kernels: the binary interface, what emits it, and what loads it.

load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_embed_files", "se_host_image", "se_portable_kernels")

exports_files([
    "host_abi.h",
    "host_target.h",
])

# What portable_kernel.h includes when it is compiled for the host.
filegroup(
    name = "headers",
    srcs = [
        "host_abi.h",
        "host_target.h",
    ],
    visibility = ["//visibility:public"],
)

se_cc_library(
    name = "host_abi",
    hdrs = ["host_abi.h"],
    visibility = ["//visibility:public"],
)

se_cc_library(
    name = "host_target",
    hdrs = ["host_target.h"],
    visibility = ["//platform:__pkg__"],
    deps = [":host_abi"],
)

se_cc_library(
    name = "host_library",
    srcs = ["host_library.cc"],
    hdrs = ["host_library.h"],
    linkopts = ["-ldl"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":host_abi",
        "//platform/images:elf",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
)

# Building these proves that the header compiles for every backend.
[se_portable_kernels(
    name = name,
    testonly = True,
    src = "testdata/{}.cc".format(name),
    amd_archs = ["gfx90a"],
    cuda_archs = [],
    host_copts = [
        "-Wall",
        "-Wextra",
        "-Werror",
    ],
) for name in [
    "every_feature",
    "variables",
]]

[se_host_image(
    name = name,
    testonly = True,
    src = "testdata/without_macros.cc",
    defines = defines,
    deps = [":host_abi"],
) for name, defines in {
    "newer_abi.so": ["VERSIONS_AHEAD=1"],
    "no_abi.so": ["se_host_module=another_name"],
    "without_macros.so": [],
}.items()]

se_embed_files(
    name = "sample_modules",
    testonly = True,
    files = {
        ":every_feature.so": "samples::EveryFeature",
        ":newer_abi.so": "samples::NewerAbi",
        ":no_abi.so": "samples::NoAbi",
        ":variables.so": "samples::Variables",
        ":without_macros.so": "samples::WithoutMacros",
    },
    visibility = ["//backends/host:__pkg__"],
)

se_cc_test(
    name = "host_library_test",
    size = "small",
    srcs = ["host_library_test.cc"],
    data = [
        ":every_feature.images",
        ":variables.images",
    ],
    tags = ["no-tsan"],
    deps = [
        ":host_library",
        ":sample_modules",
        "@com_google_googletest//:gtest_main",
    ],
)
