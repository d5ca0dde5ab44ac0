"""An option that would do nothing is an error."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import nearkin
from nearkin.data.errors import InputError

X = make_blobs(60, n_features=12, random_state=0)[0]
BATCH = np.arange(60) % 2
RING = np.roll(np.eye(60), 1, axis=1)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "transform", "novelty", "impute"])
def test_a_model_without_batches_refuses_them(method):
    model = nearkin.MultiViewClustering(3, random_state=0).fit(X)
    with pytest.raises(InputError, match="fitted without batches"):
        getattr(model, method)(X, batch=BATCH)


def test_tl_predict_refuses_a_batch_key():
    adata = pytest.importorskip("anndata").AnnData(X)
    adata.obs["donor"] = BATCH
    model = nearkin.tl.cluster(adata, 3, return_model=True)
    with pytest.raises(InputError, match="fitted without batches"):
        nearkin.tl.predict(adata, model, batch_key="donor")


@pytest.mark.parametrize("batch", [np.zeros(60), BATCH, np.arange(60)])
@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        ("MultiViewClustering", {}),
        ("GraphClustering", {"adjacency": RING}),
        ("SpatialClustering", {"coordinates": X[:, :2]}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_model_with_any_batches_takes_them(estimator, data, batch):
    model = getattr(nearkin, estimator)(3, random_state=0).fit(X, batch=batch, **data)
    np.testing.assert_array_equal(model.predict(X, batch=batch, **data), model.labels_)


def test_a_graph_without_features_refuses_batches():
    with pytest.raises(InputError, match="there are none"):
        nearkin.GraphClustering(3).fit(None, adjacency=RING, batch=BATCH)
