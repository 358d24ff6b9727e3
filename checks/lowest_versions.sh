#!/usr/bin/env bash
# Runs the generator and the quick tests of ops and pages on our lowest declared versions.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export VIRTUAL_ENV="$work/venv" NUMBA_CACHE_DIR="$work/numba" OPWRIGHT_CACHE_DIR="$work"
uv venv --quiet --python "$(command -v python)" "$VIRTUAL_ENV"
uv pip install --quiet --resolution lowest-direct --only-binary :all: \
    --extra docs --extra images --requirements pyproject.toml
# Neither command changes what is installed already.
uv pip install --quiet pytest pytest-xdist hypothesis mpmath threadpoolctl
uv pip install --quiet --no-deps --editable .

export PATH="$VIRTUAL_ENV/bin:$PATH"
opwright generate --out "$work/generated"
pytest -q -n "${JOBS:-auto}" -m "not slow" tests/ops \
    tests/site/test_{formulas,prose_on_pages}.py "$@"
