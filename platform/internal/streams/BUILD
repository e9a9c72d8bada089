load("//bazel:defs.bzl", "se_cc_library", "se_cc_test")

se_cc_library(
    name = "streams",
    srcs = [
        "fence.cc",
        "health.cc",
        "host_callbacks.cc",
        "queue_lock.cc",
        "reaper.cc",
        "recent_work.cc",
        "stream_state.cc",
    ],
    hdrs = [
        "fence.h",
        "health.h",
        "host_callbacks.h",
        "own_wait.h",
        "queue_lock.h",
        "reaper.h",
        "recent_work.h",
        "stream_state.h",
    ],
    visibility = ["//platform:__subpackages__"],
    deps = [
        "//platform/backend",
        "//platform/internal:backoff",
        "//platform/internal:exceptions",
        "//platform/internal:process_state",
        "//platform/internal:status_macros",
        "//platform/internal:unique_id",
        "@com_google_absl//absl/cleanup",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:any_invocable",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
)

se_cc_test(
    name = "stream_state_test",
    srcs = ["stream_state_test.cc"],
    deps = [
        ":streams",
        "//platform/backend:forwarding",
        "@com_google_googletest//:gtest_main",
    ],
)
