import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency, false_discovery_control, fisher_exact, kruskal

from nearkin.analysis import associations, find_associations
from nearkin.analysis.artefacts import gap_warnings, mirror_warnings
from nearkin.analysis.associations import association
from nearkin.ingest.convert import as_dataset

N = 200
LABELS = np.arange(N) % 2
UNRELATED = np.arange(N) // 2 % 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_measurement_gives_epsilon_squared_above_chance(rng):
    values = rng.normal(LABELS)
    statistic = kruskal(values[LABELS == 0], values[LABELS == 1]).statistic
    assert association(LABELS, pd.Series(values)) == pytest.approx((statistic - 1) / (N - 2))


def test_categories_give_cramers_v_squared_above_chance(rng):
    levels = LABELS + rng.integers(2, size=N)
    found, chance = chi2_contingency(pd.crosstab(LABELS, levels)).statistic / N, 2 / (N - 1)
    assert association(LABELS, pd.Series(levels)) == pytest.approx((found - chance) / (1 - chance))


def test_many_small_categories_are_not_mistaken_for_a_relation(rng):
    assert association(LABELS, pd.Series(rng.permutation(N) // 2).astype(str)) < 0.2


def test_unknown_values_are_left_out():
    assert association(LABELS, pd.Series(LABELS).where(UNRELATED == 0)) == pytest.approx(1)


@pytest.mark.parametrize("column", [["a"] * N, [None] * N, list(map(str, range(N)))])
def test_some_columns_have_nothing_to_compare(column):
    assert association(LABELS, pd.Series(column)) is None


def with_artefact(name, group, rng):
    noise = rng.normal(size=(N, 12))
    counts = rng.poisson(1 + 9 * group[:, None], (N, 12))
    hubs = rng.random((N, N)) < 0.02 + 0.5 * np.outer(group, group)
    return {
        "which views are missing": as_dataset([noise, noise], present=np.c_[np.ones(N), group]),
        "the empty cells": as_dataset(np.where(np.outer(group, range(12)) > 5, np.nan, noise)),
        "the batch": as_dataset([noise, noise], batch=group),
        "the count depth of 'dense'": as_dataset({"dense": counts}),
        "the count depth of 'sparse'": as_dataset({"sparse": csr_array(counts)}),
        "the nodes' degree": as_dataset(None, adjacency=csr_array(hubs)),
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        "which views are missing",
        "the empty cells",
        "the batch",
        "the count depth of 'dense'",
        "the count depth of 'sparse'",
        "the nodes' degree",
    ],
)
def test_an_artefact_is_named_only_if_the_clusters_follow_it(name, rng):
    (warning,) = mirror_warnings(with_artefact(name, LABELS, rng), LABELS)
    assert f"mostly mirror {name}" in warning
    assert mirror_warnings(with_artefact(name, UNRELATED, rng), LABELS) == []


def test_a_batch_that_holds_both_clusters_clears_the_others(rng):
    batch = np.where(np.arange(N) < 50, 2, LABELS)
    assert association(LABELS, pd.Series(batch)) > 0.7
    assert mirror_warnings(as_dataset(rng.normal(size=(N, 2)), batch=batch), LABELS) == []


def test_measurements_and_ratings_have_no_count_depth(rng):
    values = 3 * rng.random((N, 12)) + 2 * LABELS[:, None]
    assert mirror_warnings(as_dataset([values, values.round()]), LABELS) == []


def test_a_batch_in_the_sheet_is_named_unless_the_fit_was_given_one(rng):
    values = rng.normal(size=(N, 2))
    sheet = pd.DataFrame({"seq_batch": LABELS, "plate": UNRELATED, "platelets": LABELS})
    (warning,) = mirror_warnings(as_dataset(values), LABELS, sheet)
    assert "'seq_batch'" in warning and "--batch" in warning
    assert mirror_warnings(as_dataset(values, batch=UNRELATED), LABELS, sheet) == []


def test_each_column_gets_a_fitting_test_and_all_are_corrected(rng):
    sheet = pd.DataFrame({"age": rng.normal(0.3 * LABELS), "sex": rng.random(N) < 0.5, "id": "x"})
    sheet["rare"] = pd.Series(LABELS[:6])
    found = find_associations(LABELS, sheet).set_index("column")
    assert found["count"].tolist() == [N, N, N, 6]
    expected = [
        kruskal(*(ages for _, ages in sheet["age"].groupby(LABELS))).pvalue,
        chi2_contingency(pd.crosstab(LABELS, sheet["sex"]), correction=False).pvalue,
        fisher_exact([[3, 0], [0, 3]]).pvalue,
    ]
    tested = found.drop("id")
    np.testing.assert_allclose(tested["p_value"], expected, rtol=0.05)
    np.testing.assert_allclose(tested["p_adjusted"], false_discovery_control(tested["p_value"]))
    assert found.loc["rare", "association"] == 1 and found.loc["rare", "p_adjusted"] > 0.05


def test_one_cluster_made_of_a_gap_is_named_among_others(rng):
    labels = np.where(np.arange(N) < 16, 4, np.arange(N) % 4)
    views = dict.fromkeys(["rna", "drugs"], rng.normal(size=(N, 2)))
    (warning,) = gap_warnings(as_dataset(views, present=np.c_[np.ones(N), labels != 4]), labels)
    assert "Cluster 4 is made of samples that lack the view 'drugs': 16 of its 16" in warning
    at_random = np.c_[np.ones(N), rng.random(N) < 0.5]
    assert gap_warnings(as_dataset(views, present=at_random), labels) == []


def test_a_cluster_that_lacks_most_cells_of_a_view_is_named(rng):
    labels, values = np.arange(N) % 5, rng.normal(size=(N, 10))
    values[labels == 3, 2:] = np.nan
    (warning,) = gap_warnings(as_dataset({"mutations": values}), labels)
    assert "Cluster 3 is made of samples that lack most of the view 'mutations'" in warning


def test_nodes_with_nothing_but_a_loop_are_named():
    links = np.eye(N) + np.outer(LABELS, LABELS)
    (made_of,) = gap_warnings(as_dataset(None, adjacency=links), LABELS)
    assert "Cluster 0 is made of samples that lack links" in made_of
    assert gap_warnings(as_dataset(None, adjacency=links), LABELS - 1) == []


def test_unassigned_samples_are_no_cluster():
    labels = np.where(UNRELATED, -1, LABELS)
    (row,) = find_associations(labels, {"x": labels < 0}).itertuples()
    assert row.count == N // 2 and pd.isna(row.association)


def test_a_large_sparse_table_finds_nothing_in_a_random_column(rng, monkeypatch):
    monkeypatch.setattr(associations, "_MOST_DRAWS", 199)
    labels, column = (np.append(np.arange(1, 50), np.zeros(950, int)) for _ in range(2))
    sheet = {n: rng.permutation(column).astype(str) for n in range(40)} | {
        "own": column.astype(str)
    }
    *by_chance, own = find_associations(labels, sheet).itertuples()
    assert np.mean([row.p_value < 0.05 for row in by_chance]) <= 0.1
    assert (own.p_value, own.p_is_bound) == (1 / 200, True)
