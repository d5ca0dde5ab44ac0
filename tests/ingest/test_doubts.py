import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

from nearkin.ingest.convert import as_dataset

rng = np.random.default_rng(0)
COUNTS = rng.poisson(rng.gamma(1, 4, 50) * rng.lognormal(0, 0.4, (200, 1))).astype(float)
LOG_INTENSITIES = rng.normal(rng.normal(24, 2, 50), 1.2, (200, 50))
DETECTED = rng.random((200, 50)) > 0.2


def doubts(X, **keywords):
    with warnings.catch_warnings(record=True, action="always") as caught:
        as_dataset(X, wary=True, **keywords)
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_rows_of_zeros_are_named_unless_they_are_absent(container):
    has = ~np.isin(np.arange(200), [3, 17])
    views = {"rna": COUNTS, "adt": container(COUNTS * has[:, None])}
    assert "View 'adt': rows that are all zero ('3', '17')" in doubts(views)
    assert not doubts(views, present=np.c_[np.ones(200), has])


@pytest.mark.parametrize("values", [LOG_INTENSITIES, 2**LOG_INTENSITIES])
def test_zeros_far_below_the_rest_look_like_gaps(values):
    assert "20% of the values are zeros that look like gaps" in doubts(values * DETECTED)
    assert not doubts(np.where(DETECTED, values, np.nan))


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(COUNTS, id="counts"),
        pytest.param(np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True) / 50), id="logs"),
        pytest.param(rng.random((200, 20)) < 0.05, id="rare mutations"),
        pytest.param(load_digits().data, id="pixels"),
        pytest.param(LOG_INTENSITIES.clip(24) - 24, id="rectified"),
    ],
)
def test_true_zeros_raise_no_doubt(values):
    assert not doubts(values)


def test_levels_and_ids_that_differ_by_case_or_spaces_are_named():
    frame = pd.DataFrame({"sex": ["M", "m", "F"] * 2}, ["a", "b", "c", "d", "e", "A"])
    assert "column 'sex': some names differ only by case or spaces ('M' and" in doubts(frame)
    assert "('a' and 'A')" in doubts(frame)
