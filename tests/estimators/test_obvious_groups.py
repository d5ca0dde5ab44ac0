"""Groups that anyone would see are found, with their number given or not."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel

from nearkin import GraphClustering, MultiViewClustering, load

pytestmark = pytest.mark.sweep

SEEDS = range(3)


def classes(rng, count, low=30, high=150):
    return np.repeat(np.arange(count), rng.integers(low, high, count))


def ratings(rng):
    truth, width = classes(rng, 3), rng.integers(12, 60)
    means = np.array([1.5, 3, 4.5])[truth, None] + rng.normal(0, 0.2, width)
    return rng.normal(means, rng.uniform(0.5, 0.9)).round().clip(1, 5), truth


def exam_marks(rng):
    truth, width = classes(rng, 3), rng.integers(6, 40)
    means = np.array([35, 60, 85])[truth, None] + rng.normal(0, 4, width)
    return rng.normal(means, rng.uniform(4, 8)).round().clip(0, 100), truth


def purchases(rng):
    truth, width = classes(rng, 3), rng.integers(20, 200)
    return rng.poisson(np.array([1, 5, 15])[truth, None] * rng.gamma(4, 0.25, width)), truth


def along_a_line(rng):
    truth, width = classes(rng, rng.integers(3, 7)), rng.choice([1, 2, 10, 50])
    line = rng.normal(size=width)
    line *= rng.uniform(8, 15) / np.linalg.norm(line)
    return np.outer(truth, line) + rng.normal(size=(len(truth), width)), truth


def one_telling_column(rng):
    truth = classes(rng, rng.integers(2, 5), low=50)
    X = rng.normal(size=(len(truth), rng.integers(5, 20)))
    X[:, 2] += truth * rng.uniform(7, 12)
    return X * rng.lognormal(0, 2, X.shape[1]), truth


def with_a_random_category(rng):
    truth, width = classes(rng, rng.integers(2, 5)), rng.integers(4, 12)
    centers = rng.uniform(6, 10) * np.linalg.qr(rng.normal(size=(width, 4)))[0].T
    X = pd.DataFrame(centers[truth] + rng.normal(size=(len(truth), width))).add_prefix("c")
    return X.assign(site=rng.choice(list("abcde")[: rng.integers(2, 6)], len(truth))), truth


def under_a_shared_trend(rng):
    truth, width = classes(rng, rng.integers(2, 4), low=80), rng.integers(3, 9)
    X = rng.normal(size=(len(truth), width))
    X[:, :2] += rng.uniform(6, 8) * np.outer(truth, [1, -1])
    return X + rng.normal(0, rng.uniform(10, 20), (len(truth), 1)), truth


def far_apart(sizes):
    def make(rng):
        truth, width = np.repeat(np.arange(len(sizes)), sizes), rng.choice([2, 5, 20, 60])
        centers = rng.uniform(10, 20) * np.linalg.qr(rng.normal(size=(width, 2)))[0].T
        X = np.r_[[np.zeros(width)], centers][truth] + rng.normal(size=(len(truth), width))
        return X, truth

    make.__name__ = f"far_apart_{len(sizes)}"
    return make


TABLES = [ratings, exam_marks, purchases, along_a_line, one_telling_column, with_a_random_category]
TABLES += [under_a_shared_trend, far_apart((980, 20)), far_apart((900, 90, 10))]
PIECES = {
    "random": lambda size, seed: nx.gnp_random_graph(size, min(8 / size, 0.7), seed),
    "scale-free": lambda size, seed: nx.barabasi_albert_graph(size, 2 + seed % 2, seed),
    "small-world": lambda size, seed: nx.connected_watts_strogatz_graph(size, 6, 0.1, seed=seed),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize("make", TABLES, ids=lambda make: make.__name__)
def test_tables(make, is_given, seed):
    X, truth = make(np.random.default_rng([seed, is_given]))
    model = MultiViewClustering(truth.max() + 1 if is_given else "auto", random_state=seed)
    assert adjusted_rand_score(truth, model.fit_predict(X)) >= 0.95
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("n_clusters", [3, "auto"])
@pytest.mark.parametrize("kind", PIECES)
def test_separate_pieces_of_a_graph(kind, n_clusters, seed):
    sizes = (900, 90, 10) if seed else (300, 60, 8)
    blocks = [nx.to_scipy_sparse_array(PIECES[kind](size, seed)) for size in sizes]
    model = GraphClustering(n_clusters, random_state=seed)
    labels = model.fit_predict(None, adjacency=sparse.block_diag(blocks))
    assert adjusted_rand_score(np.repeat([0, 1, 2], sizes), labels) >= 0.95


def test_a_random_category_changes_little_in_wine_and_is_named():
    X, truth = load_wine(return_X_y=True, as_frame=True)
    X["cellar"] = np.random.default_rng(0).choice(list("abc"), len(X))
    model = MultiViewClustering(3, random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.85
    assert "cellar" in model.choices_["notes"][0]


def test_groups_under_a_trend_are_saved_and_cut(tmp_path):
    X, truth = under_a_shared_trend(np.random.default_rng(0))
    model = MultiViewClustering(random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert model.diagnose(X).stable
    model.save(tmp_path / "model.nearkin")
    np.testing.assert_array_equal(load(tmp_path / "model.nearkin").predict(X), model.labels_)
    assert (pd.crosstab(model.cut(7).labels_, model.labels_) > 0).sum(axis=1).tolist() == [1] * 7


def test_plain_groups_with_absent_views():
    rng = np.random.default_rng(0)
    truth = classes(rng, 4)
    views = [10 * truth[:, None] + rng.normal(size=(len(truth), width)) for width in (12, 20)]
    present = np.arange(len(truth))[:, None] % 4 != [0, 1]
    labels = MultiViewClustering(random_state=0).fit_predict(views, present=present)
    assert adjusted_rand_score(truth, labels) >= 0.95


def test_two_depths_do_not_hide_the_types_and_both_readings_are_told():
    rng = np.random.default_rng(0)
    types, runs = rng.integers(2, size=(2, 300))
    counts = rng.poisson(rng.gamma(8, 1, (2, 80))[types] * np.array([1, 8])[runs, None])
    model = MultiViewClustering(2, random_state=0).fit(counts)
    assert adjusted_rand_score(types, model.labels_) > 0.95
    assert 'preparation="standard"' in model.choices_["notes"][0]
    assert (
        adjusted_rand_score(runs, model.set_params(preparation="standard").fit_predict(counts)) == 1
    )


@pytest.mark.parametrize("noise", [0.05, 0.2])
def test_a_dense_affinity_matrix(noise):
    truth, rng = np.repeat(np.arange(4), 10), np.random.default_rng(0)
    affinity = 0.3 + 0.3 * (truth == truth[:, None]) + rng.uniform(-noise, noise, (40, 40))
    labels = GraphClustering(4, random_state=0).fit_predict(None, adjacency=affinity + affinity.T)
    assert adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("gamma", [0.001, 0.01, 0.1])
def test_kernel_affinities_cluster_as_well_as_in_spectral_clustering(gamma):
    scores = []
    for seed in SEEDS:
        X, truth = make_blobs(120, 6, centers=4, cluster_std=3, random_state=seed)
        affinity = rbf_kernel(X, gamma=gamma)
        ours = GraphClustering(4, random_state=0).fit_predict(None, adjacency=affinity)
        theirs = SpectralClustering(4, affinity="precomputed", random_state=0).fit_predict(affinity)
        scores.append([adjusted_rand_score(truth, labels) for labels in (ours, theirs)])
    ours, theirs = np.mean(scores, axis=0)
    assert ours > theirs - 0.03


@pytest.mark.parametrize("seed", SEEDS)
def test_a_wide_kernel_has_clusters_and_random_affinities_have_none(seed):
    X, truth = make_blobs(150, 6, centers=3, random_state=seed)
    model = GraphClustering(random_state=0)
    assert (
        adjusted_rand_score(truth, model.fit_predict(None, adjacency=rbf_kernel(X, gamma=1e-4)))
        == 1
    )
    noise = np.random.default_rng(seed).uniform(size=(150, 150))
    assert model.fit(None, adjacency=noise + noise.T).n_clusters_ == 1
