"""Runs a test on AMD's HIP runtime over a simulated device. docs/backends/rocm.md describes it.

    se_cc_test(name = "saxpy_test", srcs = [...], deps = ["//backends/rocm"],
               **on_simulated_amd(twins = [":saxpy.twins"]))
"""

_LIBRARY = "//tests/simulated_amd:libsimulated_amd.so"

def on_simulated_amd(twins = [], targets = ["gfx90a:sramecc+:xnack-"], data = [], env = {}, tags = []):
    """The `data`, `env` and `tags` of a test, and so of the programs that it starts.

    Args:
      twins: The NAME.twins of each se_portable_kernels whose code objects are launched. Kernels
        that are compiled from source at run time need none.
      targets: A target ID for each device.
      data: The test's other data.
      env: Its other variables.
      tags: Its other tags.
    """
    return {
        "data": data + twins + [_LIBRARY],
        "env": env | {
            "SIMULATED_AMD_TARGETS": ",".join(targets),
            "STREAMEXEC_HIP_LIBRARY": "$(rootpath {})".format(_LIBRARY),
            "STREAMEXEC_TWINS": " ".join(["$(rootpath {})".format(twin) for twin in twins]),
        },
        # HIP's runtime isn't instrumented, and its threads and exit handlers mislead both tools.
        "tags": tags + ["no-asan", "no-tsan"],
    }
