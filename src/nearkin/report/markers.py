"""The features that set each cluster apart from the others, from observed values only."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nearkin.data.convert import as_dataset
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import row_blocks

COLUMNS = ["view", "cluster", "feature", "effect", "mean", "mean_elsewhere", "count"]
_SMALLEST_EFFECT = 1e-3  # Below this, a difference is rounding.


@dataclass(frozen=True)
class Contrast:
    """Each cluster against all the others, in one view. The arrays are clusters by features."""

    view: str
    features: Array
    effect: Array
    mean: Array
    mean_elsewhere: Array
    count: Array

    def strongest(self, cluster: int, n_markers: int, sign: int = 1) -> Array:
        """Features by their evidence, so that two stray values do not outrank a hundred."""
        count, total = self.count[cluster], np.maximum(self.count.sum(axis=0), 1)
        effect = np.nan_to_num(sign * self.effect[cluster])
        evidence = np.where(
            effect > _SMALLEST_EFFECT, effect * np.sqrt(count * (1 - count / total)), 0
        )
        best = np.argsort(-evidence, kind="stable")[:n_markers]
        return best[evidence[best] > 0]


def find_markers(
    views: Any, labels: ArrayLike, *, present: Any = None, n_markers: int = 10
) -> pd.DataFrame:
    """The most raised and the most lowered features of each cluster, `n_markers` of each a view.

    `effect` is `mean` (in the cluster) minus `mean_elsewhere`, in standard deviations of the
    feature. `count` is the number of the cluster's samples in which the feature was observed.
    """
    return marker_table(contrasts(as_dataset(views, present=present), labels), n_markers)


def contrasts(dataset: Dataset, labels: ArrayLike) -> list[Contrast]:
    clusters = checked_labels(labels, len(dataset))
    return [_contrast(view, clusters) for view in dataset.views]


def marker_table(found: list[Contrast], n_markers: int = 10) -> pd.DataFrame:
    rows = []
    for each in found:
        measures = (each.effect, each.mean, each.mean_elsewhere, each.count)
        for cluster, effect in enumerate(each.effect):
            chosen = [*each.strongest(cluster, n_markers), *each.strongest(cluster, n_markers, -1)]
            rows += [
                (each.view, cluster, each.features[at], *(m[cluster, at] for m in measures))
                for at in sorted(chosen, key=effect.__getitem__, reverse=True)
            ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"effect": np.float32, "count": int})


def checked_labels(labels: ArrayLike, n_samples: int | None = None) -> Array:
    clusters = np.asarray(labels)
    if clusters.dtype.kind not in "iu" or clusters.ndim != 1 or clusters.min(initial=0) < 0:
        raise InputError("labels must be clusters numbered from 0, such as a model's labels_.")
    if n_samples not in (None, len(clusters)):
        raise InputError(f"There are {n_samples:,} samples, but {len(clusters):,} labels.")
    return clusters


def membership(labels: Array) -> csr_array:
    """Samples by clusters, with a 1 where the sample is a member."""
    return csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))


def _contrast(view: View, labels: Array) -> Contrast:
    count, sums, squares = _moments(view, csr_array(membership(labels) * view.present[:, None]))
    total, grand_sums = count.sum(axis=0), sums.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = sums / count
        elsewhere = np.where(total > count, (grand_sums - sums) / (total - count), np.nan)
        variance = squares / total - (grand_sums / total) ** 2
        effect = np.where(variance > 0, (mean - elsewhere) / np.sqrt(variance), np.nan)
    features = np.array(view.columns or range(view.values.shape[1]), dtype=str)
    return Contrast(view.name, features, effect, mean, elsewhere, count)


def _moments(view: View, members: csr_array) -> tuple[Array, Array, Array]:
    """Each feature's count and sum of observed values by cluster, and its sum of squares."""
    values = view.values
    count = np.repeat(members.sum(axis=0)[:, None], values.shape[1], axis=1)
    if isinstance(values, csr_array):
        squares = view.present @ values.power(2, dtype=float)
        return count, (members.T @ values).toarray(), squares
    sums, squares = np.zeros_like(count), np.zeros(values.shape[1])
    for rows in row_blocks(values):
        present = view.present[rows]
        block, by_cluster = values[rows][present].astype(float), members[rows][present].T
        if (gaps := np.isnan(block)).any():
            block[gaps] = 0
            count -= by_cluster @ gaps
        sums += by_cluster @ block
        squares += np.einsum("ij,ij->j", block, block)
    return count, sums, squares
