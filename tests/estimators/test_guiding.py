"""A few known labels name the clusters and steer them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin import MultiViewClustering

NAMES = np.array(["a", "b", "c"], object)


def names_of(model, labels=None):
    return np.array(model.cluster_names_)[model.labels_ if labels is None else labels]


def few_labels(truth, classes=(0, 1, 2)):
    known = np.full(len(truth), None)
    for number in classes:
        known[np.flatnonzero(truth == number)[:5]] = NAMES[number]
    return known


def test_a_wrong_label_stays_alone_and_is_listed(method, data, tmp_path):
    known, expected = few_labels(data.truth), NAMES[data.truth]
    wrong = np.flatnonzero(data.truth == 0)[7]
    known[wrong] = expected[wrong] = "c"
    model = method.fit(data.views, data.adjacency, known=known)
    assert np.count_nonzero(names_of(model) != expected) <= 1
    assert model.known_.query("contradicted").to_numpy().tolist() == [[wrong, "c", "a", True]]
    model.save(tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    predicted = loaded.predict(data.views, **method.graph(data.adjacency))
    assert np.flatnonzero(predicted != model.labels_).tolist() == [wrong]
    assert [name[0] for name in names_of(loaded.cut(7))] == list(names_of(model))


def test_a_clear_group_without_labels_is_a_cluster_of_its_own(default_method, data):
    known = few_labels(data.truth, classes=(0, 2))
    model = default_method.fit(data.complete, data.adjacency, "auto", known=known)
    assert np.mean(names_of(model) == np.array(["a", "1", "c"])[data.truth]) > 0.98


def test_labels_choose_a_grouping_that_the_plain_fit_passes_over():
    rng = np.random.default_rng(0)
    wanted, size = rng.integers(2, size=200), rng.normal(0, 5, (200, 1))
    X = size + rng.normal(0, 0.2, (200, 4)) + np.outer(wanted, [1, -1, 0, 0])
    table = pd.DataFrame(X, [f"s{row}" for row in range(200)])
    known = pd.Series(few_labels(wanted, (0, 1)), table.index).dropna()[::-1]
    model = MultiViewClustering(2, random_state=0).fit(table, known=known)
    assert np.mean(names_of(model) == NAMES[wanted]) > 0.97


def test_labels_choose_the_edges_where_the_features_say_something_else(data, plant):
    features = plant(seed=1).complete[0]
    model = nearkin.GraphClustering(3, graph_trust=0.1, random_state=0)
    model.fit(features, adjacency=data.adjacency, known=few_labels(data.truth))
    assert np.mean(names_of(model) == NAMES[data.truth]) > 0.9
    assert np.mean(model.predict(features, adjacency=data.adjacency) == model.labels_) > 0.98


def test_copies_of_one_row_keep_their_different_labels(data):
    known = {0: "a", 1: "b", 2: "b", 30: "c"}
    model = MultiViewClustering(random_state=0).fit(data.complete[0][:3].repeat(20, 0), known=known)
    assert names_of(model)[list(known)].tolist() == list(known.values())


def test_y_never_reaches_the_fit(data):
    model = MultiViewClustering(3, random_state=0)
    plain = model.fit(data.views).labels_
    assert_array_equal(model.fit(data.views, np.arange(120) % 3).labels_, plain)
    assert model.known_ is None


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (["a", "b"], "an entry for each of the 120"),
        ([None] * 120, "holds no label"),
        ({"x": "a"}, "has the ids 'x'"),
        (np.arange(120) % 4, "4 classes, which do not fit in 3"),
    ],
)
def test_bad_labels_say_why(data, known, message):
    with pytest.raises(ValueError, match=message):
        MultiViewClustering(3).fit(data.views, known=known)
