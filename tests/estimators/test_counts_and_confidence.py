"""A range of numbers of clusters, a number that cannot be met, and the confidence of guesses."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin import MultiViewClustering
from nearkin.evaluation import accuracy


@pytest.mark.parametrize(
    ("allowed", "expected"), [((2, 8), {3}), ((5, 7), {5, 6, 7}), ((1, 2), {2})]
)
def test_a_range_gives_its_best_number(method, data, allowed, expected):
    model = method.fit(data.views, data.adjacency, allowed)
    assert model.n_clusters_ in expected
    assert all(allowed[0] <= count <= allowed[1] for count in model.n_clusters_scores_)
    assert model.n_clusters == allowed


def test_a_range_is_kept_on_noise_and_with_known_labels(data, tmp_path):
    noise = np.random.default_rng(0).normal(size=(200, 5))
    model = MultiViewClustering((3, 8), random_state=0).fit(noise)
    assert 3 <= model.n_clusters_ <= 8
    assert not model.diagnose(noise).stable
    model.save(tmp_path / "model")
    assert nearkin.load(tmp_path / "model").n_clusters == (3, 8)

    known = np.where((np.arange(120) < 30) & (data.truth == 0), 0, -1)
    for allowed, count in [((1, 2), 2), ((2, 6), 3), ((5, 6), 5)]:
        model = MultiViewClustering(allowed, random_state=0).fit(data.complete, known=known)
        assert model.n_clusters_ == count


@pytest.mark.parametrize("allowed", [(8, 3), (0, 3), (2, 3, 4), (2.5, 4), (3,)])
def test_a_wrong_range_is_refused(data, allowed):
    with pytest.raises(ValueError, match=r"a range such as \(3, 8\)"):
        MultiViewClustering(allowed).fit(data.views)


def test_more_clusters_than_distinct_rows_leave_none_empty(view_method):
    truth = np.arange(60) % 3
    with pytest.warns(UserWarning, match="5 clusters were asked for.*the result has 3"):
        model = view_method.make(5).fit(np.eye(3, 4)[truth] * [1, 2, 3, 4])
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_confidence_falls_with_the_cells_that_were_guessed(tmp_path):
    X, truth = load_wine(return_X_y=True)
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.6, np.nan, X)
    model = MultiViewClustering(3, random_state=0).fit(holed)
    assert model.confidence_.mean() < accuracy(truth, model.labels_) + 0.05
    model.save(tmp_path / "model")
    probabilities = nearkin.load(tmp_path / "model").predict_proba(holed)
    np.testing.assert_allclose(probabilities.max(axis=1), model.confidence_, atol=1e-4)

    whole = MultiViewClustering(3, random_state=0).fit(X)
    filled = whole.impute(holed)
    guessed, given = (whole.predict_proba(own).max(axis=1).mean() for own in (holed, filled))
    assert guessed < given - 0.05


def test_a_sample_with_one_view_of_two_is_not_too_sure():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    views = [rng.normal(1.6 * np.eye(3, 6)[truth]) for _ in range(2)]
    model = MultiViewClustering(3, random_state=0).fit(views)
    alone = [views[0], np.full_like(views[1], np.nan)]
    probabilities = model.predict_proba(alone)
    right = accuracy(truth, probabilities.argmax(axis=1))
    assert probabilities.max(axis=1).mean() == pytest.approx(right, abs=0.1)
    assert probabilities.max(axis=1).mean() < model.confidence_.mean() - 0.05


def test_a_cluster_of_unassigned_samples_alone_gives_way_to_another():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4)) + 9 * np.eye(4)[np.arange(90) % 3]
    result = MultiViewClustering(3, random_state=0).fit(X).result_
    is_out = result.labels == 1
    emptied = replace(
        result, reasons=is_out.astype(np.int8), labels=np.where(is_out, -1, result.labels)
    )
    assert len(emptied.without_empty_clusters(1).clusters) == 2
    filled = emptied.without_empty_clusters(3)
    assert filled.sizes.all() and filled.choices["n_clusters"] == len(filled.sizes) == 3
    assert len(set(zip(filled.labels[~is_out], result.labels[~is_out], strict=True))) == 3


def test_no_cluster_is_empty_when_known_classes_are_cut_to_a_given_number():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(300, 2)) + 4 * np.eye(3, 2)[np.arange(300) % 3]).round()
    known = [*"uvwuvw", *[None] * 294]
    with pytest.warns(UserWarning, match="75 clusters were asked for") as caught:
        model = MultiViewClustering(75, random_state=0).fit(X, known=known)
    assert set(model.labels_) == set(range(model.n_clusters_))
    assert f"the result has {model.n_clusters_}." in str(caught[-1].message)
