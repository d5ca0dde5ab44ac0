"""Large input is never made dense or copied, and PyTorch is optional."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from nearkin import GraphClustering, MultiViewClustering
from nearkin.evaluation import make_planted_graph
from nearkin.methods.consensus import voters
from nearkin.model import novelty
from nearkin.model import novelty as typical
from nearkin.model.imputation import reference as means
from nearkin.preprocessing import projection

pytestmark = pytest.mark.sweep


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_wide_sparse_input_is_never_made_dense(method, monkeypatch):
    monkeypatch.setattr(voters, "VOTING_ROWS", 200)
    n_rows, n_columns = 2000, 20_000
    rng = np.random.default_rng(0)
    _, adjacency, truth = make_planted_graph(n_rows, 3, n_features=1, random_state=0)
    topical = 100 * truth[:, None] + rng.integers(100, size=(n_rows, 10))
    columns = np.c_[topical, rng.integers(n_columns, size=(n_rows, 10))].ravel()
    cells = (np.ones(len(columns)), (np.arange(n_rows).repeat(20), columns))
    X, model = sparse.csr_array(cells, shape=(n_rows, n_columns)), method.make()
    assert method.fitted  # So that imports do not count.
    assert peak_bytes(lambda: model.fit(X, **method.graph(adjacency))) < 4 * n_rows * n_columns
    assert adjusted_rand_score(model.labels_, truth) > 0.9


def test_a_memory_mapped_view_equals_one_in_memory(method, data, tmp_path):
    np.save(tmp_path / "view.npy", data.views[0])
    views = [np.load(tmp_path / "view.npy", mmap_mode="r"), data.views[1]]
    assert_array_equal(method.fit(views, data.adjacency).embedding_, method.fitted.embedding_)


@pytest.mark.slow
def test_a_memory_mapped_view_is_read_in_blocks(tmp_path, monkeypatch):
    # Sample it as if it were far larger.
    monkeypatch.setattr(projection, "FIT_CELLS", 0)
    monkeypatch.setattr(means, "KEPT_CELLS", 0)
    monkeypatch.setattr(novelty, "COMPARED_CELLS", 0)
    monkeypatch.setattr(typical, "LEARNED_CELLS", 0)
    monkeypatch.setattr(voters, "VOTING_ROWS", 200)
    _, adjacency, truth = make_planted_graph(32_000, 2, n_features=1, random_state=0)
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(2, 1500)) > 0)[truth] * np.int8(3)
    np.save(tmp_path / "view.npy", X + rng.integers(-5, 5, X.shape, np.int8))
    mapped, model = np.load(tmp_path / "view.npy", mmap_mode="r"), GraphClustering(2, graph_trust=0)
    assert peak_bytes(lambda: model.fit(mapped, adjacency=adjacency)) < 4 * X.size
    assert adjusted_rand_score(model.labels_, truth) > 0.95


def test_samples_beyond_the_voting_ones_are_placed(data, monkeypatch):
    monkeypatch.setattr("nearkin.estimators.fitting.TRAINING_ROWS", 50)
    model = MultiViewClustering(3, random_state=0).fit(data.views)
    assert 50 <= model.choices_["settings"]["voting_samples"] < 60
    assert np.mean(model.labels_ == data.truth) > 0.95


WITHOUT_TORCH = """
import sys

class NoTorch:
    def find_spec(self, name, path, target):
        if name == "torch":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, NoTorch())
import numpy as np, nearkin

X = np.repeat(np.eye(2), [7, 5], axis=0)
print(nearkin.MultiViewClustering(2).fit_predict(X).sum())
print(nearkin.GraphClustering(2).fit_predict(X, adjacency=X @ X.T).sum())
try:
    nearkin.ACTIVE(2).fit(X)
except ImportError as error:
    print(error)
"""


@pytest.mark.slow
def test_the_default_method_needs_no_pytorch():
    lines = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH], text=True).splitlines()
    assert lines[:2] == ["5", "5"]
    assert "pip install torch" in lines[2]
