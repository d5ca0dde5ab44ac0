"""The judge's scores and the linkage, against literal transcriptions."""

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from nearkin.core.cluster.linkage import WARD, groups_after, merges
from nearkin.methods.auto.judge import edge_gain, weakest_gap, word_gain


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_edge_gain_is_the_information_between_the_ends(rng):
    edges, labels = np.triu(rng.random((40, 40)) < 0.2, 1), rng.integers(3, size=40)
    edges = sparse.csr_array(edges + edges.T, dtype=float)
    ends = mutual_info_score(*(labels[end] for end in edges.nonzero()))
    assert edge_gain(edges, np.arange(40), labels) == pytest.approx(ends * edges.nnz / 2 / 40)


def test_words_gain_only_where_they_differ_by_cluster(rng):
    labels = np.arange(200) % 4
    for rates, least, most in [(np.full((4, 300), 0.1), -5, 0), (rng.beta(1, 9, (4, 300)), 3, 20)]:
        words = sparse.csr_array(rng.random((200, 300)) < rates[labels], dtype=float)
        assert least < word_gain(words, labels) < most


@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("width", [1, 5, 300])
def test_one_mode_has_no_gap_and_two_have(rng, law, width):
    points = getattr(rng, law)(size=(400, width))
    labels = (points[:, 0] > np.median(points[:, 0])).astype(int)
    assert weakest_gap(points, labels) < 3
    assert weakest_gap(points + 12 * points.std() * labels[:, None], labels) > 10


@pytest.mark.parametrize("count", [2, 5, 17])
def test_wards_linkage_equals_scipys(rng, count):
    points = rng.normal(size=(40, 3))
    ours = groups_after(merges(points, np.arange(40), WARD), count)
    assert adjusted_rand_score(ours, hierarchy.cut_tree(hierarchy.ward(points), count).ravel()) == 1
