load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "memory",
    srcs = [
        "allocator.cc",
        "block_pool.cc",
        "staged_copier.cc",
    ],
    hdrs = [
        "allocator.h",
        "block_pool.h",
        "staged_copier.h",
    ],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform/backend:cpu_limits",
        "//platform/internal:parallel_for",
        "//platform/internal/streams",
        "@com_google_absl//absl/container:btree",
        "@com_google_absl//absl/container:flat_hash_map",
    ],
)
