load("//bazel:defs.bzl", "se_cc_library")

# Linking this registers the platform "rocm".
se_cc_library(
    name = "rocm",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["rocm_driver.h"],
    ),
    implementation_deps = [
        ":driver_header",
        "//platform/backend",
        "//platform/backend:disk_cache",
        "//platform/backend:environment",
        "//platform/images:amdgpu",
        "//platform/images:image_info",
        "//platform/images:offload_bundle",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/memory",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
    visibility = ["//visibility:public"],
    deps = ["//platform"],
    alwayslink = True,
)

# The list of HIP's functions, which the simulated device intercepts.
se_cc_library(
    name = "driver_header",
    hdrs = ["rocm_driver.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bazel/third_party:hip_headers",
        "//platform/backend:shared_library",
        "//platform/gpu",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
    ],
)
