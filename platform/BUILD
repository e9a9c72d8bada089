load("//bazel:defs.bzl", "se_cc_library")

exports_files(glob(["portable_kernel.h"]))

# The public API. A program also links the backends that it wants.
se_cc_library(
    name = "platform",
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
    visibility = ["//visibility:public"],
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
        "kernel_args.h",
        "kernel_metadata.h",
        "launch_dimensions.h",
        "module.h",
        "module_spec.h",
        "stream_options.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings:str_format",
        "@com_google_absl//absl/types:span",
    ],
)
