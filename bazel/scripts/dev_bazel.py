"""Runs the repository's Bazel."""

import pathlib
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]


def bazel(*arguments: str) -> str:
    """Returns Bazel's standard output, or exits with its status if it fails."""
    result = subprocess.run(
        [str(ROOT / "dev"), "bazel", *arguments], stdout=subprocess.PIPE, text=True, check=False
    )
    if result.returncode != 0:
        sys.exit(result.returncode)
    return result.stdout
