"""Prints how the PyTorch backend compares with PyTorch's own ways, on a GPU.

Each row compiles in a process of its own, and all at once. Then they take turns to be timed.
It needs torchvision and transformers, and about 40 GB of the GPU's memory.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from chart import chart
from models import MODELS

ROWS = [*MODELS, "training", "training_dropout", "start_up"]


def measure(rows: list[str], steps: int, folder: Path) -> dict[str, Any]:
    environment = os.environ | {
        "STEPS": str(steps),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    script = Path(__file__).with_name("measure.py")
    children = {
        row: subprocess.Popen(
            [sys.executable, script, row, folder / row],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for row in rows
    }
    for _ in range(4):  # Each waits for the others before and after each of its two turns.
        waiting = [child for child in children.values() if child.stdout and child.stdout.readline()]
        for child in waiting:
            if child.stdin:
                child.stdin.write(b"\n")
    lines = {row: child.communicate()[0] for row, child in children.items()}
    return {row: json.loads(line) for row, line in lines.items() if line}


def show(figures: dict[str, Any]) -> None:
    def line(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|")

    ways = ("plain", "reduce-overhead", "graph", "ours")
    line("Model", *(f"{way}, µs" for way in ways), "Over reduce-overhead", "Over graph")
    models = {name: row for name, row in figures.items() if name in MODELS}
    for name, row in models.items():
        ratios = (f"{row[way] / row['ours']:.2f}" for way in ways[1:3])
        line(name, *(f"{row[way] * 1e6:,.0f}" for way in ways), *ratios)
    if models:
        means = [[row[way] / row["ours"] for row in models.values()] for way in ways[1:3]]
        line("Geometric mean", *[""] * 4, *(f"{statistics.geometric_mean(m):.2f}" for m in means))
    print()
    line("Model", "Steps that differ", "First call", "First two", "Peak MiB", "reduce-overhead's")
    for name, row in models.items():
        calls = [f"{row['first call'] / sum(row['our calls'][:n]):.2f}" for n in (1, 2)]
        line(name, row["differing"], *calls, row["our peak"] >> 20, row["peak"] >> 20)
    print()
    for name, row in figures.items():
        if name.startswith("training"):
            print(
                f"{name}:",
                ", ".join(f"{way} {row[way] * 1e6:,.0f} µs" for way in ways if way in row),
                f"(20 losses are within {row['loss error']:.0e} of plain Inductor's)",
            )
        elif name == "start_up":
            print(
                f"To the first result: {row['ours']:.2f} s, and {row['pytorch']:.1f} s in PyTorch."
            )
        if row["fallbacks"]:
            print(f"{name} was left to Inductor: {row['fallbacks']}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--steps", type=int, default=1000, help="how many to compare bit by bit")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    arguments = parser.parse_args()
    rows = arguments.rows or ROWS
    if unknown := set(rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    with tempfile.TemporaryDirectory(prefix="streamexec_models") as folder:
        figures = measure(rows, arguments.steps, Path(folder))
    show(figures)
    if arguments.chart and (models := {name: figures[name] for name in MODELS if name in figures}):
        arguments.chart.write_text(chart(models), encoding="utf-8")
    return int(len(figures) != len(rows))


if __name__ == "__main__":
    sys.exit(main())
