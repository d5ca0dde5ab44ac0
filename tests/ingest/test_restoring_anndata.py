import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nearkin.ingest.convert import as_dataset
from nearkin.ingest.restore import like_input

anndata = pytest.importorskip("anndata")


@pytest.mark.filterwarnings("ignore:Variable names")
def test_a_view_with_repeated_symbols_gains_samples():
    views = [
        anndata.AnnData(pd.DataFrame(np.eye(2, 3), list("ab"), list("zyz"))),
        pd.DataFrame({"x": [1.5, 2.5, 3.5]}, list("abc")),
    ]
    dataset = as_dataset(views)
    filled = {view.name: np.nan_to_num(view.values) for view in dataset.views}
    restored = like_input(views, dataset, filled)[0]
    assert list(restored.var_names) == list("zyz")
    assert_array_equal(restored.X, [[1, 0, 0], [0, 1, 0], [0, 0, 0]])
