#!/usr/bin/env bash
# Usage: versions.sh lowest|newest [PYTEST ARGUMENTS...]
# Runs the tests in a new environment with the lowest, or the newest, versions that pyproject.toml
# allows. PyTorch weighs gigabytes, so it follows constraints.txt unless TORCH names a version.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
lowest) resolution=lowest-direct ;;
newest) resolution=highest ;;
*)
    echo "Usage: scripts/versions.sh lowest|newest [PYTEST ARGUMENTS...]" >&2
    exit 2
    ;;
esac
venv=.venv-$1
shift

"${PYTHON:-python3}" -m venv --clear "$venv"
export PATH=$PWD/$venv/bin:$PATH
torch=$(grep ^torch constraints.txt)
[[ -z ${TORCH:-} ]] || torch=torch==$TORCH
pip install --quiet --no-compile uv "$torch"

# The package's own needs are resolved first, so that the test tools cannot raise them unseen.
uv pip compile --quiet pyproject.toml --extra all --resolution "$resolution" --python "$venv" \
    --no-deps --no-annotate --no-header --no-emit-package torch |
    tee "$venv/versions.txt"
uv pip install --quiet --python "$venv" -c "$venv/versions.txt" -e ".[all,test]"
OMP_NUM_THREADS=1 pytest "$@"
