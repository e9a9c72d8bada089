load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")
load("//bazel:portable_kernels.bzl", "se_embed_files", "se_host_image", "se_portable_kernels")
load("//conformance:defs.bzl", "se_conformance_test")

# Linking this registers the platform "host".
se_cc_library(
    name = "host",
    srcs = glob(
        [
            "*.cc",
            "*.h",
            "internal/*",
        ],
        exclude = [
            "**/*_test.cc",
            "internal/host_library.*",
            "internal/object_file.*",
            "internal/plain_code.*",
            "internal/relocations.*",
            "internal/shared_object.*",
            "internal/work_folder.*",
            "host_compiler.*",
        ],
    ),
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
    deps = [
        ":compiler",
        ":host_library",
        ":plain_code",
        "//bazel/third_party:abseil",
        "//platform",
        "//platform/backend",
        "//platform/base",
        "//platform/images",
    ],
    alwayslink = True,
)

# Test drivers use it too, to run a GPU kernel's twin.
se_cc_library(
    name = "host_library",
    srcs = [
        "internal/host_library.cc",
        "internal/shared_object.cc",
    ],
    hdrs = [
        "internal/host_library.h",
        "internal/shared_object.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//platform/base",
        "//platform/images",
        "//platform/kernels:host_abi",
    ],
)

# Apart, so that it can be fuzzed.
se_cc_library(
    name = "plain_code",
    srcs = [
        "internal/object_file.cc",
        "internal/plain_code.cc",
        "internal/relocations.cc",
        "internal/relocations.h",
    ],
    hdrs = ["internal/plain_code.h"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = [
        ":host_library",
        "//bazel/third_party:abseil",
        "//platform/base",
        "//platform/images",
    ],
)

# tests/twins uses it too.
se_cc_library(
    name = "compiler",
    srcs = [
        "host_compiler.cc",
        "internal/work_folder.cc",
        "internal/work_folder.h",
    ],
    hdrs = ["host_compiler.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":host_library",
        "//bazel/third_party:abseil",
        "//platform/backend",
        "//platform/base",
        "//platform/images",
        "//platform/source",
    ],
)

se_conformance_test(
    name = "conformance_test",
    size = "medium",
    max_skipped = 22,
    platform = "host",
    deps = [":host"],
)

se_portable_kernels(
    name = "host_only_kernels",
    testonly = True,
    src = "testdata/host_only.cc",
    formats = ["host"],
    function = "stream_executor::host::HostOnlyKernels",
)

se_cc_test(
    name = "host_test",
    size = "small",
    srcs = ["host_test.cc"],
    env = {"STREAMEXEC_HOST_THREADS": "4"},
    deps = [
        ":host",
        ":host_only_kernels",
        "//platform",
        "//platform/base",
        "@com_google_googletest//:gtest_main",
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
    deps = ["//platform/kernels:host_abi"],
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
)

se_cc_test(
    name = "host_library_test",
    size = "small",
    srcs = ["internal/host_library_test.cc"],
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
