# What CI runs under ThreadSanitizer.
test_suite(
    name = "threaded",
    tests = [
        "//backends/host:conformance_test",
        "//runtime:executable_test",
        "//tests/cuda:conformance_test",
        "//tests/layers:host_test",
        "//tests/stress:stress_test",
    ],
)
