#!/usr/bin/env bash
# Runs the tests with the lowest version of each dependency that setup.cfg allows.
# Run it with Python 3.11 after changing a dependency. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=${VENV:-$(mktemp -d)}
[ -n "${VENV:-}" ] || trap 'rm -rf "$venv"' EXIT
"${PYTHON:-python3}" -m venv "$venv"
# Each "name>=1.2" becomes "name==1.2", which pip reads as 1.2.0.
grep -oE '[A-Za-z0-9_-]+>=[0-9.]+' setup.cfg | sed 's/>=/==/' > "$venv/lowest.txt"
"$venv/bin/pip" install --quiet --constraint "$venv/lowest.txt" --editable ".[mpich,esm,md,test]"
"$venv/bin/pytest" "$@"
