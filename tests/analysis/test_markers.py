import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import false_discovery_control, fisher_exact

from nearkin.analysis import find_markers, moments
from nearkin.analysis.markers import contrasts_by_level, marker_table
from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset

LABELS = np.arange(60) % 3


@pytest.fixture
def genes():
    values = np.random.default_rng(0).normal(size=(60, 30))
    values[LABELS == 1, 4] += 5
    values[LABELS == 2, 7] -= 5
    return pd.DataFrame(values).add_prefix("gene")


def test_planted_markers_come_first_and_last(genes):
    markers = find_markers({"rna": genes}, LABELS, n_markers=2).groupby("cluster")["feature"]
    assert markers.first()[1] == "gene4"
    assert markers.last()[2] == "gene7"
    assert markers.size().tolist() == [4, 4, 4]


def test_each_row_is_the_literal_sum_over_observed_values(genes, monkeypatch):
    monkeypatch.setattr(moments, "BLOCK_CELLS", 200)
    genes = genes.mask(np.random.default_rng(1).random(genes.shape) < 0.3)
    present = np.c_[np.arange(60) >= 9, np.ones(60)]
    markers = find_markers({"rna": genes, "other": genes}, LABELS, present=present)
    rows = markers[markers["view"] == "rna"].to_dict("records")
    assert len(rows) == 60
    for row in rows:
        seen = genes[row["feature"]][9:].dropna()
        inside = LABELS[seen.index] == row["cluster"]
        means = seen[inside].mean(), seen[~inside].mean()
        assert row["count"] == inside.sum()
        assert (row["mean"], row["mean_elsewhere"]) == pytest.approx(means)
        assert row["effect"] == pytest.approx((means[0] - means[1]) / seen.std(ddof=0))


def test_sparse_equals_dense(genes):
    values = genes.clip(lower=0).to_numpy()
    present = np.c_[np.arange(60) >= 9, np.ones(60)]
    sparse = find_markers([csr_array(values)] * 2, LABELS, present=present)
    pd.testing.assert_frame_equal(sparse, find_markers([values] * 2, LABELS, present=present))


def test_one_stray_value_does_not_outrank_a_whole_cluster(genes):
    genes["rare"] = genes["gene0"].where(LABELS != 1)
    genes.loc[1, "rare"] = 6
    assert (
        find_markers(genes, LABELS, n_markers=1).query("cluster == 1")["feature"].iloc[0] == "gene4"
    )


def test_constants_and_a_single_cluster_have_no_markers(genes):
    assert find_markers(np.full((60, 2), 0.1), LABELS).empty
    assert find_markers(genes, np.zeros(60, dtype=int)).empty


@pytest.mark.parametrize("labels", [LABELS[1:], LABELS - 2, LABELS.astype(str)])
def test_wrong_labels_are_refused(genes, labels):
    with pytest.raises(InputError, match="labels"):
        find_markers(genes, labels)


def test_planted_markers_pass_their_test_and_noise_does_not(genes):
    passed = find_markers(genes, LABELS).query("p_adjusted < 0.05")
    assert set(passed["feature"]) == {"gene4", "gene7"}


@pytest.mark.parametrize("n_values", [1, 2])
def test_a_few_extreme_values_do_not_pass(genes, n_values):
    genes["rare"] = genes["gene0"].where(LABELS != 0)
    genes.loc[[0, 3][:n_values], "rare"] = 6
    (row,) = find_markers(genes, LABELS).query("cluster == 0 and feature == 'rare'").itertuples()
    assert (row.count, row.count_elsewhere) == (n_values, 40)
    assert row.effect > 3 and row.p_adjusted > 0.05


def test_zeros_and_ones_are_rates_with_fishers_test():
    rates = np.where(np.eye(3, 5)[LABELS], 0.8, 0.15)
    mutations = np.random.default_rng(0).random((60, 5)) < rates
    markers = find_markers(mutations.astype(float), LABELS)
    assert set(markers["test"]) == {"fisher"}
    p_values = []
    for row in markers.itertuples():
        inside, mutated = row.cluster == LABELS, mutations[:, int(row.feature)]
        assert row.mean == pytest.approx(mutated[inside].mean())
        side = "greater" if row.effect > 0 else "less"
        p_values.append(min(1, 2 * fisher_exact(pd.crosstab(inside, mutated), side).pvalue))
    expected = false_discovery_control(p_values + [1] * (15 - len(p_values)))
    np.testing.assert_allclose(markers["p_adjusted"], expected[: len(p_values)])


def test_wide_noise_has_no_marker_that_passes():
    noise = np.random.default_rng(0).standard_t(3, size=(60, 5000))
    assert find_markers(noise, LABELS)["p_adjusted"].min() > 0.05


def test_unassigned_samples_are_on_neither_side(genes):
    labels = np.where(np.arange(60) < 9, -1, LABELS)
    genes[:9] += 100
    pd.testing.assert_frame_equal(find_markers(genes, labels), find_markers(genes[9:], labels[9:]))


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_markers_of_counts_do_not_follow_depth(container):
    rates = np.full((60, 40), 20.0)
    rates[LABELS == 1, 7] *= 3
    counts = np.random.default_rng(0).poisson(rates * np.where(LABELS == 0, 5, 1)[:, None])
    raised = find_markers(container(counts), LABELS).query("p_adjusted < 0.01 and effect > 1")
    assert raised[["cluster", "feature"]].to_numpy().tolist() == [[1, "7"]]


def test_levels_found_together_equal_those_found_singly(genes):
    levels = {2: LABELS // 2, 6: np.arange(60) % 6, 4: np.arange(60) % 5 - 1}
    for level, found in contrasts_by_level(as_dataset(genes), levels).items():
        pd.testing.assert_frame_equal(marker_table(found), find_markers(genes, levels[level]))
