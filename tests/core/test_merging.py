import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.core.rows import unit_rows
from nearkin.methods.auto import merging


@pytest.mark.parametrize(("n_clusters", "groups"), [(3, [0, 1, 2, 2]), (2, [0, 1, 1, 1])])
def test_pieces_merge_by_their_edges_for_their_volumes(n_clusters, groups):
    # The volumes are 104, 26, 5 and 3. So 1/15 (2 and 3) comes first, then 2/208 (1 and those),
    # although the most edges lie between 0 and 1.
    edges = [[100, 4, 0, 0], [4, 20, 2, 0], [0, 2, 2, 1], [0, 0, 1, 2]]
    assert_array_equal(merging.merge(sparse.csr_array(edges), np.arange(4), n_clusters), groups)


def test_of_pieces_that_do_not_touch_the_smallest_merge():
    graph = sparse.csr_array(np.diag([2.0, 50, 3]))
    assert_array_equal(merging.merge(graph, np.array([4, 7, 9]), 2), [0, 1, 0])


def test_rows_outside_the_sample_get_their_cluster_too(monkeypatch):
    monkeypatch.setattr(merging, "MERGED_ROWS", 100)
    rng, truth = np.random.default_rng(0), np.arange(600) % 3
    points = unit_rows(np.eye(5)[truth] + rng.normal(0, 0.1, (600, 5))).astype(np.float32)
    labels = merging.find_clusters(points, points, 3, rng)
    assert_array_equal(np.argsort(labels[:3])[labels], truth)
