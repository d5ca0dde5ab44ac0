import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose


def test_an_absent_view_has_no_share(method, data):
    model = method.fitted
    assert_allclose(model.view_shares_.sum(axis=1), 1, 1e-5)
    assert not model.view_shares_[~data.present].any()
    assert_allclose(
        model.cluster_view_shares_[1], model.view_shares_[model.labels_ == 1].mean(0), 1e-4
    )


def test_the_features_behind_an_axis_are_named(view_method, data):
    model = view_method.fitted
    axis, view, feature, correlation = model.axis_features_.iloc[0]
    at = model.view_names_.index(view)
    pairs = np.c_[model.embedding_[:, axis], data.views[at][:, int(feature)]][data.present[:, at]]
    assert correlation == pytest.approx(np.corrcoef(pairs.T)[0, 1], abs=1e-4)


def test_modularity_and_conductance_are_those_of_networkx(graph_method, data):
    model, graph = graph_method.fitted, nx.from_scipy_sparse_array(data.adjacency)
    members = [set(np.flatnonzero(model.labels_ == cluster)) for cluster in range(3)]
    assert model.modularity_ == pytest.approx(nx.community.modularity(graph, members))
    assert_allclose(model.conductance_, [nx.conductance(graph, nodes) for nodes in members])
