import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array, triu

from nearkin.analysis.partitions import node_table


def test_the_measures_are_those_of_a_literal_loop():
    graph = nx.karate_club_graph()
    labels = np.arange(34) % 3
    adjacency = csr_array(nx.to_scipy_sparse_array(graph))
    weights = np.array([np.bincount(labels, row) for row in adjacency.toarray()])
    within = weights[np.arange(34), labels]
    for given in adjacency, csr_array(triu(adjacency)) * 1e-9:
        table = node_table(given, labels)
        for node, row in table.iterrows():
            peers = within[labels == labels[node]]
            shares = weights[node] / weights[node].sum()
            expected = [
                graph.degree[node],
                (within[node] - peers.mean()) / peers.std(),
                1 - shares @ shares,
            ]
            assert list(row) == pytest.approx(expected, abs=1e-5)


def test_equal_members_lone_nodes_and_loops_score_zero():
    adjacency = np.zeros((8, 8), np.float32)
    adjacency[:7, :7] = 0.1
    table = node_table(csr_array(adjacency), np.array([0] * 7 + [1]))
    assert table["degree"].tolist() == [6] * 7 + [0]
    assert not table[["centrality", "bridging"]].to_numpy().any()


def test_papers_bridge_through_authors_who_have_no_cluster():
    # Papers 0 to 3, and the authors 4 to 6, of whom 6 writes in both fields.
    graph = nx.Graph([(0, 4), (1, 4), (2, 5), (3, 5), (1, 6), (2, 6)])
    adjacency = nx.to_scipy_sparse_array(graph, range(7))
    table = node_table(adjacency, np.array([0, 0, 1, 1, -1, -1, -1]))
    assert table["bridging"].tolist() == [0, 0.375, 0.375, 0, 0, 0, 0.5]
    assert table["centrality"][:4].tolist() == [-1, 1, 1, -1]
    assert table["centrality"][4:].isna().all()
