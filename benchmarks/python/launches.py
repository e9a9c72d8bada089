"""Times how long Python takes to queue a launch, in turns with its baselines.

On the host the baseline is a ctypes call of an empty function. On CUDA the baselines are CuPy's and
Triton's launches of an empty kernel. All take two arrays, a float and an int.

    STREAMEXEC_PLATFORM=host python launches.py
"""

import ctypes
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable

import numpy as np
import streamexec as se

BATCH = 500  # Few enough that a GPU's queue never fills.
ROUNDS = 301
SOURCE = b"""#include "stream_executor/platform/portable_kernel.h"
SE_KERNEL(empty, SE_GLOBAL float* x, SE_GLOBAL float* y, float a, int n) {}"""

Ways = dict[str, Callable[[], object]]


def host_baselines(x: se.Array, y: se.Array) -> Ways:
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        command = ["cc", "-xc", "-O2", "-shared", "-fPIC", "-", "-o", library.name]
        subprocess.run(
            command, input=b"void empty(void* x, void* y, float a, int n) {}", check=True
        )
        empty = ctypes.CDLL(library.name).empty
    empty.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_float, ctypes.c_int]
    empty.restype = None
    first, second = x.address, y.address
    return {"ctypes": lambda: empty(first, second, 2.0, 1000)}


def cuda_baselines(kernel: se.Kernel) -> Ways:
    import cupy
    import torch
    import triton

    @triton.jit
    def empty(x, y, a, n):  # noqa: ANN001, ANN202 - Triton reads annotations as its own types.
        pass

    code = 'extern "C" __global__ void empty(float* x, float* y, float a, int n) {}'
    raw = cupy.RawKernel(code, "empty")
    arguments = (*(cupy.empty(1000, "float32") for _ in range(2)), np.float32(2), np.int32(1000))
    x, y = (torch.empty(1000, device="cuda") for _ in range(2))
    stream = kernel.module.device.stream(torch.cuda.current_stream())
    return {
        "CuPy": lambda: raw((1,), (128,), arguments),
        "Triton": lambda: empty[(1,)](x, y, 2.0, 1000),
        "streamexec on PyTorch's tensors": lambda: stream.launch(kernel, 1, 128, x, y, 2.0, 1000),
    }


def main() -> None:
    device = se.device()
    stream, kernel = device.stream(), device.load(source=SOURCE).kernel("empty")
    x, y = device.empty(1000, np.float32), device.empty(1000, np.float32)
    ways: Ways = {"streamexec": lambda: stream.launch(kernel, 1, 128, x, y, 2.0, 1000)}
    ways |= cuda_baselines(kernel) if device.platform == "cuda" else host_baselines(x, y)
    ways["an empty call"] = lambda: None
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            start = time.perf_counter()
            for _ in range(BATCH):
                way()
            times[name].append((time.perf_counter() - start) / BATCH * 1e9)
            device.synchronize()
    print(device)
    loop = statistics.median(times.pop("an empty call"))
    nanos = {name: statistics.median(each) - loop for name, each in times.items()}
    ours = {name: nanos.pop(name) for name in list(nanos) if name.startswith("streamexec")}
    for name, own in ours.items():
        for baseline, theirs in nanos.items():
            print(
                f"{name}: {own:.0f} ns, {own / theirs:.2f} times the {theirs:.0f} ns of {baseline}"
            )


if __name__ == "__main__":
    main()
