"""The automatic choices, their overrides, and the evidence for a result."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from nearkin import GraphClustering, MultiViewClustering

pytestmark = pytest.mark.sweep


@pytest.mark.parametrize("count", [2, 5])
def test_the_number_of_clusters_is_found(method, plant, count):
    data = plant(sizes=[30] * count)
    model = method.fit(data.views, data.adjacency, "auto")
    scores = model.n_clusters_scores_
    assert model.n_clusters_ == max(scores, key=scores.get) == count
    assert count + 1 in scores
    assert model.n_clusters == "auto"


def test_a_wide_view_of_noise_does_not_count(default_method, data):
    noise = np.random.default_rng(0).normal(size=(120, 1000))
    model = default_method.fit([*data.views, noise], data.adjacency)
    weights = [view["weight"] for view in model.choices_["views"].values()]
    assert weights == pytest.approx([1, 1, 0], abs=0.05)
    assert np.mean(model.labels_ == data.truth) > 0.95


def test_a_faint_assay_counts_in_a_small_cohort():
    rng, subtypes = np.random.default_rng(0), np.arange(100) % 3
    views = [rng.normal(rng.normal(size=(3, width))[subtypes], 2) for width in (60, 20)]
    chosen = MultiViewClustering(3, random_state=0).fit(views).choices_["views"]
    assert all(view["weight"] > 0.3 for view in chosen.values())


def test_weights_and_preparations_can_be_overridden(plant):
    first, second = plant(seed=1), plant(seed=2)
    views = {"a": first.complete[0], "b": second.complete[0]}
    for weights, truth in [({"b": 0}, first.truth), ([0, 2], second.truth)]:
        model = MultiViewClustering(3, view_weights=weights, preparation={"a": "raw"})
        assert (
            adjusted_rand_score(model.set_params(random_state=0).fit_predict(views), truth) > 0.95
        )
        assert [v["preparation"] for v in model.choices_["views"].values()] == [
            "raw",
            "measurements",
        ]


@pytest.mark.parametrize("preparation", ["words", "counts", "amounts", "measurements", "standard"])
@pytest.mark.filterwarnings("error")
def test_any_preparation_takes_any_values(data, preparation):
    views = data.views
    views[0][1::3, 2] = np.nan
    model = MultiViewClustering(3, preparation=preparation, random_state=0).fit(views)
    assert np.isfinite(model.embedding_).all()
    assert len(set(model.labels_)) == 3


def test_of_two_unrelated_groupings_one_is_taken_whole_and_the_other_is_named(data, plant):
    other = plant(seed=1)
    model = GraphClustering(3, random_state=0).fit(data.views, adjacency=other.adjacency)
    truths = {"graph_trust": data.truth, "view_weights": other.truth}
    (second,) = (name for name in truths if f"{name}=0 gives it" in model.choices_["notes"][0])
    labels = model.labels_
    model.set_params(**{second: 0}).fit(data.views, adjacency=other.adjacency)
    assert adjusted_rand_score(model.labels_, truths.pop(second)) > 0.9
    assert adjusted_rand_score(labels, *truths.values()) > 0.9


def test_random_edges_are_not_trusted(data, plant):
    model = GraphClustering(3, random_state=0).fit(data.views, adjacency=plant([120]).adjacency)
    assert model.choices_["graph_trust"] < 0.05
    assert np.mean(model.labels_ == data.truth) > 0.95


def test_features_of_pure_noise_leave_the_graph_to_decide(graph_method, data):
    model = graph_method.fit(np.random.default_rng(0).normal(size=(120, 50)), data.adjacency)
    is_dropped = model.choices_["views"]["view_0"]["weight"] == 0
    assert is_dropped == isinstance(model, GraphClustering)  # CCGC keeps what it is given.
    assert adjusted_rand_score(model.labels_, data.truth) > 0.8


def test_either_the_graph_or_the_features_can_be_silenced(data, plant):
    other = plant(seed=1)
    for parameters, truth in [({"graph_trust": 0}, data.truth), ({"view_weights": 0}, other.truth)]:
        model = GraphClustering(3, random_state=0, **parameters)
        labels = model.fit_predict(data.views, adjacency=other.adjacency)
        assert adjusted_rand_score(labels, truth) > 0.9


def test_confident_samples_are_right_more_often():
    X, truth = make_blobs([260, 200, 140], 10, cluster_std=8, random_state=0)
    model = MultiViewClustering(3, random_state=0).fit(X)
    sure = model.confidence_ > np.median(model.confidence_)
    scores = [adjusted_rand_score(model.labels_[rows], truth[rows]) for rows in (sure, ~sure)]
    assert scores[0] > scores[1] + 0.2


def test_planted_clusters_are_stable(method, data):
    found = method.fitted.diagnose(data.views, **method.graph(data.adjacency))
    assert found.stable
    assert len(found.cluster_stability) == 3
    assert min(found.stability, *found.cluster_stability, *found.view_agreement.values()) > 0.8


@pytest.mark.parametrize("width", [1, 2, 50])
def test_blobs_are_stable(width):
    centers = np.outer([-8, 0, 8], np.ones(width))
    X = make_blobs(200, centers=centers, random_state=0)[0]
    assert MultiViewClustering(3, random_state=0).fit(X).diagnose(X).stable


@pytest.mark.parametrize("n_clusters", [2, 4, "auto"])
@pytest.mark.parametrize("width", [1, 2, 50])
@pytest.mark.parametrize("law", ["normal", "uniform"])
def test_pure_noise_has_no_stable_clusters(law, width, n_clusters):
    X = getattr(np.random.default_rng(0), law)(size=(200, width))
    assert not MultiViewClustering(n_clusters, random_state=0).fit(X).diagnose(X).stable


@pytest.mark.parametrize("width", [1, 2, 50])
def test_pure_noise_on_a_random_graph_has_no_stable_clusters(method, plant, width):
    X, adjacency = np.random.default_rng(0).normal(size=(200, width)), plant([200]).adjacency
    assert not method.fit(X, adjacency).diagnose(X, **method.graph(adjacency)).stable


def test_a_view_of_noise_does_not_agree_with_the_result(data):
    views = {"signal": data.complete[0], "noise": np.random.default_rng(0).normal(size=(120, 9))}
    agreement = MultiViewClustering(3, random_state=0).fit(views).diagnose(views).view_agreement
    assert agreement == pytest.approx({"signal": 1, "noise": 0}, abs=0.1)
