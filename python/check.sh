#!/usr/bin/env bash
# Lints, type-checks and tests the Python code. It needs Python 3.11 or later with pip, and Cofferdam built.
set -euo pipefail
cd "$(dirname "$0")"
python=${PYTHON:-python3}
tools=$PWD/.tools
pins=$("$python" --version; cat requirements-*.txt)

if [[ $(cat "$tools/pins" 2>/dev/null) != "$pins" ]]; then
  rm -rf "$tools"
  install=("$python" -m pip install --quiet --no-compile --no-warn-conflicts --root-user-action ignore --only-binary :all:)
  "${install[@]}" --target "$tools/check" -r requirements-check.txt &
  # They are pure Python, though OpenRLHF's wheel is labelled for one platform.
  "${install[@]}" --target "$tools/trainers" -r requirements-trainers.txt \
    --no-deps --ignore-requires-python --python-version 3.12 --platform manylinux1_x86_64
  wait $!
  echo "$pins" >"$tools/pins"
fi

export PYTHONPATH=$tools/check
sources=(. ../scripts/circle.py)
"$tools/check/bin/ruff" check --config pyproject.toml "${sources[@]}"
"$tools/check/bin/ruff" format --config pyproject.toml --check "${sources[@]}"
# What runs beside a harness in a sandbox. It imports little, so no pathlib, and it keeps standard input open.
"$tools/check/bin/ruff" check --config pyproject.toml --ignore PTH,SIM115 ../appliance/search ../appliance/entries
# -S keeps out whatever else this Python has installed.
"$python" -S -m mypy --strict "${sources[@]}" &
status=0
PYTHONPATH=$PYTHONPATH:$tools/trainers "$python" -S -m pytest -q -m "not torch" "$@" || status=$?
wait $!
exit $status
