#!/usr/bin/env bash
# Usage: setup.sh EXTRAS...  Makes .venv if needed, and installs this checkout with those extras.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-python3}
if [[ ! -x .venv/bin/pip ]]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "nearkin needs Python 3.11 or newer. Name one, as in PYTHON=python3.12." >&2
        exit 1
    fi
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
