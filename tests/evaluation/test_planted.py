import numpy as np
import pytest

from nearkin.data.errors import InputError
from nearkin.evaluation import make_planted_graph, make_planted_views


def class_means(rows, labels):
    return np.array([rows[labels == label].mean(axis=0) for label in np.unique(labels)])


def test_the_graph_has_the_stated_edges_and_features():
    features, adjacency, labels = make_planted_graph(20_000, 20, random_state=0)
    assert features.dtype == adjacency.dtype == np.float32
    assert (np.bincount(labels) == 1000).all()
    assert (np.diff(labels) != 0).mean() > 0.9
    assert (adjacency != adjacency.T).nnz == 0
    assert set(adjacency.data) == {1}
    assert not adjacency.diagonal().any()
    assert adjacency.nnz / 20_000 == pytest.approx(20, abs=0.2)
    sources, targets = adjacency.nonzero()
    assert (labels[sources] == labels[targets]).mean() == pytest.approx(0.6 + 0.4 / 20, abs=0.01)
    means = class_means(features, labels)
    assert means.std() == pytest.approx(0.12, abs=0.01)
    assert (features - means[labels]).std() == pytest.approx(1, abs=0.01)


def test_unequal_clusters_and_skewed_degrees_keep_the_share_of_edges_inside():
    _, adjacency, labels = make_planted_graph(
        20_000, 10, n_features=1, inside=0.3, size_ratio=10, degree_skew=1, random_state=0
    )
    sizes, degrees = np.bincount(labels), adjacency.sum(axis=1)
    assert sizes.sum() == 20_000 and sizes[0] / sizes[-1] == pytest.approx(10, rel=0.01)
    assert degrees.mean() == pytest.approx(20, rel=0.02)
    assert np.median(degrees) == pytest.approx(20 / np.exp(0.5), rel=0.1)
    assert (adjacency != adjacency.T).nnz == 0 and not adjacency.diagonal().any()
    sources, targets = adjacency.nonzero()
    expected = 0.3 + 0.7 * np.square(sizes / sizes.sum()).sum()
    assert (labels[sources] == labels[targets]).mean() == pytest.approx(expected, abs=0.015)


def test_the_views_share_their_points_and_have_the_stated_gaps_and_noise():
    views, labels = make_planted_views(20_000, 5, paired=0.3, random_state=0)
    present = ~np.isnan(views).any(axis=2)
    assert [(view.shape, view.dtype) for view in views] == [((20_000, 64), np.float32)] * 2
    assert present.sum(axis=1).tolist() == [13_000, 13_000]
    paired = present.all(axis=0)
    first, second = (view[paired] for view in views)
    within = [rows - class_means(rows, labels[paired])[labels[paired]] for rows in (first, second)]
    assert np.abs(np.corrcoef(*within, rowvar=False)[:64, 64:]).max() > 0.2
    clean, _ = make_planted_views(20_000, 5, paired=0.3, noise=0, random_state=0)
    assert np.nanmax(np.abs(clean)) <= 1
    assert np.nanstd(views[0] - clean[0]) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("make", [make_planted_graph, make_planted_views])
def test_the_seed_fixes_the_data(make):
    first, again, other = (make(50, 3, random_state=seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again, equal_nan=True)
    assert not np.array_equal(first, other, equal_nan=True)


def test_impossible_settings_are_refused():
    with pytest.raises(InputError, match="n_clusters"):
        make_planted_views(5, 6)
    with pytest.raises(InputError, match="inside"):
        make_planted_graph(inside=60)
    with pytest.raises(InputError, match="size_ratio"):
        make_planted_graph(size_ratio=0.1)
