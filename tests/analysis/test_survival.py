"""The remission times of Freireich et al. (1963), Blood 21, 699, the usual worked example."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, logrank

from nearkin.analysis import compare_survival
from nearkin.analysis.survival import read_outcome
from nearkin.data.errors import InputError

RELAPSED = [6, 6, 6, 7, 10, 13, 16, 22, 23]
CENSORED = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
WEEKS = np.array([*RELAPSED, *CENSORED, *PLACEBO])
EVENT = np.repeat([1, 0, 1], [9, 12, 21])
ARM = np.repeat([0, 1], 21)


def test_the_published_curve_medians_and_test():
    found = compare_survival(ARM, WEEKS, EVENT)
    steps = found.curves.query("cluster == 0 and events > 0")
    assert steps["at_risk"].tolist() == [21, 17, 15, 12, 11, 7, 6]
    assert steps["survival"].round(3).tolist() == [0.857, 0.807, 0.753, 0.69, 0.627, 0.538, 0.448]
    assert steps[["lower", "upper"]].iloc[0].round(3).tolist() == [0.62, 0.952]
    assert found.clusters["median"].tolist() == [23, 8]
    assert (round(found.statistic, 2), found.degrees_of_freedom) == (16.79, 1)
    assert found.p_value == pytest.approx(4.17e-5, rel=0.01)


def test_four_clusters_of_one_law_give_even_p_values():
    rng, labels = np.random.default_rng(0), np.arange(80) % 4
    draws = [
        compare_survival(labels, rng.exponential(size=80), rng.random(80) < 0.7) for _ in range(20)
    ]
    assert draws[0].degrees_of_freedom == 3
    assert 0.3 < np.mean([draw.p_value for draw in draws]) < 0.7


@pytest.mark.parametrize(
    "words",
    [
        ("0:LIVING", "1:DECEASED"),
        ("0:DiseaseFree", "1:Recurred/Progressed"),
        ("DiseaseFree", "Recurred/Progressed"),
        ("Alive ", "Dead"),
        ("no", "YES"),
        ("0.0", "1.0"),
        (False, True),
    ],
)
def test_events_may_be_words(words):
    assert round(compare_survival(ARM, WEEKS, np.array(words)[EVENT]).statistic, 2) == 16.79


def test_unknown_outcomes_are_left_out_and_series_are_joined_by_id():
    sheet = pd.DataFrame({"t": [*WEEKS, "[Not Available]", 3], "e": [*EVENT, 1, None]})
    sheet = sheet.rename(index="p{}".format)
    ids, shuffled = [*sheet.index, "not in the sheet"], sheet.sample(frac=1, random_state=0)
    found = compare_survival([*ARM, 0, 1, 2], shuffled["t"], shuffled["e"], ids=ids)
    assert (round(found.statistic, 2), found.n_left_out) == (16.79, 3)


@pytest.mark.parametrize(
    ("labels", "time", "event"),
    [
        ([0, 0, 0], [1, 2, 3], [1, 1, 0]),
        ([0, 1, 1], [1, 2, 3], [0, 0, 0]),
        ([0, 1, 1], [1, 2, 3], [0, 1, 1]),
        ([0, 1, 1], [0, 0, 0], [1, 1, 1]),
    ],
)
def test_with_nothing_to_compare_there_are_curves_but_no_test(labels, time, event):
    found = compare_survival(labels, time, event)
    assert found.p_value is None
    assert found.clusters["samples"].sum() == 3


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        ([5, -2], [1, 0], r"'t' is negative for 'b' \(-2\)"),
        (["5 days", 2], [1, 0], "'t' holds '5 days'"),
        ([5, np.inf], [1, 0], "'t' holds 'inf'"),
        ([5, 2], [1, 2], "'e' holds '2'"),
        ([5, 2], ["dead", "lost"], "'e' holds 'lost'"),
        ([5, None], [None, 1], "No sample has both"),
    ],
)
def test_bad_outcomes_name_their_cause(time, event, message):
    with pytest.raises(InputError, match=message):
        read_outcome(pd.DataFrame({"t": time, "e": event}, ["a", "b"]), "t", "e")


def test_a_cluster_that_left_before_the_first_event_does_not_change_scipys_test():
    arms = [
        CensoredData.right_censored(WEEKS[rows], EVENT[rows] == 0) for rows in (ARM == 0, ARM == 1)
    ]
    found = compare_survival([0, *(ARM + 1)], [0.5, *WEEKS], [0, *EVENT])
    assert found.degrees_of_freedom == 1
    assert found.p_value == pytest.approx(logrank(*arms).pvalue)
