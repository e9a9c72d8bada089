"""Measures one row of table.py, in a process of its own, and writes the figures as JSON."""

import contextlib
import fcntl
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import streamexec.torch
import torch
from models import MODELS, small_transformer
from torch._inductor.utils import clear_caches

Figures = dict[str, Any]
Step = Callable[[], object]


def wait_for_all() -> None:
    torch.cuda.synchronize()
    print(flush=True)
    sys.stdin.readline()


@contextlib.contextmanager
def alone(folder: Path) -> Iterator[None]:
    """Has the GPU to itself. Every row does so twice: to tune, and to be timed."""
    wait_for_all()
    with (folder.parent / "turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        yield
    wait_for_all()


def seconds(step: Step, times: int = 1) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(times):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / times


def in_turns(steps: Mapping[str, Step], rounds: int = 5, times: int = 50) -> Figures:
    taken: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            step()
            taken[name].append(seconds(step, times))
    return {name: statistics.median(each) for name, each in taken.items()}


def use_cache(folder: Path) -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder)
    os.environ["TRITON_CACHE_DIR"] = str(folder / "triton")
    os.environ["STREAMEXEC_CACHE_DIR"] = str(folder / "streamexec")


def reserved() -> int:
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return int(torch.cuda.memory_reserved())


def peak_of(step: Step) -> int:
    reserved()
    torch.cuda.reset_peak_memory_stats()
    seconds(step, 5)
    return int(torch.cuda.max_memory_reserved())


def first_call(name: str, folder: Path) -> float:
    """Inductor's own compile, with empty caches."""
    use_cache(folder)
    model = MODELS[name]()
    inputs, plain = model.inputs(), torch.compile(model.step, fullgraph=True)
    print(flush=True)  # Our compile starts now too.
    return seconds(lambda: plain(*inputs))


def inference(name: str, folder: Path) -> Figures:
    command = [sys.executable, __file__, name, str(folder / "plain"), "first call"]
    baseline = subprocess.Popen(command, stdout=subprocess.PIPE).stdout
    assert baseline
    use_cache(folder)  # The ways below share it, and so Inductor's choice for each kernel.
    model = MODELS[name]()
    inputs, weights = model.inputs(), reserved()
    ours = torch.compile(model.step, backend="streamexec", fullgraph=True)
    plain = torch.compile(model.step, fullgraph=True)
    trees = torch.compile(model.step, mode="reduce-overhead", fullgraph=True)

    def trees_step() -> None:
        torch.compiler.cudagraph_mark_step_begin()
        trees(*inputs)

    baseline.readline()
    figures: Figures = {"our calls": [seconds(lambda: ours(*inputs))]}
    figures["first call"] = float(baseline.read())
    with alone(folder):
        figures["our calls"].append(seconds(lambda: ours(*inputs)))
        figures["our peak"] = peak_of(lambda: ours(*inputs))
    clear_caches()  # Those in memory. With them, Inductor would choose again.
    plain(*inputs)
    clear_caches()
    torch._C._cuda_clearCublasWorkspaces()
    others = reserved() - weights
    seconds(trees_step, 4)
    figures["peak"] = peak_of(trees_step) - others

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        plain(*inputs)
    steps = {
        "ours": lambda: ours(*inputs),
        "reduce-overhead": trees_step,
        "graph": graph.replay,
    }
    differing = torch.zeros((), dtype=torch.int64, device="cuda")
    for _ in range(int(os.environ["STEPS"])):
        changed = model.inputs()
        differing += (ours(*changed).view(torch.uint8) != plain(*changed).view(torch.uint8)).any()
    figures["differing"] = int(differing)
    seconds(steps["ours"], 3)
    with alone(folder):
        return figures | in_turns(steps) | in_turns({"plain": lambda: plain(*inputs)}, 3, 5)


def training(dropout: float, folder: Path) -> Figures:
    use_cache(folder)
    words = torch.randint(1000, (8, 128), device="cuda")

    def trainer(**how: str) -> Callable[[], torch.Tensor]:
        torch.manual_seed(0)
        network = small_transformer(dropout)
        optimizer = torch.optim.AdamW(network.parameters(), capturable=True)
        cross_entropy = torch.nn.functional.cross_entropy
        loss_of = torch.compile(
            lambda x: cross_entropy(network(x).flatten(0, 1), x.flatten()), **how
        )
        update = torch.compile(optimizer.step, **how)

        def step() -> torch.Tensor:
            torch.compiler.cudagraph_mark_step_begin()
            optimizer.zero_grad()
            loss = loss_of(words)
            loss.backward()
            update()
            return loss.detach()

        return step

    ours = trainer(backend="streamexec")
    our_losses = [float(ours())]
    with alone(folder):
        our_losses += [float(ours()) for _ in range(99)]
    plain = trainer()
    error = max(abs(loss / float(plain()) - 1) for loss in our_losses[:20])
    trees = trainer(mode="reduce-overhead")
    seconds(trees, 5)
    with alone(folder):
        steps = {"ours": ours, "reduce-overhead": trees, "plain": plain}
        return {"loss error": error} | in_turns(steps, 60, 10)


def start_up(name: str, folder: Path) -> Figures:
    use_cache(folder)
    script = f"""
import torch, models
model = models.MODELS["{name}"]()
with torch.no_grad():
    torch.compile(model.step, fullgraph=True)(*model.inputs()).cpu()
"""
    commands = {
        "pytorch": [sys.executable, "-c", script],
        "ours": ["streamexec", "run", str(folder / "plan"), "--platform=cuda"],
    }

    def run(way: str) -> None:
        subprocess.run(
            commands[way], check=True, cwd=Path(__file__).parent, stdout=subprocess.DEVNULL
        )

    with subprocess.Popen(commands["pytorch"], cwd=Path(__file__).parent):  # Warms its caches.
        model = MODELS[name]()
        streamexec.torch.export(model.step, model.inputs(), folder / "plan")
    with alone(folder):
        run("ours")
    with alone(folder):
        return {"ours": seconds(lambda: run("ours")), "pytorch": seconds(lambda: run("pytorch"))}


def main() -> None:
    row, folder = sys.argv[1], Path(sys.argv[2])
    torch.manual_seed(0)
    # Inductor doesn't remember a block that it has rescaled, so the ways could get other kernels.
    torch._inductor.config.dynamic_scale_rblock = False
    if sys.argv[3:] == ["first call"]:
        with torch.no_grad():
            print(first_call(row, folder))
        return
    if row.startswith("training"):
        figures = training(0.1 if row.endswith("dropout") else 0.0, folder)
    elif row == "start_up":
        figures = start_up("llama_135m_generated", folder)
    else:
        with torch.no_grad():
            figures = inference(row, folder)
    figures["fallbacks"] = streamexec.torch.statistics().fallbacks
    print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
