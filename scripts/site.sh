#!/usr/bin/env bash
# Sets nearkin up in .venv if needed, and builds the manual as a site in site/.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/setup.sh all docs
rm -rf site
exec .venv/bin/python -m scripts.build_site
