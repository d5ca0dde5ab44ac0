"""What only looks like groups is not called so, and does not hide the real ones."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from nearkin import GraphClustering, MultiViewClustering
from nearkin.evaluation import accuracy, make_planted_graph

TIES = {
    "one rating": lambda rng: rng.integers(1, 6, (300, 1)),
    "two ratings": lambda rng: rng.integers(1, 6, (300, 2)),
    "four coins": lambda rng: rng.integers(2, size=(300, 4)),
    "repeated noise": lambda rng: np.repeat(rng.normal(size=(60, 8)), 10, axis=0),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(X, n_clusters="auto"):
    return MultiViewClustering(n_clusters, random_state=0).fit(X)


def fit_graph(adjacency, X=None, n_clusters="auto", **parameters):
    return GraphClustering(n_clusters, random_state=0, **parameters).fit(X, adjacency=adjacency)


def planted(truth, inside, outside, rng):
    edges = np.triu(
        rng.random((len(truth),) * 2) < np.where(truth[:, None] == truth, inside, outside), 1
    )
    return sparse.csr_array(edges + edges.T, dtype=float)


@pytest.mark.parametrize("kind", TIES)
def test_ties_and_repeats_are_one_cluster(rng, kind):
    assert fit(TIES[kind](rng)).n_clusters_ == 1


def test_modes_of_one_column_among_independent_ones_are_clusters():
    truth, found = np.arange(100) % 3, []
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=(100, 3))
        assert fit(noise).n_clusters_ == 1
        found.append(adjusted_rand_score(truth, fit(noise + np.outer(truth, [5, 0, 0])).labels_))
    assert np.mean(found) > 0.75


def test_a_cloud_beside_a_small_distant_group_mostly_stays_whole():
    truth = np.arange(80) < 8
    draws = (np.random.default_rng(seed).normal(size=(80, 2)) for seed in range(10))
    found = [adjusted_rand_score(truth, fit(X + np.outer(truth, [9, 9])).labels_) for X in draws]
    assert found.count(1) >= 6


def test_a_rating_can_still_be_cut_by_its_values(rng):
    X = TIES["one rating"](rng)
    assert adjusted_rand_score(X[:, 0], fit(X, 5).labels_) == 1


def test_a_curve_is_a_continuum(rng):
    along = rng.uniform(0, 4, 500)
    X = np.c_[along, np.sin(along), np.cos(along)] + rng.normal(0, 0.05, (500, 3))
    model = fit(X)
    assert model.choices_["structure"] == "continuum"
    assert "continuum" in model.choices_["notes"][0]
    assert not model.diagnose(X).stable


def test_the_neighbours_of_one_cloud_are_a_continuum(rng):
    model = fit_graph(kneighbors_graph(rng.normal(size=(500, 3)), 10))
    assert model.choices_["structure"] == "continuum"


@pytest.mark.parametrize(
    "make", [make_moons, lambda n, **rest: make_circles(n, factor=0.4, **rest)]
)
def test_curved_groups_are_followed(make):
    X, truth = make(400, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, fit(X).labels_) == 1


def test_unrelated_codes_do_not_cut_segments(rng):
    truth = rng.integers(3, size=450)
    table = pd.DataFrame(rng.normal(0, 4, (3, 5))[truth] + rng.normal(size=(450, 5)))
    codes = {
        "region": rng.integers(1, 6, 450),
        "zip": rng.choice([10115, 20095, 50667, 80331], 450),
    }
    assert adjusted_rand_score(truth, fit(table.add_prefix("x").assign(**codes)).labels_) > 0.98


def test_intensities_that_span_decades_and_dip_below_zero(rng):
    truth = rng.integers(4, size=400)
    is_bright = np.tile(np.eye(4, dtype=bool), 2)[truth] | (np.arange(8) >= 6)
    X = is_bright * rng.lognormal(7, 1, (400, 8)) + rng.normal(0, 20, (400, 8))
    assert adjusted_rand_score(truth, fit(X).labels_) > 0.95


@pytest.mark.parametrize("apart", [1.5, 2.5, 4])
def test_confidence_is_near_the_accuracy(rng, apart):
    errors = []
    for _ in range(5):
        truth = rng.integers(3, size=600)
        model = fit(apart / np.sqrt(2) * np.eye(3, 6)[truth] + rng.normal(size=(600, 6)), 3)
        errors.append(abs(model.confidence_.mean() - accuracy(truth, model.labels_)))
    assert np.mean(errors) < 0.1


def test_islands_do_not_hide_a_continents_communities(rng):
    truth = np.repeat(np.arange(4), 75)
    islands = [nx.to_scipy_sparse_array(nx.complete_graph(size)) for size in (6, 7)]
    labels = fit_graph(sparse.block_diag([planted(truth, 0.2, 0.01, rng), *islands])).labels_
    assert adjusted_rand_score(truth, labels[:300]) > 0.95


def test_faint_features_and_edges_are_no_noise_while_they_agree(rng):
    X, edges, truth = make_planted_graph(2000, 3, inside=0.25, separation=0.17, random_state=0)
    model = fit_graph(edges, X)
    assert model.choices_["structure"] == "continuum"
    assert adjusted_rand_score(truth, model.labels_) > 0.4
    assert fit_graph(edges, rng.permuted(X, axis=0)).n_clusters_ == 1


def test_a_second_grouping_is_named_with_its_setting(rng):
    by_edges, by_features = rng.integers(3, size=(2, 240))
    edges = planted(by_edges, 0.15, 0.01, rng)
    X = rng.normal(0, 2, (3, 20))[by_features] + rng.normal(size=(240, 20))
    model = fit_graph(edges, X)
    assert adjusted_rand_score(by_edges, model.labels_) > 0.95
    assert "second grouping" in model.choices_["notes"][0]
    assert "graph_trust=0 gives it" in model.choices_["notes"][0]
    assert adjusted_rand_score(by_features, fit_graph(edges, X, graph_trust=0).labels_) > 0.95


def test_penguins_are_grouped_by_species(shared):
    table = pd.read_csv(shared / "files/views/penguins.csv")
    species = table.pop("species")
    model = fit(table)
    assert model.n_clusters_ <= 6
    assert fit(table, (3, 8)).choices_["structure"] == "clusters"
    measured = table["body_mass_g"].notna()
    assert not pd.crosstab(model.labels_[measured], species[measured] == "Gentoo").min(axis=1).any()
    assert max(adjusted_rand_score(species, model.cut(n).labels_) for n in model.levels_) > 0.9


def test_a_dip_among_the_small_hawks_does_not_cut_the_large_ones(shared):
    table = pd.read_csv(shared / "data/corpus/table/hawks.csv.gz")
    species = table.pop("label")
    assert adjusted_rand_score(species, fit(table).labels_) > 0.8
