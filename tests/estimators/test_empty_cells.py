"""A row with empty cells is placed by the cells that it has, and not pulled to the middle."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from nearkin import MultiViewClustering


@pytest.fixture(scope="module")
def groups():
    """Three groups in a row, so that the mean of every column lies in the second."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=240)
    values = 8.0 * truth[:, None] + rng.normal(size=(240, 8))
    is_kept = rng.random(values.shape).argsort(axis=1) < 3
    return values, np.where(is_kept, values, np.nan), truth


def test_new_rows_that_lack_most_cells_keep_their_clusters(groups):
    whole, holed, _ = groups
    model = MultiViewClustering(3, random_state=0).fit(whole)
    assert np.mean(model.predict(holed) == model.labels_) > 0.95


def test_a_table_that_lacks_most_cells_gives_its_groups(groups):
    _, holed, truth = groups
    assert adjusted_rand_score(truth, MultiViewClustering(random_state=0).fit_predict(holed)) > 0.95
