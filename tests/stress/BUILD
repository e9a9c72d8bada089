load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_binary", "se_cc_library", "se_cc_test")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")

se_cc_library(
    name = "model",
    testonly = True,
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    copts = UNOPTIMISED,
    deps = [
        "//bazel/third_party:abseil",
        "//conformance/kernels:small",
        "//conformance/kernels:stateful",
        "//conformance/kernels:stateless",
        "//runtime",
    ],
)

# Each of these is a program once it is linked with a backend.
[se_cc_library(
    name = name,
    testonly = True,
    srcs = [name + ".cc"] + srcs,
    copts = UNOPTIMISED,
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":model",
        "//bazel/third_party:abseil",
        "@com_google_absl//absl/flags:flag",
        "@com_google_absl//absl/flags:parse",
    ],
) for name, srcs in {
    "many_modules_main": [],
    "stress_main": [
        "worker.cc",
        "worker.h",
    ],
}.items()]

[se_cc_binary(
    name = name,
    testonly = True,
    tags = ["bundle"],
    deps = [
        ":{}_main".format(name),
        "//backends:all",
    ],
) for name in [
    "many_modules",
    "stress",
]]

se_cc_test(
    name = "stress_test",
    size = "medium",
    deps = [
        ":stress_main",
        "//backends/host",
    ],
)

# A sanitizer holds on to freed memory.
se_cc_test(
    name = "many_modules_test",
    size = "medium",
    tags = [
        "no-asan",
        "no-tsan",
    ],
    deps = [
        ":many_modules_main",
        "//backends/host",
    ],
)

on_simulated_amd(
    name = "many_modules_rocm_test",
    size = "medium",
    args = [
        "--platform=rocm",
        "--modules=1000",
    ],
    twins = [
        "//conformance/kernels:small.twins",
        "//conformance/kernels:stateful.twins",
    ],
    deps = [
        ":many_modules_main",
        "//backends/rocm",
    ],
)
