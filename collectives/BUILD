load("//bazel:defs.bzl", "se_cc_library")

# NCCL, RCCL and MPI are each opened when a communicator first needs them.
se_cc_library(
    name = "collectives",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        ":headers",
        "//bazel/third_party:mpi_headers",
        "//platform/internal:backoff",
        "//platform/internal:late_errors",
        "//platform/internal:process_state",
        "//platform/internal:status_macros",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/strings",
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
        "//platform",
        "//platform/backend:shared_library",
        "@com_google_absl//absl/synchronization",
    ],
)
