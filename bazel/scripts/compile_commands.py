"""Writes compile_commands.json, for clangd and other editors' tools."""

import json
import pathlib

from dev_bazel import ROOT, bazel


def main() -> None:
    # The commands name generated headers and include links, which this makes.
    bazel("build", "--output_groups=compilation_prerequisites_INTERNAL_", "//...")
    graph = json.loads(
        bazel(
            "aquery",
            "--//bazel:unity=false",
            "--output=jsonproto",
            "--include_artifacts=false",
            'mnemonic("CppCompile", //...)',
        )
    )
    external = ROOT / "external"
    external.unlink(missing_ok=True)
    external.symlink_to(pathlib.Path(bazel("info", "output_base").strip()) / "external")
    entries = []
    for action in graph["actions"]:
        arguments = [a for a in action["arguments"] if a != "-fno-canonical-system-headers"]
        source = arguments[arguments.index("-c") + 1]
        entries.append({"directory": str(ROOT), "file": source, "arguments": arguments})
    (ROOT / "compile_commands.json").write_text(json.dumps(entries, indent=1))
    print(f"Wrote {len(entries)} commands to compile_commands.json")


if __name__ == "__main__":
    main()
