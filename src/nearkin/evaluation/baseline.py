"""The baseline that any method should beat: fill the gaps with means, then run k-means."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import StandardScaler, normalize

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError

_SPARSE_COMPONENTS = 128
_RESTARTS = 3


class MeanFillKMeans(ClusterMixin, BaseEstimator):
    """K-means on the views side by side. The graph and the batches are ignored."""

    def __init__(self, n_clusters: int = 8, *, random_state: int | None = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, dataset: Dataset, y: None = None) -> Self:
        if not any(view.present.any() for view in dataset.views):
            raise InputError("kmeans needs features, and no sample has any. Leave kmeans out.")
        if self.n_clusters > len(dataset):
            raise InputError(f"{len(dataset)} samples cannot form {self.n_clusters} clusters.")
        kmeans = KMeans(
            self.n_clusters, n_init=_RESTARTS, copy_x=False, random_state=self.random_state
        )
        self.labels_ = kmeans.fit_predict(mean_fill(dataset, self.random_state))
        return self


def mean_fill(dataset: Dataset, random_state: int | None) -> Array:
    """The views side by side, centred and scaled, so that zero in their gaps is the mean."""
    return np.hstack([_fill(view, random_state) for view in dataset.views if view.present.any()])


def _fill(view: View, random_state: int | None) -> Array:
    observed = view.values[view.present]
    if isinstance(observed, np.ndarray):
        scaled = StandardScaler().fit_transform(observed[:, ~np.isnan(observed).all(axis=0)])
    else:
        scaled = _narrow(observed, random_state)
    filled = np.zeros((len(view.present), scaled.shape[1]), dtype=np.float32)
    filled[view.present] = np.nan_to_num(scaled, copy=False)
    return filled


def _narrow(rows: csr_array, random_state: int | None) -> Array:
    """Centring would make a wide sparse view dense, so it is narrowed first."""
    unit = normalize(rows)
    if unit.shape[1] > _SPARSE_COMPONENTS:
        narrow = TruncatedSVD(_SPARSE_COMPONENTS, random_state=random_state).fit_transform(unit)
    else:
        narrow = unit.toarray()
    narrow -= narrow.mean(axis=0)
    return narrow / (narrow.std() or 1)
