exports_files([
    ".clang-tidy",
    "README.md",
    "docs/jax.md",
    "docs/pytorch.md",
    "docs/triton.md",
    "dev",
    "pyproject.toml",
])

# The layout, from the bottom up. A folder may use those before it, so each
# makes its targets visible to :above_FOLDER at most. The one exception is that
# the runtime and the collectives may not use a backend, which se_cc_library checks.
LAYOUT = [
    (
        "base",
        ["//platform/base"],
    ),
    (
        "api",
        ["//platform"],
    ),
    (
        "images",
        ["//platform/images"],
    ),
    (
        "backend",
        ["//platform/backend"],
    ),
    (
        "source",
        ["//platform/source"],
    ),
    (
        "core",
        ["//platform/internal/..."],
    ),
    (
        "layers",
        ["//layers/..."],
    ),
    (
        "backends",
        ["//backends/..."],
    ),
    (
        "runtime",
        ["//runtime/..."],
    ),
    (
        "collectives",
        ["//collectives/..."],
    ),
    (
        "bindings",
        ["//bindings/..."],
    ),
    (
        "conformance",
        ["//conformance/..."],
    ),
    (
        "tools",
        ["//tools/..."],
    ),
    (
        "programs",
        [
            "//bazel/tests",
            "//benchmarks/...",
            "//examples/...",
            "//packaging/...",
            "//tests/...",
        ],
    ),
]

[package_group(
    name = "above_" + LAYOUT[i][0],
    packages = [package for _, packages in LAYOUT[i + 1:] for package in packages],
) for i in range(len(LAYOUT) - 1)]
