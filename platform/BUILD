load("//bazel:defs.bzl", "se_cc_library")

exports_files(["portable_kernel.h"])

# The public API, with the code behind it. A program also links the backends that it wants.
se_cc_library(
    name = "platform",
    implementation_deps = [
        "//backends/plugin",
        "//layers",
        "//platform/internal/facade",
    ],
    visibility = ["//visibility:public"],
    deps = [":headers"],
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
        "tensor_map.h",
    ],
    visibility = [
        "//packaging:__pkg__",
        "//platform/backend:__pkg__",
        "//platform/internal:__subpackages__",
    ],
    deps = [":values"],
)

# The part of the API that is plain values, and needs no core.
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
    implementation_deps = ["//platform/base"],
    visibility = ["//:above_api"],
    deps = ["//bazel/third_party:abseil"],
)

# Apart, since only it needs DLPack's header.
se_cc_library(
    name = "dlpack",
    hdrs = ["dlpack.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":platform",
        "//bazel/third_party:dlpack",
    ],
)
