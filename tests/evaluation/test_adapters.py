"""Other people's methods in `evaluate`, and what it records and keeps of each fit."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array, issparse
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import nearkin
from nearkin.data.dataset import Dataset
from nearkin.evaluation import (
    accuracy,
    evaluate,
    make_planted_graph,
    make_planted_views,
    simulate_missing,
    summarize,
)
from nearkin.evaluation.runs import fit_and_score
from nearkin.ingest.convert import as_dataset

VIEWS, LABELS = make_planted_views(90, 3, paired=1, separation=3, random_state=0)
FEATURES, ADJACENCY, CLASSES = make_planted_graph(90, 3, inside=0.9, separation=1, random_state=0)


def k_means(X, n_clusters, random_state, n_init=2):
    return KMeans(n_clusters, n_init=n_init, random_state=random_state).fit_predict(X)


@pytest.mark.parametrize(
    "method",
    [
        k_means,
        KMeans,
        "sklearn.cluster:Birch",
        AgglomerativeClustering(),
        GaussianMixture(covariance_type="spherical"),
        make_pipeline(PCA(5), KMeans()),
        make_pipeline(PCA(5), GaussianMixture()),
    ],
)
def test_any_clusterer_gets_the_number_of_clusters_and_a_matrix_without_gaps(method):
    runs = evaluate(VIEWS, LABELS, methods=[method], paired=[0.9], seeds=1)
    assert runs["acc"].item() > 0.9


def test_a_clusterer_that_counts_for_itself_scores_as_it_does_alone():
    method = HDBSCAN(min_cluster_size=10, copy=True)
    alone = accuracy(LABELS, method.fit_predict(scale(np.hstack(VIEWS, dtype=float))))
    assert evaluate(VIEWS, LABELS, methods=[method], seeds=1)["acc"].item() == alone > 0.9


def test_a_graph_without_features_is_the_matrix():
    spectral = SpectralClustering(affinity="precomputed")
    runs = evaluate(None, CLASSES, adjacency=ADJACENCY, methods=spectral, seeds=1)
    assert runs["acc"].item() > 0.9


def test_a_function_gets_its_own_copies_of_the_arrays_that_it_names():
    calls = []

    def vandal(views, adjacency, present):
        calls.append((views[0].copy(), views[1], adjacency.sum(), present))
        views[0][:] = 0
        adjacency.data[:] = 0
        return np.zeros(90)

    views = [FEATURES, csr_array(FEATURES)]
    runs = evaluate(views, CLASSES, adjacency=ADJACENCY, methods=[vandal] * 2, paired=0.5, seeds=1)
    assert runs["method"].tolist() == ["vandal", "vandal.1"]
    hidden, mask = simulate_missing(views, paired=0.5, random_state=0)
    for dense, sparse, weight, present in calls:
        assert_array_equal(dense, hidden[0])
        assert_array_equal(present, mask)
        assert issparse(sparse) and weight == ADJACENCY.sum()


def test_the_benchmarks_peers_get_the_whole_data_set():
    class Peer:
        def fit(self, dataset: Dataset):
            self.labels_ = LABELS[dataset.ids]
            return self

    assert fit_and_score(Peer(), as_dataset(VIEWS), LABELS)["acc"] == 1


def test_the_rest_go_on_when_the_first_fit_fails():
    with pytest.warns(UserWarning, match=r"Left out bad \(as given, seed 0\): ZeroDivisionError"):
        runs = evaluate(VIEWS, LABELS, methods={"bad": lambda X: 1 / 0, "good": k_means}, seeds=1)
    assert runs["method"].tolist() == ["good"]


def test_settings_are_recorded_and_each_case_has_its_winner():
    def lump(X):
        return np.zeros(len(X))

    methods = {
        "lump": lump,
        "function": partial(k_means, n_init=5),
        "auto": nearkin.MultiViewClustering(7, n_neighbors=6),
    }
    summary = summarize(evaluate(VIEWS, LABELS, methods=methods, paired=[1, 0.9], seeds=1))
    assert summary["settings"].tolist() == ["", "n_init=5", "n_neighbors=6"] * 2
    assert summary["winner"].tolist() == [False, True, True] * 2


def test_only_the_same_data_and_settings_are_resumed(tmp_path):
    seeds = []

    def counted(X, random_state, label=0):
        seeds.append(random_state)
        return np.full(len(X), label)

    run = partial(evaluate, labels=LABELS, methods={"counted": counted}, resume=tmp_path)
    first = run(VIEWS, seeds=1)
    assert run(VIEWS, seeds=2).head(1).equals(first)
    assert seeds == [0, 1]
    run(VIEWS[0], seeds=1)
    run(VIEWS, seeds=1, n_clusters=2)
    run(VIEWS, seeds=1, methods={"counted": partial(counted, label=1)})
    assert seeds == [0, 1, 0, 0, 0]


def test_nearkins_estimators_get_the_relations_the_direction_and_the_kinds(monkeypatch):
    seen = []
    fit = nearkin.GraphClustering.fit
    monkeypatch.setattr(
        nearkin.GraphClustering, "fit", lambda model, X: seen.append(X) or fit(model, X)
    )
    graph = {"adjacency": {"a": ADJACENCY, "b": ADJACENCY}, "node_kind": ["paper"] * 90}
    plan = {"methods": "auto", "removed": 0.2, "seeds": 1}
    evaluate(FEATURES, CLASSES, **graph, **plan)
    evaluate(replace(as_dataset(FEATURES, **graph), directed=True), CLASSES, **plan)
    assert [dataset.directed for dataset in seen] == [False, True]
    for dataset in seen:
        assert list(dataset.relations) == ["a", "b"] and set(dataset.node_kind) == {"paper"}
