"""Cluster labels, as every analysis takes them. -1 is unassigned, and in no comparison."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError


def checked_labels(labels: ArrayLike, n_samples: int | None = None) -> Array:
    clusters = np.asarray(labels)
    if clusters.dtype.kind not in "iu" or clusters.ndim != 1 or clusters.min(initial=0) < -1:
        raise InputError(
            "labels must be clusters numbered from 0, or -1 for none, such as a model's labels_."
        )
    if n_samples not in (None, len(clusters)):
        raise InputError(f"There are {n_samples:,} samples, but {len(clusters):,} labels.")
    return clusters.astype(np.intp, copy=False)


def cluster_sizes(labels: Array, n_clusters: int = 1) -> Array:
    return np.bincount(labels[labels >= 0], minlength=n_clusters)


def common_parts(levels: Iterable[Array]) -> tuple[Array, Array]:
    """A number for each sample, shared by those that no level parts, and one row of each part."""
    parts: Any = 0
    for labels in levels:
        parts = pd.factorize(parts * (labels.max() + 2) + labels + 1)[0]
    examples = np.empty(parts.max() + 1, int)
    examples[parts] = np.arange(len(parts))
    return parts, examples
