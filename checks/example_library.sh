#!/usr/bin/env bash
# Installs a copy of the example library outside the checkout, and tests what was
# installed. Needs opwright and pytest on PATH, and leaves their environment as it was.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/../examples/transformer_ops" "$scratch/project"
cd "$scratch/project"

opwright generate --check
opwright check

# With --target, pip would not see that the environment has opwright already.
python -m pip install --quiet --disable-pip-version-check --no-deps \
    --target "$scratch/installed" .
mv tests "$scratch"
cd "$scratch"
rm -r project
export PYTHONPATH="$scratch/installed${PYTHONPATH:+:$PYTHONPATH}"
python -m pytest -q --basetemp=graphs tests

# `run` imports no library by itself, so it can find RMSNorm only by the entry point.
model=$(find graphs -name model.pb)
python -c "import numpy as np; np.save('x.npy', np.ones((1, 3, 4)))"
opwright run "$model" --feed x=x.npy --fetch y
