"""Runs the conformance suite as a test. Other projects may load this file.

    se_conformance_test(name = "conformance_test", platform = "host", deps = ["//backends/host"])
"""

load("//bazel:defs.bzl", "se_cc_test")

def se_conformance_test(name, platform, deps, ordinal = 0, filter = "", max_skipped = None, args = [], **kwargs):
    """A test that fails if a case fails, too many skip, or the device is missing.

    Args:
      name: The test's name.
      platform: A platform's name, or "gpu" for the first GPU of any platform. Only that skips
        when there is none.
      deps: The backend, and whatever else must be linked.
      ordinal: The device.
      filter: The cases to run, as in SuiteOptions::filter. Bazel's --test_filter replaces it.
      max_skipped: How many cases may skip, so that a lost capability is noticed. Any by default.
      args: More flags: --kernels=FOLDER, --timeout=30s, --in_process, --verbose.
      **kwargs: For cc_test, such as `env`, `data`, `size` and `tags`.
    """
    if max_skipped != None:
        args = ["--max_skipped={}".format(max_skipped)] + args
    se_cc_test(
        name = name,
        args = ["--platform=" + platform, "--ordinal={}".format(ordinal), "'--filter={}'".format(filter)] + args,
        deps = deps + [Label("//conformance:test_main")],
        **kwargs
    )
