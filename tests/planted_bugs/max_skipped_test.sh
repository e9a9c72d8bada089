#!/usr/bin/env bash
# Takes the suite's test program. Without child processes, the case of a fault skips.
set -euo pipefail
unset XML_OUTPUT_FILE
run=("$1" --platform=host --in_process "--filter=fill.OfWords,fault.EndsALoopThatWouldNeverEnd")

"${run[@]}" | grep -x '1 passed, 0 failed, 1 skipped'
"${run[@]}" --max_skipped=1 | grep -x '1 passed, 0 failed, 1 skipped'
if output=$("${run[@]}" --max_skipped=0); then
  echo "a skip too many passed: $output"
  exit 1
fi
grep 'max_skipped is 0, but 1 skipped' <<<"$output"
