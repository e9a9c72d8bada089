load("//bazel:defs.bzl", "se_cc_library")

exports_files(["portable_kernel.h"])

# The public API. A program also links the backends that it wants.
se_cc_library(
    name = "platform",
    srcs = [
        "command_buffer.cc",
        "event.cc",
        "kernel.cc",
        "module.cc",
        "platform.cc",
        "plugin_registry.cc",
        "scoped_memory.cc",
        "stream.cc",
        "stream_executor.cc",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":headers",
        "//platform/backend:cpu_limits",
        "//platform/backend:environment",
        "//platform/images:symbol_names",
        "//platform/internal:access",
        "//platform/internal:parallel_for",
        "//platform/internal:status_macros",
        "//platform/internal:work_checks",
        "//platform/internal/commands",
        "//platform/layers:layer",
        "//platform/layers/checker",
        "//platform/layers/trace",
        "//platform/plugin:loader",
        "@com_google_absl//absl/base",
        "@com_google_absl//absl/log",
        "@com_google_absl//absl/log:globals",
        "@com_google_absl//absl/memory",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
)

se_cc_library(
    name = "headers",
    hdrs = [
        "command_buffer.h",
        "event.h",
        "kernel.h",
        "platform.h",
        "plugin_registry.h",
        "scoped_memory.h",
        "stream.h",
        "stream_executor.h",
    ],
    visibility = ["//platform:__subpackages__"],
    deps = [
        ":values",
        "//platform/backend",
        "@com_google_absl//absl/functional:any_invocable",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/time",
    ],
)

# The part of the API that is plain values, which the backend interface uses too.
se_cc_library(
    name = "values",
    srcs = [
        "device_memory.cc",
        "module_spec.cc",
    ],
    hdrs = [
        "device_description.h",
        "device_memory.h",
        "file_path.h",
        "kernel_args.h",
        "kernel_metadata.h",
        "launch_dimensions.h",
        "module.h",
        "module_spec.h",
        "stream_options.h",
        "version.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "//platform/internal:unique_id",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings:str_format",
        "@com_google_absl//absl/types:span",
    ],
)

# Apart, since only it needs DLPack's header.
se_cc_library(
    name = "dlpack",
    hdrs = ["dlpack.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":platform",
        "//bazel/third_party:dlpack",
        "@com_google_absl//absl/strings",
    ],
)
