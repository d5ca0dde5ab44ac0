"""`by="roles"`: nodes with a like place in the structure share a cluster, however far apart."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.evaluation import accuracy, make_planted_graph
from nearkin.ingest.convert import as_dataset
from nearkin.model import roles

HUB, LEAF, MEMBER, LINK = range(4)


def towns(seed, n_towns=12):
    """Hubs in a ring, each with leaves and a path to a clique. Gives each node's role and town."""
    rng = np.random.default_rng(seed)
    graph = nx.Graph()

    def add(count, role, town):
        nodes = range(len(graph), len(graph) + count)
        graph.add_nodes_from(nodes, role=role, town=town)
        return nodes

    hubs = [add(1, HUB, town)[0] for town in range(n_towns)]
    nx.add_cycle(graph, hubs)
    for town, hub in enumerate(hubs):
        nx.add_star(graph, [hub, *add(rng.integers(15, 25), LEAF, town)])
        clique = add(6, MEMBER, town)
        graph.add_edges_from(nx.complete_graph(clique).edges)
        nx.add_path(graph, [hub, *add(5, LINK, town), clique[0]])
    role, town = np.transpose([(node["role"], node["town"]) for node in graph.nodes.values()])
    return nx.to_scipy_sparse_array(graph), role, town


@pytest.fixture(params=["GraphClustering", "CCGC"])
def estimator(request):
    if request.param == "CCGC":
        pytest.importorskip("torch")
    return getattr(nearkin, request.param)


def test_roles_are_found_and_placed_in_another_graph(estimator, tmp_path):
    adjacency, role, _ = towns(0)
    model = estimator(4, by="roles", random_state=0).fit(None, adjacency=adjacency)
    assert accuracy(role, model.labels_) == 1
    communities = estimator(4, random_state=0).fit_predict(None, adjacency=adjacency)
    assert adjusted_rand_score(role, communities) < 0.5
    assert model.diagnose(None, adjacency=adjacency).stability > 0.9
    model.save(tmp_path / "roles.nearkin")
    other, other_role, _ = towns(1, 5)
    cluster_of = model.labels_[np.unique(role, return_index=True)[1]]
    predicted = nearkin.load(tmp_path / "roles.nearkin").predict(None, adjacency=7 * other)
    np.testing.assert_array_equal(predicted, cluster_of[other_role])


def test_features_that_follow_the_communities_count_but_do_not_cut_the_roles(estimator):
    adjacency, role, town = towns(0)
    features = np.eye(3)[town % 3] + np.random.default_rng(0).normal(0, 0.1, (len(role), 3))
    model = estimator("auto", by="roles", random_state=0).fit(features, adjacency=adjacency)
    assert accuracy(role, model.labels_) == 1
    assert not np.allclose(model.transform(features[::-1], adjacency=adjacency), model.embedding_)


def test_a_new_node_linked_as_a_fitted_one_has_its_role(estimator):
    adjacency, role, _ = towns(0)
    model = estimator(4, by="roles", random_state=0).fit(None, adjacency=3 * adjacency)
    for node in np.unique(role, return_index=True)[1]:
        assert model.predict(None, links=3 * adjacency[[node]]) == model.labels_[node]


def test_a_role_is_split_by_structure():
    adjacency, role, _ = towns(0)
    model = nearkin.GraphClustering(4, by="roles", random_state=0).fit(None, adjacency=adjacency)
    merged = model.merge({*model.labels_[np.isin(role, [LEAF, LINK])]})
    parted = merged.split(0, None, n_clusters=2, adjacency=adjacency)
    assert accuracy(role, parted.labels_) == 1
    np.testing.assert_array_equal(parted.predict(None, adjacency=adjacency), parted.labels_)


def test_a_lone_hub_is_a_role_and_a_ring_has_one():
    model = nearkin.GraphClustering(by="roles", random_state=0)
    assert model.fit(None, adjacency=nx.cycle_graph(30)).n_clusters_ == 1
    assert model.fit_predict(None, adjacency=nx.star_graph(20)).tolist() == [1] + [0] * 20


@pytest.mark.parametrize("cells", [100, 10**6])
def test_triangles_are_counted_exactly(cells, monkeypatch):
    monkeypatch.setattr(roles, "BLOCK_CELLS", cells)
    graph = nx.powerlaw_cluster_graph(200, 4, 0.5, seed=0)
    counted = roles.triangles(nx.to_scipy_sparse_array(graph))
    assert counted.tolist() == list(nx.triangles(graph).values())


@pytest.mark.parametrize("form", ["one-hot", "sparse", "logarithm"])
def test_degrees_as_features_are_named(estimator, form):
    _, adjacency, _ = make_planted_graph(200, 3, degree_skew=1, random_state=0)
    degrees = ((adjacency + adjacency.T) > 0).sum(axis=1)
    hot = np.eye(degrees.max() + 1)[degrees]
    forms = {
        "one-hot": hot,
        "sparse": sparse.csr_array(hot),
        "logarithm": np.log1p(degrees)[:, None],
    }
    with pytest.warns(UserWarning, match=r"only the nodes' degrees.*--roles"):
        estimator(3, random_state=0).fit(forms[form], adjacency=adjacency)
    shuffled = as_dataset(forms[form][::-1], adjacency=adjacency)
    assert not roles.are_degrees(shuffled)


def test_roles_refuse_a_trust_in_the_graph():
    with pytest.raises(ValueError, match="graph_trust"):
        nearkin.GraphClustering(by="roles", graph_trust=1).fit(None, adjacency=towns(0)[0])
