workspace(name = "streamexec")

load("//bazel:deps.bzl", "streamexec_dependencies", "streamexec_test_dependencies")

streamexec_dependencies()

streamexec_test_dependencies()
