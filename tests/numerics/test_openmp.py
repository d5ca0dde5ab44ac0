"""On macOS, FAISS stays out of the user's process, and nothing else in it changes."""

import subprocess
import sys

import numpy as np
from numpy.testing import assert_array_equal

from nearkin.numerics.neighbors import EXACT_POINTS, nearest_others
from nearkin.numerics.rows import unit_rows

ON_MACOS = """
import os, sys
from unittest.mock import Mock

import joblib, numpy as np, pandas, sklearn, sknetwork, threadpoolctl

def state():
    return dict(os.environ), threadpoolctl.threadpool_info()

before = state()
torch = sys.modules["torch"] = Mock(Tensor=type("Tensor", (), {}))
platform = sys.platform
sys.platform = "darwin"
from nearkin import MultiViewClustering
from nearkin.data.errors import import_extra
from nearkin.numerics.neighbors import nearest_others
import_extra("torch", "ACTIVE")
sys.platform = platform

points = np.load("points.npy")
for name, own in {"few": points[:300], "many": points}.items():
    np.save(name, nearest_others(own, np.ones(len(own), bool), 5))
assert "faiss" not in sys.modules
assert not torch.mock_calls
assert state() == before
"""


def test_macos_finds_the_same_neighbours_without_loading_faiss(tmp_path):
    points = unit_rows(np.random.default_rng(0).standard_normal((EXACT_POINTS + 1, 64), np.float32))
    np.save(tmp_path / "points.npy", points)
    subprocess.run([sys.executable, "-c", ON_MACOS], cwd=tmp_path, check=True)
    for name, own in {"few": points[:300], "many": points}.items():
        expected = nearest_others(own, np.ones(len(own), bool), 5)
        assert_array_equal(np.load(tmp_path / f"{name}.npy"), expected)
