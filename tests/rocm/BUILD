load("//bazel:portable_kernels.bzl", "se_hip_image", "se_portable_kernels")
load("//conformance:defs.bzl", "se_conformance_test")
load("//tests/simulated_amd:defs.bzl", "on_simulated_amd")

package(default_testonly = True)

on_simulated_amd(
    name = "conformance_test",
    max_skipped = 8,
    platform = "rocm",
    rule = se_conformance_test,
    targets = ["gfx90a:sramecc+:xnack-"] * 2,
    twins = [
        "//conformance/kernels:small.twins",
        "//conformance/kernels:stateful.twins",
        "//conformance/kernels:stateless.twins",
    ],
    deps = ["//backends/rocm"],
)

se_portable_kernels(
    name = "kernels",
    src = "kernels.cc",
    formats = [
        "host",
        "hsaco",
    ],
)

IMAGES = {
    "compressed.bundle": [
        "gfx90a",
        "gfx942",
    ],
    "generic.hsaco": ["gfx9-4-generic"],
    "plain.bundle": [
        "gfx90a",
        "gfx942",
    ],
    "xnack.bundle": [
        "gfx90a:xnack+",
        "gfx90a:xnack-",
        "gfx942:xnack-",
    ],
}

[se_hip_image(
    name = name,
    src = "kernels.cc",
    archs = archs,
    compress = name == "compressed.bundle",
    copts = ["-mcode-object-version=6"] if name == "generic.hsaco" else [],
    deps = [":kernels_headers"],
) for name, archs in IMAGES.items()]

on_simulated_amd(
    name = "rocm_test",
    srcs = [
        "images_test.cc",
        "rocm_fixture.h",
        "runtime_test.cc",
    ],
    data = list(IMAGES) + [
        "kernels.cc",
        "//conformance/kernels:stateful.gfx90a.hsaco",
        "//tests/plans",
    ],
    targets = [
        "gfx90a:sramecc+:xnack-",
        "gfx942:sramecc+:xnack+",
    ],
    twins = [":kernels.twins"],
    deps = [
        "//backends/rocm",
        "//backends/rocm:driver_header",
        "//bazel/third_party:abseil",
        "//platform/base",
        "//tests/simulated_amd:counters",
        "//tests/support:host_object",
        "@com_google_googletest//:gtest_main",
    ],
)

SUITE_MODULES = [
    "small",
    "stateful",
    "stateless",
]

# For an owner of an AMD GPU: the suite, with code objects for more processors than its own have.
se_conformance_test(
    name = "on_hardware",
    args = ["--kernels=tests/rocm/suite"],
    data = ["suite/{}.hsaco".format(module) for module in SUITE_MODULES],
    platform = "rocm",
    tags = ["manual"],
    deps = ["//backends/rocm"],
)

[se_hip_image(
    name = "suite/{}.hsaco".format(module),
    src = "//conformance/kernels:{}.cc".format(module),
    archs = ["gfx" + number for number in "906 908 90a 942 950 1030 1100 1101 1102 1151 1200 1201".split(" ")],
    tags = ["manual"],
    deps = ["//conformance/kernels:{}_headers".format(module)],
) for module in SUITE_MODULES]
