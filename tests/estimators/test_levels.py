"""The tree of clusters: levels that nest, and cuts that are models."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin import MultiViewClustering


def nests_in(fine, coarse):
    return (pd.Series(coarse).groupby(fine).nunique() == 1).all()


def test_levels_nest_and_hold_the_fitted_clusters(method):
    model = method.fitted
    assert model.levels_ == sorted(model.levels_)
    assert 3 in model.levels_
    assert 3 < len(model.levels_) <= 8
    cuts = {n: model.cut(n).labels_ for n in model.levels_}
    assert all(nests_in(fine, coarse) for coarse, fine in pairwise(cuts.values()))
    assert_array_equal(cuts[3], model.labels_)
    for n, labels in model.result_.labels_by_level().items():
        assert_array_equal(labels, cuts[n])


@pytest.mark.parametrize("n", [1, 2, 7, 40])
def test_a_cut_predicts_and_saves(method, data, tmp_path, n):
    before, graph = method.fitted.labels_.copy(), method.graph(data.adjacency)
    cut = method.fitted.cut(n)
    sizes = np.bincount(cut.labels_)
    assert cut.n_clusters_ == cut.n_clusters == np.count_nonzero(sizes) == n
    assert (np.diff(sizes) <= 0).all()
    cut.save(tmp_path / "cut.nearkin")
    loaded = nearkin.load(tmp_path / "cut.nearkin")
    assert np.mean(loaded.predict(data.views, **graph) == cut.labels_) > 0.98
    assert n in loaded.levels_
    assert_array_equal(loaded.cut(3).labels_, before)
    assert_array_equal(method.fitted.labels_, before)


def test_a_finer_level_finds_a_rare_type_and_a_coarser_one_the_families():
    rng = np.random.default_rng(0)
    types = np.repeat(np.arange(5), [400, 300, 300, 200, 15])
    families = np.array([0, 0, 1, 1, 0])[types]
    X = 3 * rng.normal(size=(2, 30))[families] + 1.2 * rng.normal(size=(5, 30))[types]
    model = MultiViewClustering(4, random_state=0).fit(X + rng.normal(size=X.shape))
    assert adjusted_rand_score(model.cut(2).labels_, families) == 1
    table = pd.crosstab(model.cut(8).labels_, types == 4)
    others, rare = table.loc[table[True].idxmax()]
    assert others == 0
    assert rare >= 14


def test_types_within_lineages_are_found_where_dips_part_them():
    rng = np.random.default_rng(0)
    types = np.repeat(np.arange(8), 120)
    X = 20 * np.eye(4, 12)[types // 2] + 4 * np.eye(8, 12, 4)[types]
    labels = MultiViewClustering(random_state=0).fit_predict(X + rng.normal(size=X.shape))
    assert adjusted_rand_score(types, labels) > 0.95


def test_any_number_up_to_the_distinct_samples():
    X = np.random.default_rng(0).normal(size=(300, 20))
    model = MultiViewClustering(2, random_state=0).fit(X)
    assert len(set(model.cut(290).labels_)) == 290
    for n in (0, 301, 2.5):
        with pytest.raises(ValueError, match="whole number from 1 to 300"):
            model.cut(n)
    with pytest.raises(ValueError, match="only 6 kinds"):
        MultiViewClustering(2, random_state=0).fit(np.tile(X[:6], (10, 1))).cut(7)


def test_the_automatic_number_passes_thirty():
    X, truth = make_blobs(900, 30, centers=45, random_state=0)
    model = MultiViewClustering(random_state=0).fit(X)
    assert adjusted_rand_score(model.labels_, truth) > 0.95
