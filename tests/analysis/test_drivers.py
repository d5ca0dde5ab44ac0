import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from nearkin.analysis.partitions import describe_network, leading_nodes, node_table
from nearkin.ingest.convert import as_dataset
from nearkin.model.drivers import axis_features, cluster_shares, view_shares

LABELS = np.arange(300) % 4


def test_a_cluster_is_credited_to_the_view_that_sets_it_apart():
    points = list(np.random.default_rng(0).normal(size=(3, 300, 20)))
    points[0][LABELS == 0, :5] += 4
    points[1][LABELS == 1, :5] += 4
    present = np.ones((300, 3), bool)
    present[:10, 0] = False
    shares = view_shares(points, present, np.ones(3), np.eye(4)[LABELS])
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert not shares[:10, 0].any()
    by_cluster = cluster_shares(shares, LABELS, 4)
    assert by_cluster[0, 0] > 0.8 and by_cluster[1, 1] > 0.8
    assert by_cluster[:, 2].max() < 0.1
    assert not view_shares(points, present, np.array([1, 0, 1]), np.eye(4)[LABELS])[:, 1].any()


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_axes_are_explained_by_pearsons_correlation(container):
    rng = np.random.default_rng(0)
    values = np.c_[rng.poisson(1, (300, 30)), np.full(300, 0.1)]
    embedding = values[:, [7, 3]] * [1, -1] + rng.normal(size=(300, 2)) / 2
    table = axis_features(as_dataset(container(values)).views, embedding)
    assert table.groupby("axis")["feature"].first().tolist() == ["7", "3"]
    for row in table.itertuples():
        expected = pd.Series(values[:, int(row.feature)]).corr(pd.Series(embedding[:, row.axis]))
        assert row.correlation == pytest.approx(expected, abs=1e-5)


def test_modularity_conductance_and_centres_agree_with_networkx():
    club = nx.karate_club_graph()
    labels = np.array([int(club.nodes[node]["club"] == "Officer") for node in club])
    sides = [set(np.flatnonzero(labels == side).tolist()) for side in (0, 1)]
    one_way = csr_array(np.triu(nx.to_numpy_array(club)) + 5 * np.eye(34))
    found = describe_network(one_way, labels, 2)
    assert found.modularity == pytest.approx(nx.community.modularity(club, sides))
    assert found.conductance == pytest.approx([nx.conductance(club, sides[0], weight="weight")] * 2)
    nodes = node_table(one_way, labels).assign(cluster=labels)
    assert sorted(leading_nodes(nodes, "centrality", 1).index) == [0, 33]
    assert describe_network(csr_array(np.eye(34)), labels, 2) is None
