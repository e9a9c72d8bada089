load("//bazel:defs.bzl", "se_cc_library")

se_cc_library(
    name = "scheduler",
    srcs = [
        "block_loop.cc",
        "block_loop.h",
        "recycler.h",
        "task_graph.cc",
        "thread_pool.cc",
        "work.cc",
        "work_queue.cc",
    ],
    hdrs = [
        "task_graph.h",
        "thread_pool.h",
        "waiting.h",
        "work.h",
        "work_queue.h",
    ],
    linkopts = ["-pthread"],
    visibility = ["//backends/host:__pkg__"],
    deps = [
        "//platform:values",
        "//platform/backend:cpu_limits",
        "//platform/kernels:host_abi",
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)
