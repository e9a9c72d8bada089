"""Lets a test start ranks under MPICH's mpiexec.

    se_cc_test(name = "solver_test", srcs = [...], **under_mpiexec())

The test runs `$MPIEXEC -n RANKS PROGRAM`.
"""

def under_mpiexec(env = {}):
    """The `env`, `toolchains` and `tags` of such a test.

    Args:
      env: The test's other variables.
    """
    return {
        "env": env | {
            # This launcher and these transports stay on one machine, and listen on no port.
            "MPIEXEC": "$(MPICH)/bin/mpiexec.gforker",
            "MPIR_CVAR_CH4_NETMOD": "ucx",
            "STREAMEXEC_MPI_LIBRARY": "$(MPICH)/lib/libmpi.so.12",
            "UCX_TLS": "self,sm",
        },
        # MPICH isn't instrumented, and hooks the allocator.
        "tags": ["no-asan", "no-tsan"],
        "toolchains": ["//bazel/third_party:mpich"],
    }
