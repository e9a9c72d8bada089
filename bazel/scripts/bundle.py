"""Copies programs and their data to a folder, for a machine that has no Bazel.

Usage: bundle.py DIR [TARGET...]

DIR mirrors the repository, so a program started in DIR finds its data as it does under Bazel.
"""

import json
import pathlib
import shutil
import subprocess
import sys

from dev_bazel import ROOT, bazel

COMMAND = "//tools:streamexec"
# For each target, a list of [file, path in the repository, whether it is the target's program].
LIST_FILES = """json.encode([
    [f.path, f.short_path, f == target.files_to_run.executable and not f.is_source]
    for f in depset(transitive = [target.files, target.default_runfiles.files]).to_list()
])""".replace("\n", " ")


def copy(source: pathlib.Path, destination: pathlib.Path, is_program: bool) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        for entry in source.iterdir():
            copy(entry, destination / entry.name, is_program=False)
        return
    destination.unlink(missing_ok=True)
    shutil.copyfile(source, destination)
    destination.chmod(source.stat().st_mode | 0o200)
    with source.open("rb") as file:
        if is_program and file.read(4) == b"\x7fELF":
            subprocess.run(["strip", "--", destination], check=True)


def main() -> None:
    folder = pathlib.Path(sys.argv[1])
    targets = sys.argv[2:]
    if not targets:
        targets = [COMMAND, *bazel("query", r'attr(tags, "[\[ ]bundle[,\]]", //...)').split()]
    bazel("build", "--show_result=0", *targets)
    listing = bazel(
        "cquery", "--output=starlark", f"--starlark:expr={LIST_FILES}", " + ".join(targets)
    )
    external = pathlib.Path(bazel("info", "output_base").strip())
    copied = set()
    for line in listing.splitlines():
        for path, short_path, is_program in json.loads(line):
            name = "streamexec" if short_path == "tools/streamexec" else short_path
            name = name.replace("../", "external/", 1)
            if name not in copied or is_program:
                base = external if path.startswith("external/") else ROOT
                copy(base / path, folder / name, is_program or name == "streamexec")
                copied.add(name)
    size = sum(f.stat().st_size for f in folder.rglob("*") if f.is_file())
    print(f"Bundled {len(copied)} files in {folder} ({size / 2**20:.1f} MiB)")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"bundle: {error}")
