"""The one matrix that the baseline, k-means, and other people's methods get of the views."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import spread

_SPARSE_COMPONENTS = 128


def mean_fill(dataset: Dataset, random_state: int | None) -> Array:
    """The views side by side, centred and scaled, so that zero in their gaps is the mean."""
    return np.hstack([_fill(view, random_state) for view in dataset.views if view.present.any()])


def _fill(view: View, random_state: int | None) -> Array:
    from sklearn.preprocessing import StandardScaler  # Slow to import.

    observed = view.values[view.present]
    if isinstance(observed, np.ndarray):
        scaled = StandardScaler().fit_transform(observed[:, ~np.isnan(observed).all(axis=0)])
    else:
        scaled = _narrow(observed, random_state)
    filled = spread(scaled.astype(np.float32), np.flatnonzero(view.present), len(view.present))
    return np.nan_to_num(filled, copy=False)


def _narrow(rows: csr_array, random_state: int | None) -> Array:
    """Centring would make a wide sparse view dense, so it is narrowed first."""
    from sklearn.decomposition import TruncatedSVD  # Slow to import.
    from sklearn.preprocessing import normalize

    unit = normalize(rows)
    if unit.shape[1] > _SPARSE_COMPONENTS:
        narrow = TruncatedSVD(_SPARSE_COMPONENTS, random_state=random_state).fit_transform(unit)
    else:
        narrow = unit.toarray()
    narrow -= narrow.mean(axis=0)
    return narrow / (narrow.std() or 1)
