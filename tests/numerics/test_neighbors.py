import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.numerics import neighbors
from nearkin.numerics.rows import unit_rows


def blobs(n_points):
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 1.5, (20, 16))[np.arange(n_points) % 20]
    return unit_rows(centers + rng.normal(size=centers.shape)).astype(np.float32)


def nearest(queries, reference, k):
    return neighbors.NeighborIndex.fit(reference).search(queries, reference, k)


@pytest.mark.parametrize("by_faiss", [False, neighbors.FAISS_IS_SAFE])
def test_exact_neighbours_equal_those_by_sorting(by_faiss, monkeypatch):
    monkeypatch.setattr(neighbors, "FAISS_IS_SAFE", by_faiss)
    queries, reference = np.split(blobs(300), [50])
    expected = np.argsort(-queries @ reference.T, axis=1)[:, :5]
    assert_array_equal(nearest(queries, reference, 5), expected)


@pytest.mark.skipif(not neighbors.FAISS_IS_SAFE, reason="FAISS is not loaded here")
def test_a_stored_index_breaks_ties_as_faiss_does():
    import faiss

    points = np.tile(blobs(10), (50, 1))
    expected = faiss.knn(points, points, 5, faiss.METRIC_INNER_PRODUCT)[1]
    assert_array_equal(nearest(points, points, 5), expected)


def test_too_few_neighbours_are_padded():
    points = blobs(2)
    assert_array_equal(nearest(points, points, 3), [[0, 1, -1], [1, 0, -1]])
    assert_array_equal(nearest(points, points[:0], 1), [[-1], [-1]])


def test_a_row_is_never_its_own_neighbour_nor_is_an_absent_one():
    duplicates, present = blobs(1).repeat(12, axis=0), np.arange(12) % 3 > 0
    found = neighbors.nearest_others(duplicates, present, 3)
    assert (found[~present] == -1).all()
    for row in np.flatnonzero(present):
        assert len(set(found[row]) & set(np.flatnonzero(present)) - {row}) == 3


def test_approximate_neighbours_have_high_recall_singly_or_together():
    queries, reference = np.split(blobs(8300), [300])
    found = nearest(queries, reference, 10)
    exact = np.argsort(-queries @ reference.T, axis=1)[:, :10]
    assert (found[:, :, None] == exact[:, None]).any(axis=1).mean() > 0.9
    assert_array_equal(nearest(queries[:1], reference, 10), found[:1])


def test_neighbours_by_distance_equal_those_by_sorting():
    points = np.random.default_rng(0).normal(50, 3, (80, 4))
    distances = np.square(points[:, None] - points).sum(axis=2)
    assert_array_equal(neighbors.closest_others(points, 3), distances.argsort(axis=1)[:, 1:4])
