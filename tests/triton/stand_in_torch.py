"""What Triton and the manual's page need of PyTorch, which is large and needs a real GPU."""

import types

import numpy as np
import streamexec as se
import triton
from triton.backends.compiler import GPUTarget


class Tensor:
    def __init__(self, array: se.Array) -> None:
        self.dtype = array.dtype
        self.data_ptr = lambda: array.address
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def ones(count: int, device: str) -> Tensor:
    return Tensor(se.device(device).array(np.ones(count, np.float32)))


triton.runtime.driver.set_active(
    types.SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
)
