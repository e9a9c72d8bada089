load("//bazel:defs.bzl", "UNOPTIMISED", "se_cc_binary")

package_group(
    name = "users",
    packages = [
        "//benchmarks/...",
        "//examples/...",
        "//tests/...",
        "//tools/...",
    ],
)

se_cc_binary(
    name = "streamexec",
    srcs = ["//tools/command:streamexec.cc"],
    copts = UNOPTIMISED,
    visibility = ["//visibility:public"],
    deps = [
        "//backends:all",
        "//conformance",
        "//platform/backend",
        "//tools/command",
    ],
)

se_cc_binary(
    name = "streamexec_lite",
    srcs = ["//tools/command:streamexec_lite.cc"],
    copts = UNOPTIMISED,
    deps = [
        "//backends:all",
        "//tools/command",
    ],
)
