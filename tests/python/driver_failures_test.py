"""What happens when a call of the driver fails. It needs the stand-in CUDA driver."""

import contextlib
import ctypes
import os
import weakref

import numpy as np

OUT_OF_MEMORY = 2
Hook = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)


def control(index, *types):
    """A virtual function of tests/stand_in_cuda/controls.h, by its place in the class."""
    controls = ctypes.CDLL(os.environ["STREAMEXEC_CUDA_LIBRARY"]).stand_in_cuda_controls
    controls.restype = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *types)(controls()[0][index])
    return lambda *arguments: function(controls(), *arguments)


@contextlib.contextmanager
def always_failing(name):
    fail = control(4, ctypes.c_char_p, ctypes.c_int, ctypes.c_int64)
    set_hook = control(6, Hook, ctypes.c_void_p)
    failed = []

    @Hook
    def hook(function, _):
        if function == name:
            failed.append(function)
            fail(name, OUT_OF_MEMORY, 0)

    set_hook(hook, None)
    yield
    set_hook(Hook(), None)
    assert failed


def test_a_borrowed_tensor_is_kept_while_nothing_can_tell_that_its_work_is_done(device, stream):
    memory = device.zeros(4, np.int32)
    for function in (b"cuEventCreate", b"cuEventRecord"):
        owner = np.zeros(1)
        alive, view = weakref.ref(owner), device.wrap(memory.address, 4, np.int32, owner)
        stream.fill(view, 1)
        with always_failing(function):
            del owner, view
            assert alive() is not None
        stream.synchronize()  # It ends by recording the event that failed before.
        stream.synchronize()
        assert alive() is None
