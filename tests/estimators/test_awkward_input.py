"""Input that is odd but valid, for every estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

pytestmark = [
    pytest.mark.sweep,
    pytest.mark.filterwarnings("error", "ignore:.*too few samples differ"),
]


def with_scattered_gaps(view):
    return np.where(np.random.default_rng(0).random(view.shape) < 0.2, np.nan, view)


def with_column(view, value):
    return np.c_[view, np.full(len(view), value)]


AWKWARD_VIEWS = {
    "one view": lambda a, b: [a],
    "a bare matrix": lambda a, b: a,
    "a list of rows": lambda a, b: a.tolist(),
    "constant columns": lambda a, b: [with_column(a, 0), with_column(b, 1e6 / 3)],
    "a constant view": lambda a, b: [a, np.ones_like(b)],
    "a sparse view of zeros": lambda a, b: [a, sparse.csr_array((len(a), 300))],
    "an empty column": lambda a, b: [with_column(a, np.nan), b],
    "a view of one column": lambda a, b: [a[:, :1], b],
    "the same view twice": lambda a, b: [a, a],
    "scattered missing cells": lambda a, b: [with_scattered_gaps(a), with_scattered_gaps(b)],
    "extreme units": lambda a, b: [a * 1e-30, b * 1e30],
    "extreme units in float32": lambda a, b: [np.float32(a * 1e-25), np.float32(b * 1e25)],
    "a large offset": lambda a, b: [a + 1e4, b - 1e4],
    "booleans and bytes": lambda a, b: [a > 0, (10 * b).astype(np.int8)],
    "a view that one sample has": lambda a, b: [a, np.r_[b[:1], b[1:] * np.nan]],
}


@pytest.mark.parametrize("case", AWKWARD_VIEWS)
def test_awkward_views(method, data, case):
    X, graph = AWKWARD_VIEWS[case](*data.complete), method.graph(data.adjacency)
    model = method.fit(X, data.adjacency)
    assert adjusted_rand_score(model.labels_, data.truth) > 0.8
    assert_array_equal(model.predict(X, **graph), model.labels_)
    filled = model.impute(X, **graph)
    assert all(np.isfinite(view).all() for view in filled)


def test_duplicate_rows_share_a_cluster(method, data):
    rows = np.tile(np.arange(20), 12)
    model = method.fit([view[rows] for view in data.complete], data.adjacency[rows][:, rows])
    assert_array_equal(model.labels_, model.labels_[rows])
    assert len(set(model.labels_)) == 3


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_identical_rows_are_one_cluster(method, n_clusters):
    model = method.fit(np.ones((12, 4)), np.ones((12, 12)), n_clusters)
    assert model.n_clusters_ == 1
    assert not model.labels_.any()
    assert np.isfinite(model.confidence_).all()


SIX = np.array([[0, 0.1], [0.2, 0], [0.1, 0.3], [5, 5.1], [5.2, 5], [5.1, 5.3]])
TRIANGLES = np.kron(np.eye(2), np.ones((3, 3)))


@pytest.mark.parametrize("n_clusters", [2, "auto"])
@pytest.mark.parametrize("X", [SIX, SIX[:, :1], [SIX, SIX[:, :1]]], ids=["two", "one", "both"])
def test_six_samples(method, X, n_clusters):
    model = method.fit(X, TRIANGLES, n_clusters)
    assert adjusted_rand_score(model.labels_, [0, 0, 0, 1, 1, 1]) == 1


@pytest.mark.parametrize(("n_samples", "n_clusters"), [(2, 2), (3, "auto"), (6, 1), (6, 6)])
def test_the_smallest_fits_can_be_examined(method, n_samples, n_clusters):
    X, adjacency = [SIX[:n_samples], SIX[:n_samples, :1]], TRIANGLES[:n_samples, :n_samples]
    model, graph = method.fit(X, adjacency, n_clusters), method.graph(adjacency)
    assert_array_equal(model.predict(X, **graph), model.labels_)
    assert 0 <= model.diagnose(X, **graph).stability <= 1
    assert list(model.imputation_error(X, **graph)) == model.view_names_


def test_a_whole_cluster_lacks_a_view(method, data):
    """So none of its samples has a neighbour with that view."""
    present = np.c_[np.ones(120, bool), data.truth != 1]
    model = method.fit(data.complete, data.adjacency, present=present)
    assert adjusted_rand_score(model.labels_, data.truth) > 0.8


def test_views_connected_only_by_a_chain(view_method, plant):
    data = plant(sizes=(90, 60, 50), widths=(12, 12, 12))
    turn = np.arange(200) % 2 == 0
    model = view_method.make().fit(data.complete, present=np.c_[turn, turn | True, ~turn])
    only_first = model.predict({"view_0": data.complete[0]})
    assert adjusted_rand_score(only_first, data.truth) > 0.9


@pytest.mark.parametrize(
    "keep",
    [
        pytest.param(lambda i, j: (i % 3 > 0) & (j % 3 > 0), id="isolated nodes"),
        pytest.param(lambda i, j: i // 8 == j // 8, id="many components"),
        pytest.param(lambda i, j: i < 0, id="no edges"),
        pytest.param(lambda i, j: np.exp((i * j) % 7 - 3.0), id="weights"),
    ],
)
def test_awkward_graphs(graph_method, data, keep):
    edges = data.adjacency.tocoo()
    edges.data *= keep(edges.row, edges.col)  # This leaves stored zeros.
    model = graph_method.fit(data.views, edges)
    assert adjusted_rand_score(model.labels_, data.truth) > 0.8


def test_nodes_without_features_follow_their_neighbours(graph_method, data):
    has = np.arange(120) % 2 == 0
    model = graph_method.fit(data.complete[0], data.adjacency, present=has)
    assert np.mean(model.labels_[~has] == data.truth[~has]) > 0.9


def test_a_node_with_neither_features_nor_edges(graph_method, data):
    features, adjacency = np.r_[data.complete[0], [[np.nan] * 12]], data.adjacency.copy()
    adjacency.resize((121, 121))
    model = graph_method.fit(features, adjacency)
    assert np.mean(model.labels_[:-1] == data.truth) > 0.95
    assert np.isfinite(model.embedding_).all()
    assert np.isfinite(model.impute(features, adjacency=adjacency)).all()


def test_views_connected_only_by_edges(graph_method, data):
    half = np.arange(120) < 60
    model = graph_method.fit(data.complete, data.adjacency, present=np.c_[half, ~half])
    assert adjusted_rand_score(model.labels_, data.truth) > 0.8


def test_no_features_at_all(graph_method, data):
    model = graph_method.fit(None, data.adjacency)
    assert adjusted_rand_score(model.labels_, data.truth) > 0.8
    assert_allclose(model.transform(None, adjacency=data.adjacency), model.embedding_, atol=1e-5)
    assert model.diagnose(None, adjacency=data.adjacency).stable
    assert model.impute(None, adjacency=data.adjacency) == {}
    assert model.imputation_error(None, adjacency=data.adjacency) == {}
