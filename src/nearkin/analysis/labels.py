"""Cluster labels, as every analysis takes them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError


def checked_labels(labels: ArrayLike, n_samples: int | None = None) -> Array:
    clusters = np.asarray(labels)
    if clusters.dtype.kind not in "iu" or clusters.ndim != 1 or clusters.min(initial=0) < 0:
        raise InputError("labels must be clusters numbered from 0, such as a model's labels_.")
    if n_samples not in (None, len(clusters)):
        raise InputError(f"There are {n_samples:,} samples, but {len(clusters):,} labels.")
    return clusters.astype(np.intp, copy=False)


def membership(labels: Array) -> csr_array:
    """Samples by clusters, with a 1 where the sample is a member."""
    return csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
