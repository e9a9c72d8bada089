load("//bazel:defs.bzl", "se_cc_library")

package(default_visibility = ["//:above_bindings"])

# streamexec._native. The wheel links it with the installed library, so it uses only the public API.
[se_cc_library(
    name = "native" + version,
    srcs = glob(["native/*"]),
    copts = ["-fvisibility=hidden"],
    tags = ["manual"] if version else [],
    deps = [
        "//bazel/third_party:nanobind" + version,
        "//platform:dlpack",
        "//runtime/plans",
    ],
) for version in [
    "",
    "310",
    "311",
]]

filegroup(
    name = "package",
    srcs = glob(
        ["streamexec/**"],
        exclude = ["**/__pycache__/**"],
    ),
)
