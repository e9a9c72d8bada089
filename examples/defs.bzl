"""Tests of the examples, each of which checks its own result."""

load("//tests/stand_in_cuda:defs.bzl", "on_stand_in_cuda")

def example_tests(name, program, twins, args = [], data = []):
    """Runs a program on each backend, as NAME_BACKEND_test.

    Args:
      name: The start of each test's name.
      program: A binary that heeds STREAMEXEC_PLATFORM.
      twins: The NAME.twins of its kernels.
      args: Its arguments.
      data: The files that they name.
    """
    settings = {
        "cuda": on_stand_in_cuda(twins = twins, data = data),
        "host": {"data": data, "env": {}},
    }
    for platform, setting in settings.items():
        native.sh_test(
            name = "{}_{}_test".format(name, platform),
            size = "small",
            srcs = [program],
            args = args,
            **(setting | {"env": setting["env"] | {"STREAMEXEC_PLATFORM": platform}})
        )
