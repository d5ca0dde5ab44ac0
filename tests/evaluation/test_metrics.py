from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from nearkin.data.errors import InputError
from nearkin.evaluation import accuracy, macro_f1, nrmse, score

labelings = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30)


@given(labelings)
def test_accuracy_is_the_best_of_all_namings(pairs):
    truth, clusters = np.transpose(pairs)
    best = max(np.mean(np.array(names)[clusters] == truth) for names in permutations(range(4)))
    assert accuracy(truth, clusters) == pytest.approx(best)


@given(labelings, st.randoms())
def test_scores_ignore_names_and_the_order_of_rows(pairs, random):
    truth, clusters = np.transpose(random.sample(pairs, len(pairs)))
    renamed = score([f"class {label}" for label in truth], 7 - clusters)
    assert renamed == pytest.approx(score(*np.transpose(pairs)))


def test_scores_of_a_case_worked_out_on_paper():
    # The table of classes by clusters is [[2, 1], [0, 3]].
    information = np.log(2) / 3 + np.log(0.5) / 6 + np.log(1.5) / 2
    entropies = np.log(2) + np.log(3) - 2 / 3 * np.log(2)
    assert score(list("aaabbb"), [1, 1, 0, 0, 0, 0]) == pytest.approx(
        {"acc": 5 / 6, "nmi": 2 * information / entropies, "ari": 12 / 37, "f1": 29 / 35}
    )


def test_f1_is_scikit_learns_once_the_clusters_are_named():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    named = np.where(rng.random(200) < 0.7, truth, rng.integers(4, size=200))
    expected = f1_score(truth, named, average="macro")
    assert macro_f1(truth, (named + 1) % 4) == pytest.approx(expected)


def test_surplus_clusters_and_classes_count_against_the_score():
    assert accuracy([0, 0, 0, 0], [0, 0, 1, 2]) == 0.5
    assert macro_f1([0, 0, 0, 1], [0, 0, 0, 0]) == pytest.approx((6 / 7 + 0) / 2)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_samples_of_unknown_class_are_left_out(gap):
    assert set(score(["a", gap, "b", "b"], [0, 0, 1, 1]).values()) == {1}


def test_nrmse_divides_by_the_range_and_skips_unknown_cells():
    assert nrmse([[0, 10], [np.nan, 5]], [[2, 8], [99, 7]]) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("metric", "truth", "found", "cause"),
    [
        (score, [0, 1], [0, 1, 1], "one class and one cluster"),
        (score, [None, None], [0, 1], "No sample has a known class"),
        (accuracy, np.arange(6000), np.arange(6000), "too many to match"),
        (nrmse, [1, 2], [1], "same rows and columns"),
        (nrmse, [1, 1], [1, 2], "must vary"),
    ],
)
def test_bad_input_names_its_cause(metric, truth, found, cause):
    with pytest.raises(InputError, match=cause):
        metric(truth, found)


@pytest.mark.parametrize("kind", [int, str])
def test_unassigned_samples_are_no_cluster_and_never_right(kind):
    truth, clusters = list("aabbcc"), np.array([0, 0, 1, 1, -1, -1]).astype(kind)
    alone = score(truth, [0, 0, 1, 1, 2, 3])["ari"]
    expected = {"acc": 2 / 3, "nmi": 2 / 3, "ari": alone, "f1": 2 / 3}
    assert score(truth, clusters) == pytest.approx(expected)
    assert set(score(truth, np.full(6, -1).astype(kind)).values()) == {0}
