"""The formulas that spare a slow import equal those of SciPy and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import normalize

from nearkin.numerics.rows import row_shares
from nearkin.numerics.statistics import hypergeometric_tail, mutual_share, rand_index

RNG = np.random.default_rng(0)
LABELS = {
    "one": np.zeros(60, int),
    "each alone": np.arange(60),
    "three": np.arange(60) % 3,
    "with gaps": 2 * RNG.integers(5, size=60),
    "nearly three": np.arange(60) % 3 * (RNG.random(60) < 0.8),
}


@pytest.mark.parametrize("first", LABELS.values(), ids=LABELS)
def test_agreement_equals_scikit_learns(first):
    for second in LABELS.values():
        assert rand_index(first, second) == pytest.approx(adjusted_rand_score(first, second))
        expected = normalized_mutual_info_score(first, second)
        assert mutual_share(first, second) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("total", [2, 30, 1000, 1_000_000])
def test_the_hypergeometric_tail_equals_scipys(total):
    all_hits, count = np.random.default_rng(0).integers(total + 1, size=(2, 200))
    mean = all_hits * count / total
    hits = np.ceil(mean + np.arange(200) % 5 * np.sqrt(mean)).clip(0, np.minimum(all_hits, count))
    expected = stats.hypergeom.sf(hits - 1, total, all_hits, count)
    assert_allclose(hypergeometric_tail(hits, total, all_hits, count), expected, 1e-6, 1e-200)


def test_shares_of_dense_and_sparse_rows():
    amounts = np.array([[0, 0, 0], [1e-20, 3e-20, 0], [1, 2, 5]])
    expected = [[0, 0, 0], [0.25, 0.75, 0], *normalize(amounts[2:], "l1")]
    assert_allclose(row_shares(amounts), expected)
    assert_allclose(row_shares(sparse.csr_array(amounts)).toarray(), expected)
