#!/usr/bin/env bash
# The solver on 1, 2 and 4 ranks. Each rank fails unless it gets the solution of one process alone.
set -euo pipefail

for ranks in 1 2 4; do
  output=$("$MPIEXEC" -n "$ranks" "$1" host)
  echo "$output"
  [[ $output == *"$ranks ranks: at most"* ]]
done
