"""A test that starts ranks with MPICH's mpiexec, as `$MPIEXEC -n RANKS PROGRAM`."""

def under_mpiexec(name, rule = None, env = {}, **kwargs):
    """A test with MPICH installed.

    Args:
      name: The test's name.
      rule: The rule or macro that makes the test, sh_test by default.
      env: Its other variables.
      **kwargs: For `rule`.
    """
    (rule or native.sh_test)(
        name = name,
        env = env | {
            # This launcher and these transports stay on one machine, and listen on no port.
            "MPIEXEC": "$(MPICH)/bin/mpiexec.gforker",
            "MPIR_CVAR_CH4_NETMOD": "ucx",
            "STREAMEXEC_MPI_LIBRARY": "$(MPICH)/lib/libmpi.so.12",
            "UCX_TLS": "self,sm",
        },
        # MPICH isn't instrumented, and hooks the allocator.
        tags = ["no-asan", "no-tsan"],
        toolchains = ["//bazel/third_party:mpich"],
        **kwargs
    )
