"""Each quick routine against its literal or its library counterpart."""

from concurrent.futures import ThreadPoolExecutor
from threading import get_ident

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import kernel_ridge
from threadpoolctl import threadpool_limits

from nearkin.model.clusters import Clusters
from nearkin.numerics import rows
from nearkin.numerics.kmeans import cluster_means
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.lowrank import LowRank
from nearkin.numerics.ridge import KernelRidge


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_rows", [0, 3, 4, 9])
def test_blocks_stack_to_the_whole(monkeypatch, n_rows):
    monkeypatch.setattr(rows, "BLOCK_CELLS", 8)
    values = np.arange(2.0 * n_rows).reshape(-1, 2)
    assert_array_equal(rows.in_blocks(lambda block: -values[block], n_rows, 2), -values)


def test_blocks_start_no_threads_inside_a_worker_thread(monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CELLS", 1)
    monkeypatch.setattr(rows, "allowed_threads", lambda: 4)

    def threads_used():
        return set(rows.in_blocks(lambda _: np.array([get_ident()]), 8, 1))

    assert len(threads_used()) > 1
    with ThreadPoolExecutor(1) as pool:
        assert len(pool.submit(threads_used).result()) == 1


@pytest.mark.parametrize("limit", [1, 3])
def test_the_threads_follow_the_users_limit(limit):
    with threadpool_limits(limit):
        assert rows.allowed_threads() == limit


def test_ranks_within_groups():
    groups = np.array([1, 0, 1, 1, 0])
    assert rows.ranks_within(groups).tolist() == [0, 0, 1, 2, 1]
    assert rows.ranks_within(groups, -np.arange(5)).tolist() == [2, 1, 1, 0, 0]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [10, 300])
def test_principal_axes_equal_the_singular_vectors(rng, width, container):
    signal = rng.normal(size=(200, 3)) * [9, 5, 2] @ rng.normal(size=(3, width))
    X = (signal + rng.normal(size=signal.shape)).astype(np.float32)
    axes, variances = principal_axes(container(X), 3, rng)
    _, singular_values, vectors = np.linalg.svd(X)
    assert_allclose(variances, singular_values[:3] ** 2 / 200, rtol=1e-3)
    assert_allclose(np.abs(vectors[:3] @ axes), np.eye(3), atol=1e-2)


def test_principal_axes_stop_at_the_rank(rng):
    X = (rng.normal(size=(60, 2)) @ rng.normal(size=(2, 300))).astype(np.float32)
    assert principal_axes(X, 10, rng)[0].shape == (300, 2)


def test_an_empty_cluster_has_a_mean_of_zeros():
    means = cluster_means(np.array([[1.0], [3], [7]]), np.array([0, 0, 2]), 3)
    assert_array_equal(means, [[2], [0], [7]])


def test_clusters_can_be_renumbered_and_are_unsure_between_centres():
    centers = np.array([[0.0], [4], [9]])
    clusters = Clusters.from_centers(centers.repeat([2, 9, 5], axis=0), centers).renumbered(
        np.array([1, 2, 0])
    )
    assert clusters.labels(centers).tolist() == [2, 0, 1]
    assert_allclose(clusters.probabilities(np.array([[2.0]])), [[0.5, 0, 0.5]], atol=1e-3)


def test_kernel_ridge_equals_scikit_learns(rng):
    points, targets = rows.unit_rows(rng.normal(size=(60, 5))), rng.normal(size=(50, 2))
    ours = KernelRidge.fit(points[:50], targets, sharpness=2.0, ridge=0.1)
    theirs = kernel_ridge.KernelRidge(0.1, kernel="rbf", gamma=1.0).fit(points[:50], targets)
    assert_allclose(ours(points[50:]), theirs.predict(points[50:]), atol=1e-4)


def test_missing_cells_of_a_low_rank_table_are_recovered(rng):
    table = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 30)) + 10
    gaps = rng.random(table.shape) < 0.15
    holed = np.where(gaps, np.nan, table)
    filled = LowRank.fit(holed)(holed)
    assert (filled - table)[gaps].std() < 0.4 * table.std()
