#!/usr/bin/env bash
# Usage: setup.sh EXTRAS...  Makes .venv if needed, and installs this checkout with those extras.
set -euo pipefail
cd "$(dirname "$0")/.."

suitable_python() {
    local candidates=(python3 python3.13 python3.12 python3.11) python
    [[ -z ${PYTHON:-} ]] || candidates=("$PYTHON")
    for python in "${candidates[@]}"; do
        if "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "nearkin needs Python 3.11, 3.12 or 3.13. Name one, as in PYTHON=python3.13." >&2
    return 1
}

if [[ ! -x .venv/bin/pip ]]; then
    python=$(suitable_python)
    "$python" -m venv .venv
fi

# An extra is installed again only when the requirements have changed.
requirements=$(cat pyproject.toml constraints.txt | cksum)
missing=
for extra in "$@"; do
    stamp=.venv/installed-$extra
    [[ -f $stamp && $(<"$stamp") == "$requirements" ]] || missing+=${missing:+,}$extra
done
if [[ $missing ]]; then
    echo "Installing nearkin[$missing] into .venv. The first time takes a few minutes." >&2
    .venv/bin/pip install --quiet -c constraints.txt -e ".[$missing]" >&2
    for extra in "$@"; do
        echo "$requirements" >".venv/installed-$extra"
    done
fi
