load(":bool_flag.bzl", "bool_flag")

package(default_visibility = ["//visibility:public"])

# Which images se_portable_kernels embeds. A compiler is installed only if its flag is on.
bool_flag(name = "amd_kernels")

bool_flag(name = "cuda_kernels")

# Whether a target's C++ files compile as one. Off, an edit compiles only its own file again.
bool_flag(name = "unity")
