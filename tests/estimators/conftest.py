"""Each test that takes `method` runs for all four estimators, on small and easy data."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pytest
from scipy import sparse

import nearkin

FEW_EPOCHS = {
    "ACTIVE": {"stage_one_epochs": 2, "stage_two_epochs": 1, "fine_tune_epochs": 1},
    "CCGC": {"warmup_epochs": 3, "guided_epochs": 5, "n_restarts": 1},
}
VIEW_METHODS = ["MultiViewClustering", "ACTIVE"]
GRAPH_METHODS = ["GraphClustering", "CCGC"]


@dataclass(frozen=True)
class Planted:
    """Clusters of unequal size, which each view and the graph show clearly."""

    complete: list
    adjacency: sparse.csr_array
    truth: np.ndarray

    @classmethod
    def make(cls, sizes=(54, 40, 26), widths=(12, 20), seed=0):
        rng = np.random.default_rng(seed)
        truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        views = [
            rng.normal(0, 2, (len(sizes), width))[truth] + rng.normal(size=(len(truth), width))
            for width in widths
        ]
        chance = np.where(truth == truth[:, None], 8 / np.bincount(truth)[truth], 0.4 / len(truth))
        edges = np.triu(rng.random(chance.shape) < chance, 1)
        return cls(views, sparse.csr_array((edges | edges.T).astype(float)), truth)

    @property
    def present(self):
        """Each view lacks a different fifth of the samples."""
        return np.arange(len(self.truth))[:, None] % 5 != np.arange(len(self.complete))

    @property
    def views(self):
        pairs = zip(self.complete, self.present.T, strict=True)
        return [np.where(has[:, None], view, np.nan) for view, has in pairs]


@dataclass(frozen=True)
class Method:
    name: str

    @property
    def takes_graph(self):
        return self.name in GRAPH_METHODS

    def make(self, n_clusters=3, **parameters):
        parameters = {"random_state": 0, **FEW_EPOCHS.get(self.name, {}), **parameters}
        return getattr(nearkin, self.name)(n_clusters, **parameters)

    def graph(self, adjacency):
        """The keyword that passes a graph, if this estimator takes one."""
        return {"adjacency": adjacency} if self.takes_graph else {}

    def fit(self, X, adjacency, n_clusters=3, **arguments):
        return self.make(n_clusters).fit(X, **self.graph(adjacency), **arguments)

    @cached_property
    def fitted(self):
        """Fitted once to the `data` fixture, so no test may change it."""
        data = Planted.make()
        return self.fit(data.views, data.adjacency)


@cache
def _method(name):
    if name in FEW_EPOCHS:
        pytest.importorskip("torch")
    return Method(name)


@pytest.fixture(params=VIEW_METHODS + GRAPH_METHODS)
def method(request):
    return _method(request.param)


@pytest.fixture(params=VIEW_METHODS)
def view_method(request):
    return _method(request.param)


@pytest.fixture(params=GRAPH_METHODS)
def graph_method(request):
    return _method(request.param)


@pytest.fixture(params=["MultiViewClustering", "GraphClustering"])
def default_method(request):
    return _method(request.param)


@pytest.fixture
def data():
    return Planted.make()


@pytest.fixture
def plant():
    return Planted.make
