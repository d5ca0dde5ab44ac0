"""The order of the rows changes nothing, and no clusters are claimed where there are none."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from nearkin import GraphClustering, MultiViewClustering

pytestmark = pytest.mark.sweep


@pytest.mark.parametrize("training_rows", [150, 20_000])
def test_row_order_changes_nothing_for_views(monkeypatch, training_rows):
    monkeypatch.setattr("nearkin.estimators.fitting.TRAINING_ROWS", training_rows)
    pixels, order = load_digits().data[:300], np.random.default_rng(0).permutation(300)
    views = [pixels[:, :32], pixels[:, 32:]]
    views[0][::4], views[1][1::4] = np.nan, np.nan
    given = MultiViewClustering(random_state=0).fit(views)
    shuffled = MultiViewClustering(random_state=0).fit([view[order] for view in views])
    assert_array_equal(shuffled.labels_, given.labels_[order])


@pytest.mark.parametrize("has_features", [True, False])
def test_row_order_changes_nothing_for_named_nodes(data, has_features):
    ids, order = np.array([f"n{i}" for i in range(120)]), np.random.default_rng(0).permutation(120)

    def fit(rows):
        graph = nx.from_scipy_sparse_array(data.adjacency[rows][:, rows])
        graph = nx.relabel_nodes(graph, dict(enumerate(ids[rows])))
        X = pd.DataFrame(data.complete[0][rows], ids[rows]) if has_features else None
        model = GraphClustering(7, random_state=0).fit(X, adjacency=graph)
        assert_array_equal(model.predict(X, adjacency=graph), model.labels_)
        return pd.Series(model.labels_, model.sample_ids_)[ids]

    assert_array_equal(fit(order), fit(np.arange(120)))


def gaussians_like(X, count):
    for seed in range(count):
        mixing = np.random.default_rng(seed).normal(size=(len(X), len(X))) / np.sqrt(len(X))
        yield mixing @ (X - X.mean(axis=0)) + X.mean(axis=0)


def test_independent_columns_are_one_cluster_that_can_still_be_cut():
    model = MultiViewClustering(random_state=0).fit(np.random.default_rng(0).random((120, 32)))
    assert model.n_clusters_ == 1
    assert "No clusters" in model.choices_["notes"][0]
    assert len(set(model.cut(3).labels_)) == 3


def test_one_correlated_gaussian_is_a_continuum_and_never_stable(data):
    for X in gaussians_like(np.hstack(data.complete), 3):
        model = MultiViewClustering(random_state=0).fit(X)
        assert "continuum" in model.choices_["notes"][0]
        assert not model.diagnose(X).stable
        assert not MultiViewClustering(2, random_state=0).fit(X).diagnose(X).stable


@pytest.mark.slow
def test_breast_tumours_are_stable_and_their_gaussian_twins_are_not(shared):
    X = pd.read_csv(shared / "files/views/tcga_breast/mrna.csv", index_col=0).to_numpy()
    tables = [X, *gaussians_like(X, 3)]
    found = [MultiViewClustering(3, random_state=0).fit(X).diagnose(X).stable for X in tables]
    assert found == [True, False, False, False]


def test_a_random_graph_is_one_cluster():
    graph = nx.gnp_random_graph(300, 0.03, seed=0)
    assert GraphClustering(random_state=0).fit(graph).n_clusters_ == 1


def test_seeds_that_disagree_are_told(data):
    """Three round groups can be cut into twelve in many ways."""
    many, few = (MultiViewClustering(n, random_state=0).fit(data.views) for n in (12, 3))
    found = many.diagnose(data.views)
    assert found.seed_agreement < 0.95
    assert "depends on the seed" in found.notes[0]
    assert not few.diagnose(data.views).notes


def test_principal_components_keep_their_scale_and_their_weight(data):
    rng = np.random.default_rng(0)
    wide = np.c_[data.complete[1], rng.normal(size=(120, 60))]
    scores, sizes, _ = np.linalg.svd(wide - wide.mean(axis=0), full_matrices=False)
    model = MultiViewClustering(3, n_neighbors=7, random_state=0)
    model.fit({"pca": scores * sizes, "noise": rng.normal(size=(120, 40))})
    assert model.choices_["views"]["pca"] == {"preparation": "components", "weight": 1}
    assert "'noise' does not count" in model.choices_["notes"][0]
    assert np.mean(model.labels_ == data.truth) > 0.95


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_rows_of_length_one_vote_only_by_their_directions(stored):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    points = rng.normal(size=(4, 48))[truth] + rng.normal(size=(200, 48))
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).round(3)
    model = MultiViewClustering(random_state=0).fit({"text": stored(points)})
    assert model.choices_["views"]["text"]["preparation"] == "embeddings"
    assert not any("columns" in voter["name"] for voter in model.choices_["voters"])
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_mutations_count_only_where_another_view_bears_them_out(data):
    rng = np.random.default_rng(0)
    burden = rng.random((120, 60)) < rng.choice([0.02, 0.5], (120, 1), p=[0.85, 0.15])
    drivers = rng.random((120, 60)) < rng.choice([0.03, 0.6], (3, 60))[data.truth]
    for flags, weight in [(burden, 0), (drivers, 1)]:
        model = MultiViewClustering(3, n_neighbors=7, random_state=0).fit([data.complete[0], flags])
        assert model.choices_["views"]["view_1"] == {"preparation": "binary", "weight": weight}


def test_more_samples_than_are_judged_can_be_diagnosed(data, monkeypatch):
    monkeypatch.setattr("nearkin.estimators.diagnostics.SCORED_ROWS", 70)
    assert MultiViewClustering(3, random_state=0).fit(data.views).diagnose(data.views).stable
