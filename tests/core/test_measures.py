"""Each measure of a clustering against its literal or its library counterpart."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import silhouette_score

from nearkin.core.cluster import measures
from nearkin.core.rows import unit_rows

LABELS = np.array([9] + [0, 2, 5] * 20)


@pytest.fixture
def points():
    return (np.random.default_rng(0).normal(size=(61, 4)) + LABELS[:, None]).astype(np.float32)


@pytest.fixture
def graph(points):
    return measures.kin_graph(unit_rows(points), np.arange(61), 5)


def clusters():
    return [set(np.flatnonzero(label == LABELS)) for label in np.unique(LABELS)]


def test_the_silhouette_equals_scikit_learns(points):
    expected = silhouette_score(points, LABELS, metric="sqeuclidean")
    assert measures.silhouette(points, LABELS) == pytest.approx(expected, rel=1e-4)


def test_modularity_equals_networkxs(graph):
    expected = nx.community.modularity(nx.Graph(graph), clusters())
    assert measures.modularity(graph, LABELS) == pytest.approx(expected)


def test_isolation_is_the_mean_share_of_uncut_edges(graph):
    network = nx.Graph(graph)
    cut_shares = [
        nx.cut_size(network, nodes, weight="weight") / nx.volume(network, nodes, "weight")
        for nodes in clusters()
    ]
    assert measures.isolation(graph, LABELS) == pytest.approx(1 - np.mean(cut_shares))


def test_resemblance_is_the_mean_cosine_of_joined_pairs():
    labelings = np.random.default_rng(0).integers(4, size=(3, 30))
    pairs = unit_rows(np.array([(x == x[:, None]).ravel() for x in labelings], float))
    assert_allclose(measures.resemblance(list(labelings)), (pairs @ pairs.T).mean(axis=1))


def test_combined_measures_have_no_units_and_a_constant_one_has_no_say():
    assert_allclose(measures.combined([1, 3], [500, 100], [0, 0.1], [7, 7]), [-0.25, 0.25])


def test_rows_that_were_not_chosen_have_no_kin(points):
    graph = measures.kin_graph(unit_rows(points), np.arange(20, 61), 5)
    assert graph[:20].nnz == 0
    assert graph[20:].sum(axis=1).min() >= 5
