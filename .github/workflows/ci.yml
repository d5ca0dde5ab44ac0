name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 * * 1" # New releases of the dependencies come without a commit.

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/run --all

  # The newest anndata, mudata and pandas need a newer Python than the oldest that is supported.
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: scripts/versions.sh newest --numprocesses auto

  # What differs by system: writing the output folder, and FAISS beside PyTorch.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ".[torch]"
      - run: nearkin demo -o default
      - run: >
          python -c "import nearkin; from nearkin.evaluation import make_planted_views;
          nearkin.ACTIVE(3).fit(make_planted_views(6000, 3, random_state=0)[0])"
