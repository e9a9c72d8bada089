"""Runs a test on the CUDA backend over the stand-in driver. docs/backends/cuda.md describes it.

    on_stand_in_cuda(se_cc_test, name = "saxpy_test", srcs = [...], deps = ["//backends/cuda"],
                     twins = [":saxpy.twins"])
"""

_LIBRARY = "//tests/stand_in_cuda:libcuda.so.1"
_NVRTC = "//tests/stand_in_cuda:libnvrtc_twins.so"

def on_stand_in_cuda(test, name, twins = [], devices = ["sm_90", "sm_90"], driver = "13000", nvrtc = False, data = [], env = {}, tags = [], **kwargs):
    """Declares a test that uses the stand-in, as do the programs that it starts.

    Args:
      test: A test rule or macro, such as se_cc_test or se_conformance_test.
      name: The test's name.
      twins: The NAME.twins of each se_portable_kernels whose kernels are launched.
      devices: Each device's compute capability. Equal ones are peers.
      driver: What cuDriverGetVersion gives, or "stub" for the toolkit's stub library.
      nvrtc: Whether source images compile. Otherwise NVRTC seems to be missing.
      data: The test's other data.
      env: Its other variables.
      tags: Its other tags.
      **kwargs: For `test`.
    """
    test(
        name = name,
        data = data + twins + [_LIBRARY] + ([_NVRTC] if nvrtc else []),
        env = {
            "STAND_IN_CUDA_DEVICES": ",".join(devices),
            "STAND_IN_CUDA_DRIVER": driver,
            "STREAMEXEC_CACHE_DIR": "off",
            "STREAMEXEC_CUDA_LIBRARY": "$(rootpath {})".format(_LIBRARY),
            "STREAMEXEC_NVRTC_LIBRARY": "$(rootpath {})".format(_NVRTC) if nvrtc else "/dev/null",
            "STREAMEXEC_TWINS": " ".join(["$(rootpath {})".format(twin) for twin in twins]),
        } | env,
        # NVRTC isn't instrumented.
        tags = tags + (["no-asan", "no-tsan"] if nvrtc else []),
        **kwargs
    )
