load("//bazel:defs.bzl", "se_cc_library")

# NCCL, RCCL and MPI are each opened when a communicator first needs them.
se_cc_library(
    name = "collectives",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        ":headers",
        "//bazel/third_party:abseil",
        "//bazel/third_party:mpi_headers",
        "//platform/base",
        "//platform/internal",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//platform",
        "//runtime",
    ],
)

# With the private ones.
se_cc_library(
    name = "headers",
    hdrs = glob(["**/*.h"]),
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bazel/third_party:abseil",
        "//platform",
        "//platform/base",
    ],
)
