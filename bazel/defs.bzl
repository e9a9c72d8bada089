"""The C++ rules of this repository.

They take the arguments of cc_library, cc_binary and cc_test. Every header, one in `srcs` too, is
included as "stream_executor/<path in the repository>".
"""

load(":include_path.bzl", "include_path")

# A program with its own C++ runtime needs only glibc, and lets a vendor's library load a newer one.
_STATIC_RUNTIME = ["-l:libstdc++.a", "-static-libgcc", "-Wl,--exclude-libs,libstdc++.a"]

# For code whose speed doesn't matter, which then compiles several times faster.
UNOPTIMISED = ["-O0", "-U_FORTIFY_SOURCE"]

# The same for code that uses GoogleTest's comparisons.
TEST_COPTS = UNOPTIMISED + ["-Wno-sign-compare"]

def _warnings():
    # Another project's compiler may warn of other things, and that mustn't break its build.
    return ["-Wall", "-Wextra", "-Werror"] if native.repository_name() == "@" else []

def _private_headers(name, srcs, testonly):
    headers = [src for src in srcs if src.endswith((".h", ".inc"))] if type(srcs) == "list" else []
    if not headers:
        return []
    native.cc_library(
        name = name + "_private_headers",
        hdrs = headers,
        testonly = testonly,
        visibility = ["//visibility:private"],
        **include_path()
    )
    return [":{}_private_headers".format(name)]

def _included_as(file):
    # In another project's build, only this repository's own root is on the include path.
    return file.short_path.split("/", 2)[2] if file.short_path.startswith("../") else file.path

def _unity_source_impl(ctx):
    # g++ takes an included file for a header, in which an unnamed namespace would be a mistake.
    lines = ["#ifndef __clang__", '#pragma GCC diagnostic ignored "-Wsubobject-linkage"', "#endif"]
    lines += ['#include "{}"'.format(_included_as(src)) for src in ctx.files.srcs]
    ctx.actions.write(ctx.outputs.out, "\n".join(lines) + "\n")

_unity_source = rule(
    implementation = _unity_source_impl,
    attrs = {"out": attr.output(), "srcs": attr.label_list(allow_files = True)},
)

def _unity(name, srcs, testonly):
    """Returns the `srcs` that compile a target's C++ files as one, and the deps that this needs.

    The files share most headers and templates, so that takes about a quarter of the time. Names in
    their unnamed namespaces must therefore differ.
    """
    files = [src for src in srcs if src.endswith(".cc")] if type(srcs) == "list" else []
    if len(files) < 2:
        return srcs, []
    private = {"testonly": testonly, "visibility": ["//visibility:private"]}
    _unity_source(name = name + "_unity", srcs = files, out = name + ".unity.cc", **private)
    native.cc_library(name = name + "_sources", textual_hdrs = files, **private)
    return select({
        Label(":unity_enabled"): [name + ".unity.cc"] + [src for src in srcs if src not in files],
        "//conditions:default": srcs,
    }), [":{}_sources".format(name)]

def _check_uses_no_backend(name, deps):
    """Visibility can't keep the backends from the core and the runtime, since they are public."""
    package = native.package_name()
    if package.split("/")[0] not in ("platform", "layers", "runtime", "collectives"):
        return
    for dep in deps:
        # The plugin loader serves no device of its own, and //platform only links it.
        if dep.startswith("//backends") and (package, dep) != ("platform", "//backends/plugin"):
            fail("//{}:{} may not depend on {}; reach a backend through StreamExecutorInterface".format(package, name, dep))

def se_cc_library(name, srcs = [], implementation_deps = [], copts = [], testonly = None, **kwargs):
    """A cc_library."""
    if not testonly:
        _check_uses_no_backend(name, kwargs.get("deps", []) + implementation_deps)
    unity_srcs, unity_deps = _unity(name, srcs, testonly)
    native.cc_library(
        name = name,
        srcs = unity_srcs,
        implementation_deps = implementation_deps + unity_deps + _private_headers(name, srcs, testonly),
        # Position-independent code otherwise inlines no function that another file could call.
        copts = _warnings() + ["-fno-semantic-interposition"] + copts,
        linkstatic = True,
        testonly = testonly,
        **(include_path() | kwargs)
    )

def se_cc_binary(name, srcs = [], deps = [], copts = [], linkopts = [], testonly = None, **kwargs):
    """A cc_binary that needs only glibc."""
    unity_srcs, unity_deps = _unity(name, srcs, testonly)
    native.cc_binary(
        name = name,
        srcs = unity_srcs,
        deps = deps + unity_deps + _private_headers(name, srcs, testonly),
        copts = _warnings() + copts,
        linkopts = linkopts + _STATIC_RUNTIME,
        testonly = testonly,
        **kwargs
    )

def se_cc_test(name, srcs = [], deps = [], copts = [], linkopts = [], **kwargs):
    """A cc_test. Its own sources aren't optimised."""
    unity_srcs, unity_deps = _unity(name, srcs, testonly = True)
    native.cc_test(
        name = name,
        srcs = unity_srcs,
        deps = deps + unity_deps + _private_headers(name, srcs, testonly = True),
        copts = TEST_COPTS + copts,
        linkopts = linkopts + _STATIC_RUNTIME,
        **kwargs
    )
