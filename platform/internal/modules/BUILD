load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "modules",
    srcs = [
        "image_choice.cc",
        "kernel_state.cc",
        "loaded_module.cc",
        "module_table.cc",
    ],
    hdrs = [
        "image_choice.h",
        "kernel_state.h",
        "loaded_module.h",
        "module_table.h",
    ],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform/backend:content_hash",
        "//platform/backend:read_file",
        "//platform/images:image_info",
        "//platform/images:symbol_names",
        "//platform/internal/streams",
        "//platform/source:source_image",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/log:vlog_is_on",
        "@com_google_absl//absl/numeric:int128",
    ],
)
