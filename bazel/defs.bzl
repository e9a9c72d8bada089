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

def se_cc_library(name, srcs = [], deps = [], copts = [], testonly = None, **kwargs):
    """A cc_library."""
    native.cc_library(
        name = name,
        srcs = srcs,
        deps = deps + _private_headers(name, srcs, testonly),
        # Position-independent code otherwise inlines no function that another file could call.
        copts = _warnings() + ["-fno-semantic-interposition"] + copts,
        linkstatic = True,
        testonly = testonly,
        **(include_path() | kwargs)
    )

def se_cc_binary(name, srcs = [], deps = [], copts = [], linkopts = [], testonly = None, **kwargs):
    """A cc_binary that needs only glibc."""
    native.cc_binary(
        name = name,
        srcs = srcs,
        deps = deps + _private_headers(name, srcs, testonly),
        copts = _warnings() + copts,
        linkopts = linkopts + _STATIC_RUNTIME,
        testonly = testonly,
        **kwargs
    )

def se_cc_test(name, srcs = [], deps = [], copts = [], linkopts = [], **kwargs):
    """A cc_test. Its own sources aren't optimised."""
    native.cc_test(
        name = name,
        srcs = srcs,
        deps = deps + _private_headers(name, srcs, testonly = True),
        copts = TEST_COPTS + copts,
        linkopts = linkopts + _STATIC_RUNTIME,
        **kwargs
    )
