#!/usr/bin/env bash
# Installs Skerry into .venv with its own MPI, then runs the demo on two ranks.
# Needs only Python 3.11 or later; set PYTHON to pick one. --no-demo stops after the install.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-python3}
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Skerry needs Python 3.11 or later")'
[ -x .venv/bin/pip ] || "$python" -m venv .venv
.venv/bin/pip install --quiet --editable ".[mpich,esm,md,test]"

[ "${1:-}" = --no-demo ] || .venv/bin/skerry demo --out demo-run -n 2
