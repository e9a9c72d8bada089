#!/usr/bin/env python3
"""Runs every benchmark of a bundle, and writes their tables.

    ./dev bundle DIR && cd DIR && benchmarks/run.py OUT [AREA...]

OUT gets results.json and results.md. An AREA is a folder of benchmarks/. The exit status is 1 if a
benchmark failed, and 0 if it only missed a target.
"""

import argparse
import json
import pathlib
import subprocess
import sys
from typing import Any

Result = dict[str, Any]

SCALES = {
    "s": [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "bytes")],
}


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value: float, unit: str) -> str:
    scales = SCALES.get(unit, [(1.0, "")])
    scale, name = next((pair for pair in scales if value >= pair[0]), scales[-1])
    return f"{rounded(value / scale)} {name}".strip()


def target(result: Result) -> str:
    if "at_most" in result:
        text, met = f"≥ {rounded(1 / result['at_most'])}", result["ratio"] <= result["at_most"]
    elif "times_faster" in result:
        factor = result["times_faster"]
        text = f"≥ {rounded(factor)}"
        met = result["ratio"] * factor <= 1
    elif "limit" in result:
        text, met = (
            f"≤ {amount(result['limit'], result['unit'])}",
            result["ours"] <= result["limit"],
        )
    else:
        return ""
    return text if met else f"{text}: **missed**"


def table(results: list[Result]) -> str:
    lines = ["| Work | Ours | Beside | Theirs | Speed-up | Target |", "|---|--:|---|--:|--:|---|"]
    for result in results:
        cells = [result["work"], "", "", "", "", f"skipped: {result.get('skipped')}"]
        if "ours" in result:
            cells[1], cells[5] = amount(result["ours"], result["unit"]), target(result)
        if "baseline" in result:
            ratio = result["ratio"]
            cells[2:5] = (
                result["beside"],
                amount(result["baseline"], result["unit"]),
                rounded(1 / ratio) if ratio > 0 else "",
            )
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def commands() -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    for program in sorted(pathlib.Path("benchmarks").glob("*/*_benchmark")):
        found.setdefault(program.parent.name, []).append([str(program)])
    return found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=pathlib.Path)
    parser.add_argument("areas", nargs="*")
    arguments = parser.parse_args()
    available = commands()
    if not available:
        parser.error("there is no benchmark here; start in the folder that ./dev bundle wrote")
    for area in set(arguments.areas) - set(available):
        parser.error(f"there is no area '{area}'; there are {', '.join(available)}")

    results: dict[str, list[Result]] = {}
    failed = False
    for area in arguments.areas or available:
        results[area] = []
        for command in available[area]:
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            lines = [line for line in done.stdout.splitlines() if line.startswith("{")]
            results[area] += map(json.loads, lines)
            if done.returncode != 0:
                print(f"{command[-1]} failed with status {done.returncode}", file=sys.stderr)
                failed = True
    text = "\n".join(f"## {area}\n\n{table(rows)}" for area, rows in results.items())
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "results.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
    (arguments.out / "results.md").write_text(text, encoding="utf-8")
    print(text)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
