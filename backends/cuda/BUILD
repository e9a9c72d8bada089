load("//bazel:defs.bzl", "se_cc_library")

# Linking this registers the platform "cuda".
se_cc_library(
    name = "cuda",
    srcs = glob(
        [
            "*.cc",
            "cuda_*.h",
        ],
        exclude = ["cuda_driver.*"],
    ),
    hdrs = ["cuda.h"],
    implementation_deps = [
        ":cuda_driver",
        "//bazel/third_party:cuda_headers",
        "//platform/backend",
        "//platform/backend:disk_cache",
        "//platform/backend:shared_library",
        "//platform/gpu",
        "//platform/images:cubin",
        "//platform/images:cuda_target",
        "//platform/images:fatbin",
        "//platform/images:image_info",
        "//platform/images:ptx",
        "//platform/images:ptx_overlap",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/memory",
        "@com_google_absl//absl/numeric:int128",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//platform",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/status:statusor",
    ],
    alwayslink = True,
)

# Tests make a caller's native calls through it.
se_cc_library(
    name = "cuda_driver",
    srcs = ["cuda_driver.cc"],
    hdrs = ["cuda_driver.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bazel/third_party:cuda_headers",
        "//platform/backend",
        "//platform/backend:shared_library",
        "//platform/gpu",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
)
