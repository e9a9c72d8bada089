load("//bazel:defs.bzl", "se_cc_binary", "se_cc_test")
load(":defs.bzl", "c_plugin")

package(default_testonly = True)

exports_files(
    ["optional_entries.c"],
    visibility = ["//packaging:__pkg__"],
)

c_plugin(
    name = "gcc",
    visibility = ["//tests/end_to_end:__pkg__"],
)

c_plugin(
    name = "clang",
    compiler = "$(CLANG)/bin/clang-22",
    flags = "--sysroot=/ --gcc-toolchain=/usr --target=x86_64-linux-gnu",
    toolchains = ["//bazel/third_party:clang"],
)

LEAKS = {"LSAN_OPTIONS": "suppressions=tests/plugins/leaks.supp"}

VARIANTS = [
    "complete",
    "named_host",
    "newer",
    "next_major",
    "no_launch",
    "no_unregister",
    "older",
]

[c_plugin(
    name = variant,
    srcs = [
        "optional_entries.c",
        "variants.c",
    ],
    flags = "-O0 -Dse_plugin_init=example_init -DVARIANT=" + variant,
) for variant in VARIANTS]

se_cc_test(
    name = "loading_test",
    size = "small",
    srcs = ["loading_test.cc"],
    data = VARIANTS + [
        "leaks.supp",
        ":gcc",
        "//conformance/kernels:small.so",
    ],
    env = LEAKS,
    tags = ["no-tsan"],
    deps = [
        "//backends/host",
        "//backends/plugin",
        "//conformance/kernels:small",
        "//conformance/kernels:stateful",
        "//examples/plugin",
        "//platform",
        "@com_google_googletest//:gtest_main",
    ],
)

# It has no backend but those of STREAMEXEC_PLUGINS.
se_cc_binary(
    name = "conform",
    deps = ["//conformance:test_main"],
)

MODULES = [
    "small",
    "stateful",
    "stateless",
]

# The suite's kernels, under the name of the plugin's own format.
[genrule(
    name = module + "_image",
    srcs = ["//conformance/kernels:{}.so".format(module)],
    outs = ["kernels/{}.example".format(module)],
    cmd = "cp $< $@",
) for module in MODULES]

[sh_test(
    name = plugin + "_conformance_test",
    srcs = [":conform"],
    args = args,
    data = [
        plugin,
        "leaks.supp",
    ] + [module + "_image" for module in MODULES],
    env = LEAKS | {"STREAMEXEC_PLUGINS": "$(rootpath {})".format(plugin)},
    tags = tags,
) for plugin, args, tags in [
    (
        "gcc",
        [
            "--platform=example",
            "--max_skipped=34",
        ],
        [
            "no-asan",
            "no-tsan",
        ],
    ),
    (
        "clang",
        ["--platform=example"],
        [
            "no-asan",
            "no-tsan",
        ],
    ),
    (
        "complete",
        [
            "--platform=complete",
            "--kernels=tests/plugins/kernels",
        ],
        ["no-tsan"],
    ),
]]
