"""CuPy, Triton and JAX on the CUDA benchmark's work. Their figures include Python's dispatch.

Each is interleaved with ours, which runs in a process of its own. run.py starts this script.
"""

import importlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

ROUNDS = 3
Call = Callable[[], object]


def seconds_each(count: int, call: Call, wait: Call, timed_wait: bool) -> float:
    samples = []
    for _ in range(21):
        start = time.perf_counter()
        for _ in range(count):
            call()
        queued = time.perf_counter()
        wait()
        samples.append(((time.perf_counter() if timed_wait else queued) - start) / count)
    return statistics.median(samples)


def first_json(*command: str) -> Any:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.JSONDecoder().raw_decode(output)[0]


def our_launch() -> float:
    return float(first_json("benchmarks/cuda/cuda_benchmark", "launch")["ours"])


def our_plan(name: str) -> float:
    flags = ("--platform", "cuda", "--repeat", "400", "--json")
    result = first_json("./streamexec", "run", f"tests/plans/{name}/plan.json", *flags)
    return float(result["median_us"]) * 1e-6


def cupy_launch() -> Callable[[], float]:
    cupy = importlib.import_module("cupy")
    source = 'extern "C" __global__ void add(int* value, int step) { *value += step; }'
    add, args = cupy.RawKernel(source, "add"), (cupy.zeros(1, cupy.int32), cupy.int32(1))
    wait = cupy.cuda.Device().synchronize
    return lambda: seconds_each(200, lambda: add((1,), (1,), args), wait, False)


def triton_launch() -> Callable[[], float]:
    global tl  # Triton looks a kernel's names up among the globals.
    torch, triton, tl = map(importlib.import_module, ("torch", "triton", "triton.language"))

    def add(value, step):  # noqa: ANN001, ANN202  # Triton reads annotations as its own.
        tl.store(value, tl.load(value) + step)

    launch, value = triton.jit(add)[(1,)], torch.zeros(1, dtype=torch.int32, device="cuda")
    return lambda: seconds_each(200, lambda: launch(value, 2), torch.cuda.synchronize, False)


def jax_plan(name: str) -> Callable[[], float]:
    """The programs that XLA compiled into the plans."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax, numpy = map(importlib.import_module, ("jax", "numpy"))

    def diffuse(plate: Any, steps: int) -> Any:
        for _ in range(steps):
            near = [jax.numpy.roll(plate, shift, axis) for axis in (0, 1) for shift in (1, -1)]
            plate = jax.lax.optimization_barrier(plate + 0.2 * (sum(near[1:], near[0]) - 4 * plate))
        return plate

    def program(*plates: Any) -> Any:
        if len(plates) > 1:
            return sum(diffuse(plate, 32) for plate in plates)
        plate = diffuse(plates[0], 256)
        return plate - plate.mean()

    folder = f"tests/plans/{name}"
    files = sorted(
        file for file in os.listdir(folder) if file.startswith("input") and "npy" in file
    )
    inputs = [jax.device_put(numpy.load(f"{folder}/{f}"), jax.devices("gpu")[0]) for f in files]
    compiled, last = jax.jit(program), [None]

    def call() -> None:
        last[0] = compiled(*inputs)

    return lambda: seconds_each(20, call, lambda: jax.block_until_ready(last), True)


def compare(
    work: str, ours: Callable[[], float], beside: str, prepare: Callable[[], Callable[[], float]]
) -> None:
    result: dict[str, object] = {"work": work}
    try:
        peer = prepare()
        samples = [(peer(), ours()) for _ in range(ROUNDS)]
    except (ImportError, RuntimeError) as error:
        result["skipped"] = f"{beside}: {error}"
    else:
        theirs, own = map(statistics.median, zip(*samples))
        result |= {
            "ours": own,
            "unit": "s",
            "beside": beside,
            "peer": theirs,
            "ratio": own / theirs,
        }
    print(json.dumps(result), flush=True)


tl: Any = None

if __name__ == "__main__":
    compare("One launch", our_launch, "CuPy, from Python", cupy_launch)
    compare("One launch", our_launch, "Triton, from Python", triton_launch)
    compare("xla_heat", lambda: our_plan("xla_heat"), "XLA, from JAX", lambda: jax_plan("xla_heat"))
    compare(
        "xla_ensemble",
        lambda: our_plan("xla_ensemble"),
        "XLA, from JAX",
        lambda: jax_plan("xla_ensemble"),
    )
