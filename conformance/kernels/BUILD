load("//bazel:portable_kernels.bzl", "se_portable_kernels")

package(default_visibility = ["//:__subpackages__"])

MODULES = [
    "small",
    "stateful",
    "stateless",
]

[se_portable_kernels(
    name = module,
    src = module + ".cc",
    function = "stream_executor::conformance::{}Kernels".format(module.capitalize()),
    # Older PTX isn't rewritten for overlap.
    later_ptx_archs = ["compute_70"] if module == "stateless" else [],
) for module in MODULES]

# Installed, so that a plugin's author can compile them.
exports_files([module + ".cc" for module in MODULES])

filegroup(
    name = "sources",
    srcs = [module + ".cc" for module in MODULES],
)

# For test drivers, which run a GPU image's host twin.
filegroup(
    name = "twins",
    srcs = [module + ".twins" for module in MODULES],
    tags = ["manual"],
)
