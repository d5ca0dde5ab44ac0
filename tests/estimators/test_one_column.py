"""No single column makes the clusters, and trifles do not move them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score

from nearkin import MultiViewClustering

N = 900
TRUTH = np.arange(N) % 3
WORDS = ["seat", "food", "crew", "price", "delay", "wifi"]


def fit(X, n_clusters="auto", seed=0):
    return MultiViewClustering(n_clusters, random_state=seed).fit(X)


def optional(values, rng):
    return pd.Series(values).mask(rng.random(N) < 0.28)


def hinting(n_levels, rng):
    """Levels of which three in ten follow the groups."""
    levels = np.where(rng.random(N) < 0.3, 3 * rng.integers(n_levels // 3, size=N) + TRUTH, -1)
    return [f"level {at if at >= 0 else rng.integers(n_levels)}" for at in levels]


COLUMNS = {
    "many levels": lambda rng: hinting(44, rng),
    "a blank category": lambda rng: optional(hinting(3, rng), rng),
    "a blank number": lambda rng: optional(rng.normal(50 + TRUTH, 5), rng),
    "blank answers": lambda rng: optional(
        [";".join(rng.choice(WORDS, 2, replace=False)) for _ in TRUTH], rng
    ),
    "many zeros": lambda rng: rng.gamma(4, 5, N) * (rng.random(N) > 0.4),
    "a flag": lambda rng: rng.integers(2, size=N),
    "postal codes": lambda rng: rng.choice(rng.integers(10_000, 99_999, 25), N),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_one_column_does_not_cut_measured_groups(kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(4 * np.eye(3, 5)[TRUTH] + 2 * TRUTH[:, None])).add_prefix("x")
    assert adjusted_rand_score(TRUTH, fit(table.assign(other=COLUMNS[kind](rng))).labels_) > 0.95


def test_a_category_of_many_levels_does_not_drown_the_ratings():
    rng = np.random.default_rng(0)
    means = np.array([[2] * 6, [4.3] * 3 + [2] * 3, [4.3] * 6])
    ratings = pd.DataFrame(rng.normal(means[TRUTH], 0.7).round().clip(1, 5)).add_prefix("rating")
    assert adjusted_rand_score(TRUTH, fit(ratings.assign(airline=hinting(44, rng))).labels_) > 0.95


@pytest.mark.parametrize("share", [0.1, 0.4, 0.7])
def test_zeros_in_unrelated_columns_are_no_clusters(share):
    rng = np.random.default_rng(0)
    assert fit(rng.gamma(4, 7, (N, 6)).round(2) * (rng.random((N, 6)) > share)).n_clusters_ == 1


def test_the_reported_table_of_zeros_has_no_clusters(shared):
    table = pd.read_csv(shared / "files/reports/many_zeros/zi.csv", index_col=0)
    assert fit(table).n_clusters_ == 1


def test_a_pile_far_outside_its_column_is_a_cluster():
    rng = np.random.default_rng(0)
    is_off = TRUTH == 0
    X = np.c_[rng.normal(100, 5, N) * ~is_off, rng.normal(size=N)]
    assert adjusted_rand_score(is_off, fit(X).labels_) == 1


TRIFLES = {
    "three outlying rows": lambda X: np.r_[X, X[:3] * [[10], [30], [100]]],
    "a constant column": lambda X: np.c_[np.full(len(X), 7.0), X],
}


@pytest.mark.parametrize("trifle", TRIFLES)
def test_trifles_move_the_clusters_no_more_than_a_seed_does(trifle):
    X = load_breast_cancer().data
    agreements = []
    for seed in range(3):
        changed = fit(TRIFLES[trifle](X), seed=seed).labels_[: len(X)]
        agreements.append(adjusted_rand_score(fit(X, seed=seed).labels_, changed))
    assert min(agreements) > 0.85


@pytest.mark.parametrize("evidence", ["exclusion", "marking"])
def test_a_few_telling_mutations_keep_their_view(evidence):
    rng = np.random.default_rng(0)
    subtypes = TRUTH[:200]
    rna = rng.normal(rng.normal(0, 0.5, (3, 200))[subtypes])
    rna[:20] = np.nan
    mutations = rng.random((200, 12)) < 0.15
    if evidence == "exclusion":
        draws = rng.random(200)
        mutations[:, :2] = np.c_[draws < 0.3, draws > 0.7]
    else:
        mutations[:, :2] = rng.random((200, 2)) < 0.05 + 0.35 * np.eye(3, 2)[subtypes]
    model = fit({"rna": rna, "mutations": mutations.astype(float)}, 3)
    assert model.choices_["views"]["mutations"]["weight"] > 0
    assert model.labels_.min() == 0
    assert adjusted_rand_score(subtypes[20:], model.labels_[20:]) > 0.95
