#!/usr/bin/env bash
# Usage: versions.sh lowest|newest [PYTEST ARGUMENTS...]
# Runs the tests in a new environment with the lowest, or the newest, versions that pyproject.toml
# allows. For newest, name a recent Python, as in PYTHON=python3.13: older ones get older libraries.
# PyTorch weighs gigabytes, so it follows constraints.txt unless TORCH names a version.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! ${1:-} =~ ^(lowest|newest)$ ]]; then
    echo "Usage: scripts/versions.sh lowest|newest [PYTEST ARGUMENTS...]" >&2
    exit 2
fi
bound=$1 venv=.venv-$1
shift

"${PYTHON:-python3}" -m venv --clear "$venv"
export PATH=$PWD/$venv/bin:$PATH
torch=$(grep ^torch constraints.txt)
[[ -z ${TORCH:-} ]] || torch=torch==$TORCH
pip install --quiet --no-compile uv "$torch"

touch "$venv/pins.txt"
if [[ $bound == lowest ]]; then
    # Each bound is pinned, so that one that cannot be installed is an error and not passed over.
    uv pip compile --quiet pyproject.toml --extra all --resolution lowest-direct --python "$venv" \
        --no-deps --no-annotate --no-header --no-emit-package torch | tee "$venv/pins.txt"
fi
uv pip install --quiet --python "$venv" -c "$venv/pins.txt" -e ".[all,test]"
OMP_NUM_THREADS=1 pytest --all "$@"
