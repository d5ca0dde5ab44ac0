"""A small run loads none of the libraries that take longer to import than it takes to fit."""

import subprocess
import sys

from sklearn.datasets import load_wine

RUN = """
import sys
from nearkin.cli import main

for command in ("views wine.csv -o out", "predict out/model.nearkin wine.csv -o new"):
    sys.argv[1:] = [*command.split(), "--quiet", "--label-column", "target"]
    try:
        main()
    except SystemExit as end:
        assert not end.code
slow = {"faiss", "pooch", "scipy.stats.distributions", "sklearn.metrics", "sklearn.preprocessing"}
assert not slow & set(sys.modules), slow & set(sys.modules)

# What was put off still works, by each way of asking for it.
import scipy.stats as held
from scipy.stats.contingency import crosstab
from sklearn.utils.fixes import scipy
assert held.rankdata is scipy.stats.rankdata is sys.modules["scipy.stats"].rankdata
"""


def test_a_small_run_imports_no_slow_library(tmp_path):
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    subprocess.run([sys.executable, "-c", RUN], cwd=tmp_path, check=True)
