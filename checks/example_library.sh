#!/usr/bin/env bash
# Installs a copy of each example library outside the checkout, and tests what was
# installed. Needs opwright and pytest on PATH, and leaves their environment as it was.
set -euo pipefail

examples=$(cd "$(dirname "$0")/../examples" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONPATH="$scratch/installed${PYTHONPATH:+:$PYTHONPATH}"

for library in sequence_ops transformer_ops; do
    cp -R "$examples/$library" "$scratch/project"
    cd "$scratch/project"
    opwright generate --check
    opwright check

    # With --target, pip would not see that the environment has opwright already.
    python -m pip install --quiet --disable-pip-version-check --no-deps \
        --target "$scratch/installed" .
    mv tests "$scratch/tests_of_$library"
    cd "$scratch"
    rm -r project
    python -m pytest -q --basetemp="graphs_of_$library" "tests_of_$library"
done

# `run` imports no library by itself, so it can find RMSNorm only by the entry point.
model=$(find graphs_of_transformer_ops -name model.pb)
python -c "import numpy as np; np.save('x.npy', np.ones((1, 3, 4)))"
opwright run "$model" --feed x=x.npy --fetch y
