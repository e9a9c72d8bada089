#!/usr/bin/env bash
# Tests the repository's scripts, with stand-ins for the programs that they call.
set -euo pipefail
work=$TEST_TMPDIR

expect() {
  [[ $2 == "$1" ]] || {
    echo "expected '$1', but got '$2'"
    exit 1
  }
}

stand_in() {
  mkdir -p "$(dirname "$1")"
  printf '#!/bin/sh\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

# Linting a file tidies its nearest package.
stand_in "$work/repo/bazel/setup/fetch" "echo '$work'"
stand_in "$work/repo/bazel/setup/bazel" 'echo "$*"'
for tool in clang-format buildifier; do stand_in "$work/bin/$tool" true; done
cp dev "$work/repo"
mkdir -p "$work/repo/a/cases"
touch "$work"/repo/a/{BUILD,cases/b.cc,cases/c.cc}
git init -q "$work/repo"
for path in a a/cases a/cases/b.cc; do
  expect "build --config=tidy //a:all" "$("$work/repo/dev" lint "$path")"
done

mirror_among() {
  stand_in "$work/bin/apt-get" "printf '%s\\n' $*"
  PATH=$work/bin:$PATH bazel/setup/debian_mirror || echo none
}
if [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
  expect file:/m/debian/ "$(mirror_among file:/m/debian-security/ file:/m/debian/)"
  expect mirror+file:/m/debian.list "$(mirror_among mirror+file:/m/debian{-security,}.list/)"
  expect none "$(mirror_among file:/m/ubuntu/)"
else
  echo "skipped debian_mirror: this machine has no Debian keyring"
fi

# A speed-up is their time over ours, and a missed target is marked.
PYTHONPATH=benchmarks python3 -B - <<'END'
import run
row = dict(work="a|b", ours=2e-6, beside="b", baseline=1e-6, unit="s", ratio=2, at_most=1.25)
assert r"| a\|b | 2 µs | b | 1 µs | 0.5 | ≥ 0.8: **missed** |" in run.table([row]), run.table([row])
END
