#!/usr/bin/env bash
# Usage: gpu.sh  On a machine with a CUDA card: the tests that need one, the presets' times on each
# device, and one full run of each paper preset. It resumes, and leaves its tables in gpu-results/
# and in benchmarks/results/presets_speed.md.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/setup.sh all test
export PATH=$PWD/.venv/bin:$PATH
if ! python -c 'import sys, torch; sys.exit(not torch.cuda.is_available())'; then
    echo "PyTorch finds no CUDA card. If there is one, install a CUDA build into .venv." >&2
    exit 1
fi

pytest --all tests/methods -k cuda
if [[ ${NEARKIN_DATA:-} ]]; then
    python -m benchmarks.presets --only speed
else
    echo "The presets' times need the data sets. Set NEARKIN_DATA, as docs/benchmarks.md says." >&2
fi
nearkin reproduce ccgc cora --preset paper --seeds 1 --device cuda -o gpu-results/ccgc
nearkin reproduce active bdgp --preset paper --seeds 1 --device cuda -o gpu-results/active
