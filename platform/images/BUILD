load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

package(default_visibility = ["//:__subpackages__"])

_STATUS = [
    "//platform/internal:status_macros",
    "@com_google_absl//absl/status",
    "@com_google_absl//absl/status:statusor",
    "@com_google_absl//absl/strings",
]

se_cc_library(
    name = "image_info",
    hdrs = ["image_info.h"],
)

se_cc_library(
    name = "elf",
    srcs = ["elf.cc"],
    hdrs = ["elf.h"],
    deps = _STATUS + [":bytes"],
)

se_cc_library(
    name = "cuda_target",
    srcs = ["cuda_target.cc"],
    hdrs = ["cuda_target.h"],
    deps = _STATUS,
)

se_cc_library(
    name = "cubin",
    srcs = ["cubin.cc"],
    hdrs = ["cubin.h"],
    deps = _STATUS + [
        ":bytes",
        ":compiler_data",
        ":cuda_target",
        ":elf",
        ":image_info",
        "@com_google_absl//absl/container:flat_hash_map",
    ],
)

se_cc_library(
    name = "ptx",
    srcs = ["ptx.cc"],
    hdrs = ["ptx.h"],
    deps = _STATUS + [
        ":bytes",
        ":cuda_target",
        ":image_info",
        ":ptx_outline",
    ],
)

se_cc_library(
    name = "ptx_overlap",
    srcs = ["ptx_overlap.cc"],
    hdrs = ["ptx_overlap.h"],
    deps = _STATUS + [
        ":ptx",
        ":ptx_outline",
        "@com_google_absl//absl/container:flat_hash_set",
    ],
)

se_cc_library(
    name = "fatbin",
    srcs = ["fatbin.cc"],
    hdrs = ["fatbin.h"],
    deps = _STATUS + [
        ":bytes",
        ":cuda_target",
        ":decompress",
    ],
)

se_cc_library(
    name = "amdgpu",
    srcs = [
        "amdgpu.cc",
        "internal/message_pack.cc",
        "internal/message_pack.h",
    ],
    hdrs = ["amdgpu.h"],
    deps = _STATUS + [
        ":elf",
        ":image_info",
    ],
)

se_cc_library(
    name = "offload_bundle",
    srcs = ["offload_bundle.cc"],
    hdrs = ["offload_bundle.h"],
    deps = _STATUS + [
        ":bytes",
        ":decompress",
    ],
)

se_cc_library(
    name = "symbol_names",
    srcs = ["symbol_names.cc"],
    hdrs = ["symbol_names.h"],
    deps = _STATUS + [
        "@com_google_absl//absl/base",
        "@com_google_absl//absl/types:span",
    ],
)

se_cc_library(
    name = "bytes",
    hdrs = ["internal/bytes.h"],
    visibility = ["//visibility:private"],
    deps = _STATUS + [":image_info"],
)

se_cc_library(
    name = "compiler_data",
    hdrs = ["internal/compiler_data.h"],
    visibility = ["//visibility:private"],
)

se_cc_library(
    name = "decompress",
    srcs = ["internal/decompress.cc"],
    hdrs = ["internal/decompress.h"],
    visibility = ["//visibility:private"],
    deps = _STATUS + [
        ":image_info",
        "//bazel/third_party:lz4",
        "//bazel/third_party:zlib",
        "//bazel/third_party:zstd",
    ],
)

se_cc_library(
    name = "ptx_outline",
    srcs = [
        "internal/ptx_lexer.cc",
        "internal/ptx_outline.cc",
    ],
    hdrs = [
        "internal/ptx_lexer.h",
        "internal/ptx_outline.h",
    ],
    visibility = ["//visibility:private"],
    deps = _STATUS + [
        ":compiler_data",
        ":image_info",
    ],
)

filegroup(
    name = "samples",
    testonly = True,
    srcs = glob(["testdata/*"]),
)

se_cc_test(
    name = "images_test",
    size = "small",
    srcs = glob(["*_test.cc"]) + ["testdata/samples.h"],
    data = [
        ":samples",
        "//tests/plans",
    ],
    deps = _STATUS + [
        ":amdgpu",
        ":cubin",
        ":cuda_target",
        ":elf",
        ":fatbin",
        ":offload_bundle",
        ":ptx",
        ":ptx_overlap",
        ":symbol_names",
        "//bazel/third_party:zlib",
        "//bazel/third_party:zstd",
        "//platform/backend:read_file",
        "@com_google_googletest//:gtest_main",
    ],
)

se_cc_library(
    name = "spirv",
    srcs = ["spirv.cc"],
    hdrs = ["spirv.h"],
    deps = _STATUS + [
        ":bytes",
        "@com_google_absl//absl/container:flat_hash_map",
    ],
)

se_cc_library(
    name = "mangled_variable",
    hdrs = ["mangled_variable.h"],
    deps = ["@com_google_absl//absl/strings"],
)
