load("//bazel:defs.bzl", "se_cc_library")

# The streamexec command, but for its backends. Nothing here is on a timed path, and unoptimised
# the JSON and flag libraries compile several times faster.
se_cc_library(
    name = "command",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    visibility = ["//tools:__pkg__"],
    deps = [
        "//bazel/third_party:cli11",
        "//bazel/third_party:json",
        "//conformance",
        "//platform",
        "//platform/backend",
        "//platform/backend:disk_cache",
        "//platform/backend:read_file",
        "//platform/images:amdgpu",
        "//platform/images:cubin",
        "//platform/images:elf",
        "//platform/images:fatbin",
        "//platform/images:image_info",
        "//platform/images:offload_bundle",
        "//platform/images:ptx",
        "//platform/images:spirv",
        "//platform/images:symbol_names",
        "//platform/internal:status_macros",
        "//platform/kernels:host_library",
        "//platform/layers:flush_trace",
        "//tools:files",
        "//tools/arrays",
        "//tools/plan",
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/log:globals",
        "@com_google_absl//absl/log:initialize",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)
