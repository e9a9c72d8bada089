load(":prefix.bzl", "prefix")

# What `./dev install` unpacks.
prefix(
    name = "prefix",
    api = [
        "//backends/cuda",
        "//backends/opencl",
        "//bazel/kernels:portable_kernel",
        "//bindings/c",
        "//collectives",
        "//platform:headers",
        "//platform:dlpack",
        "//platform:values",
        "//platform/plugin:plugin_abi",
        "//runtime",
        "//runtime/plans",
    ],
    bindings = {
        "//bindings/c": "c",
        "//bindings/mlir": "mlir",
    },
    files = {
        "@com_google_absl//:LICENSE": "share/doc/streamexec/LICENSE.abseil",
        "@streamexec_libraries//:NOTICES": "share/doc/streamexec/NOTICES",
        "//tests/plugins:optional_entries.c": "share/streamexec/optional_entries.c",
        "abseil_check.h": "include/stream_executor/platform/internal/abseil_check.h",
        "streamexec-config.cmake": "lib/cmake/streamexec/streamexec-config.cmake",
        "streamexec-config-version.cmake": "lib/cmake/streamexec/streamexec-config-version.cmake",
        "streamexec-kernels.cmake": "lib/cmake/streamexec/streamexec-kernels.cmake",
        "streamexec-c.pc": "lib/pkgconfig/streamexec-c.pc",
        "streamexec.pc": "lib/pkgconfig/streamexec.pc",
    } | {
        "//conformance/kernels:" + source: "share/streamexec/conformance/" + source
        for source in [
            "small.cc",
            "stateful.cc",
            "stateless.cc",
        ]
    } | {
        "//examples/plugin:" + source: "share/streamexec/example_plugin/" + source
        for source in [
            "example.h",
            "module.c",
            "plugin.c",
            "stream.c",
        ]
    },
    programs = {
        "//bazel/kernels:embed": "libexec/streamexec/embed",
        "//platform/source:inline_includes": "libexec/streamexec/inline_includes",
        "//tools:streamexec": "bin/streamexec",
    },
    tags = ["manual"],
    version = "1.1.0",
    visibility = ["//packaging/wheel:__pkg__"],
    deps = [
        "//backends:all",
        "//platform",
    ],
)
