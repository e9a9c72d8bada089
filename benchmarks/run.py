#!/usr/bin/env python3
"""Runs every benchmark of a bundle, and writes a table and a chart.

    ./dev bundle DIR && cd DIR && benchmarks/run.py OUT [AREA...]

OUT gets results.json, results.md and chart.svg. An AREA is a folder of benchmarks/, or `peers`
for the frameworks. The exit status is 1 if a benchmark failed, and 0 if it only missed a target.
"""

import argparse
import html
import json
import math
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
        text, met = f"≤ {result['at_most']:g}", result["ratio"] <= result["at_most"]
    elif "times_faster" in result:
        factor = result["times_faster"]
        text = f"≤ 1/{factor:g}" if factor > 1 else f"≤ {1 / factor:.3g}"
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
    lines = ["| Work | Ours | Beside | Theirs | Ratio | Target |", "|---|--:|---|--:|--:|---|"]
    for result in results:
        cells = [result["work"], "", "", "", "", f"skipped: {result.get('skipped')}"]
        if "ours" in result:
            cells[1], cells[5] = amount(result["ours"], result["unit"]), target(result)
        if "peer" in result:
            ratio = result["ratio"]
            cells[2:5] = (
                result["beside"],
                amount(result["peer"], result["unit"]),
                f"1/{rounded(1 / ratio)}" if 0 < ratio < 0.2 else f"{ratio:.2f}",
            )
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def ticks(speedups: list[float]) -> list[float]:
    """Round numbers that span the speed-ups and 1, few enough to be labelled."""
    low, high = min([0.5, *speedups]), max([2.0, *speedups])
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    steps = (1, 2, 5) if high / low <= 1000 else (1,)
    every = [step * 10.0**power for power in powers for step in steps]
    first = max(tick for tick in every if tick <= low)
    last = min(tick for tick in every if tick >= high)
    return [tick for tick in every if first <= tick <= last]


def chart(results: list[Result]) -> str:
    """A bar for each time that has a peer and a target, on a logarithmic axis of speed-up."""
    rows = [r for r in results if r.get("ratio") and r["unit"] == "s"]
    rows = [r for r in rows if "at_most" in r or "times_faster" in r]
    axis = ticks([1 / row["ratio"] for row in rows])
    start, width, top, pitch = 600, 330, 52, 22
    bottom = top + pitch * len(rows)

    def position(speedup: float) -> float:
        return start + width * math.log(speedup / axis[0], axis[-1] / axis[0])

    parity = position(1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="980" height="{bottom + 12}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{start}" y="18" font-weight="bold">Times faster than the peer</text>',
    ]
    for tick in axis:
        x = f"{position(tick):.1f}"
        colour = "#333" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x} {top - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x}" y="{top - 12}" text-anchor="middle">{tick:g}</text>')
    for index, row in enumerate(rows):
        y, speedup = top + pitch * index, 1 / row["ratio"]
        left, right = sorted((parity, position(speedup)))
        colour = "#2b7bba" if speedup >= 1 else "#d9822b"
        parts += [
            f'<text x="{start - 20}" y="{y + 13}" text-anchor="end">{html.escape(row["work"])}'
            f'<tspan fill="#777">, beside {html.escape(row["beside"])}</tspan></text>',
            f'<rect x="{left:.1f}" y="{y + 2}" width="{right - left:.1f}" height="14" '
            f'fill="{colour}"/>',
            f'<text x="{right + 5:.1f}" y="{y + 13}">{rounded(speedup)}</text>',
        ]
    return "\n".join([*parts, "</svg>"]) + "\n"


def commands() -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    for program in sorted(pathlib.Path("benchmarks").glob("*/*_benchmark")):
        found.setdefault(program.parent.name, []).append([str(program)])
    return found | {"peers": [[sys.executable, "benchmarks/peers.py"]]}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=pathlib.Path)
    parser.add_argument("areas", nargs="*")
    arguments = parser.parse_args()
    available = commands()
    if len(available) == 1:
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
    for name, contents in {
        "results.json": json.dumps(results, indent=1),
        "results.md": text,
        "chart.svg": chart(results.get("cuda") or [r for rows in results.values() for r in rows]),
    }.items():
        (arguments.out / name).write_text(contents, encoding="utf-8")
    print(text)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
