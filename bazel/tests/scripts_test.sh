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

# Bars keep their lengths on the logarithmic axis, however far they reach.
PYTHONPATH=benchmarks python3 -B - <<'END'
import re, run
rows = [dict(work="w", beside="b", unit="s", ratio=r, at_most=1) for r in (0.1, 10, 0.001)]
widths = [float(w) for w in re.findall(r'<rect x=.*? width="(.*?)"', run.chart(rows))]
assert [round(w / widths[0], 1) for w in widths] == [1, 1, 3], widths
END
