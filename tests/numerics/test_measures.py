"""The silhouette, against its library counterpart."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from nearkin.numerics import kmeans as measures

LABELS = np.array([9] + [0, 2, 5] * 20)


@pytest.fixture
def points():
    return (np.random.default_rng(0).normal(size=(61, 4)) + LABELS[:, None]).astype(np.float32)


def test_the_silhouette_equals_scikit_learns(points):
    expected = silhouette_score(points, LABELS, metric="sqeuclidean")
    assert measures.silhouette(points, LABELS) == pytest.approx(expected, rel=1e-4)
