import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

from nearkin.numerics import graphs as graph
from nearkin.numerics.graphs import Walk


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def edges(rng):
    """Symmetric and binary, and node 0 has none."""
    upper = np.triu(rng.random((40, 40)) < 0.15, 1)
    upper[0] = False
    return (upper | upper.T).astype(np.float32)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("block_edges", [1, 50, 10**6])
def test_the_threaded_product_equals_scipys(edges, rng, monkeypatch, block_edges, threads):
    monkeypatch.setattr(graph, "BLOCK_EDGES", block_edges)
    matrix = sparse.csr_array(edges * rng.random(edges.shape, np.float32))[:33]
    values = np.asfortranarray(rng.standard_normal((40, 7), np.float32))
    with threadpool_limits(threads):
        assert_array_equal(graph.ThreadedProduct(matrix)(values), matrix @ values)


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
@pytest.mark.filterwarnings("error")
def test_undirected_adds_both_directions_and_drops_loops(dtype):
    directed = sparse.csr_array(np.array([[5, 1, 0], [2, 0, 0], [0, 4, 0]], dtype))
    result = graph.undirected(directed)
    assert_array_equal(result.toarray(), [[0, 3, 0], [3, 0, 4], [0, 4, 0]])
    assert result.nnz == 4
    assert_array_equal(graph.undirected(result).toarray(), result.toarray())


def test_the_mean_over_neighbours_skips_empty_slots():
    neighbors, values = np.array([[1, 2], [0, -1], [-1, -1]]), np.array([[1.0], [2], [6]])
    assert_array_equal(graph.neighbor_mean(neighbors, values), [[4], [1], [0]])


@pytest.mark.parametrize("balance", [0.5, 1])
def test_diffusion_equals_the_sum_of_matrix_powers(edges, rng, balance):
    looped, features = edges + np.eye(40), rng.standard_normal((40, 3), np.float32)
    degrees = looped.sum(axis=1)
    hop = np.diag(degrees ** (balance - 1)) @ looped @ np.diag(degrees**-balance)
    expected = sum(0.8**t * np.linalg.matrix_power(hop, t) for t in range(6)) @ features
    walk = Walk(sparse.csr_array(7 * edges), balance)
    assert_allclose(walk.diffuse(features, 0.8, 5), expected, atol=1e-5)


@pytest.mark.parametrize("balance", [0.5, 1])
def test_a_hop_with_links_equals_that_in_the_whole_graph(edges, rng, balance):
    edges, features = sparse.csr_array(edges), rng.standard_normal((40, 3), np.float32)
    whole, part = Walk(edges, balance), Walk(edges[30:, 30:], balance, links=edges[30:, :30])
    arrived = part.hop(features[30:], outside=whole.send(features)[:30])
    assert_allclose(arrived, whole.hop(features)[30:], atol=1e-6)
