"""Prints `N passed, N failed, N skipped` for the test cases of one `bazel test`.

Usage: count_tests.py BUILD_EVENT_FILE BAZEL_EXIT_STATUS

A target that fails with no failed case (a crash, a time-out, a broken build) is one failure.
"""

import collections
import json
import pathlib
import sys
import urllib.parse
from typing import Any
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def count_result(result: dict[str, Any]) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            path = urllib.parse.unquote(urllib.parse.urlparse(output["uri"]).path)
            try:
                counts.update(outcome(c) for c in ElementTree.parse(path).iter("testcase"))
            except (OSError, ElementTree.ParseError) as error:
                print(f"can't read {path}: {error}", file=sys.stderr)
                counts["failed"] += 1
    if result.get("status") != "PASSED":
        counts["failed"] = max(counts["failed"], 1)
    return counts


def count(events: list[dict[str, Any]], bazel_failed: bool) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for event in events:
        if "testResult" in event:
            counts += count_result(event["testResult"])
        elif "targetCompleted" in event["id"] and not event.get("completed", {}).get("success"):
            skipped = event.get("aborted", {}).get("reason") == "SKIPPED"
            counts["skipped" if skipped else "failed"] += 1
    if bazel_failed:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> int:
    lines = pathlib.Path(sys.argv[1]).read_text().splitlines()
    counts = count([json.loads(line) for line in lines], bazel_failed=sys.argv[2] != "0")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
