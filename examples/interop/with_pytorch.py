"""Runs an Executable on PyTorch's tensors and current stream, in a process that also uses JAX.

Usage: python3 with_pytorch.py [LIBRARY]

LIBRARY is libextension.so, by default the one beside this file.
"""

import ctypes
import os
import pathlib
import sys

# Otherwise JAX takes most of the device's memory when it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import torch
from torch.utils.dlpack import to_dlpack

COUNT = 1_000_003

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Layer:
    """Computes y = relu(y + 2 x) in place."""

    def __init__(self, path: pathlib.Path, count: int) -> None:
        self._library = ctypes.CDLL(str(path.absolute()))
        self._library.layer_create.restype = ctypes.c_void_p
        self._library.layer_run.argtypes = [ctypes.c_void_p] * 4
        self._library.layer_run.restype = ctypes.c_char_p
        self._layer = ctypes.c_void_p(self._library.layer_create(count))

    def __call__(self, x: torch.Tensor, y: torch.Tensor) -> None:
        capsules = [to_dlpack(x), to_dlpack(y)]
        error = self._library.layer_run(
            self._layer,
            torch.cuda.current_stream(y.device).cuda_stream,
            *(capsule_pointer(capsule, b"dltensor") for capsule in capsules),
        )
        if error:
            raise RuntimeError(error.decode())

    def close(self) -> None:
        self._library.layer_destroy(self._layer)


def check(what: str, holds: bool) -> None:
    print(f"{'ok' if holds else 'WRONG'}: {what}")
    if not holds:
        sys.exit(1)


def check_frameworks(when: str) -> None:
    product = jax.jit(lambda a: a @ a)(jnp.ones((64, 64)))
    on_gpu = all(device.platform == "gpu" for device in product.devices())
    check(f"JAX on the GPU, {when}", on_gpu and float(product.sum()) == 64**3)
    ones = torch.ones(64, 64, device="cuda")
    check(f"PyTorch, {when}", float((ones @ ones).sum()) == 64**3)


def random_tensor() -> torch.Tensor:
    return torch.randn(COUNT, device="cuda")


def check_in_stream_order(what: str, layer: Layer) -> None:
    x, y = random_tensor(), random_tensor()
    expected = torch.relu(y + 2 * (x + 1)) * 3
    # A run on any other stream would get ahead of the addition.
    torch.cuda._sleep(200_000_000)
    x += 1
    layer(x, y)
    y *= 3
    check(what, torch.equal(y, expected))


def main() -> None:
    default = pathlib.Path(__file__).with_name("libextension.so")
    check_frameworks("before")
    layer = Layer(pathlib.Path(sys.argv[1]) if sys.argv[1:] else default, COUNT)
    # The first run loads the kernels, which waits for the device.
    layer(random_tensor(), random_tensor())
    check_in_stream_order("on the default stream", layer)
    with torch.cuda.stream(torch.cuda.Stream()):
        check_in_stream_order("on another stream", layer)

    x, y = random_tensor(), random_tensor()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        layer(x, y)
        y *= 3

    def check_replay(what: str) -> None:
        expected = torch.relu(y + 2 * (x + 1)) * 3
        graph.replay()
        check(what, torch.equal(y, expected))

    check_replay("in PyTorch's graph")
    layer.close()
    check_replay("in that graph, after the Executable is destroyed")
    check_frameworks("after")


if __name__ == "__main__":
    main()
