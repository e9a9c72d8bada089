exports_files([
    ".clang-tidy",
    "dev",
])
