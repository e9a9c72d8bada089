"""Builds plugins with a plain C compiler, as their authors do."""

def c_plugin(name, srcs = [], flags = "", compiler = "gcc", **kwargs):
    """Makes libNAME.so of the example plugin's files and `srcs`."""
    native.genrule(
        name = name,
        srcs = srcs + [
            "//examples/plugin:sources",
            "//platform/kernels:host_abi.h",
            "//platform/plugin:plugin_abi.h",
        ],
        outs = ["lib{}.so".format(name)],
        cmd = "$(location build_plugin) {} $@ $(SRCS) {}".format(compiler, flags),
        tools = ["build_plugin"],
        **kwargs
    )
