"""The features that set each cluster apart from the others, from observed values only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr

from nearkin.analysis.associations import SIGNIFICANT, adjusted, fisher_test
from nearkin.analysis.moments import (
    binary_columns,
    cluster_moments,
    depth_scale,
    mean_of,
    variance_of,
    without_offsets,
)
from nearkin.analysis.notation import PERCENT, table_reading, written
from nearkin.analysis.partitions import checked_labels, common_parts
from nearkin.analysis.profiles import column_names, described_views
from nearkin.data.dataset import Array, Dataset
from nearkin.data.reading import TableReading
from nearkin.ingest.convert import as_dataset

_MEASURES = ("effect", "mean", "mean_elsewhere", "count", "count_elsewhere", "p_adjusted")
_SMALLEST_EFFECT = 1e-3  # Below this, a difference is rounding.
_MEAN_DIGITS = 3
_TESTED = 30  # Of each cluster's raised features, and of its lowered ones.


@dataclass(frozen=True)
class Contrast:
    """Each cluster against all the others, in the features of one view that stand out anywhere.

    The arrays from `effect` on are clusters by those features.
    """

    view: str
    reading: TableReading
    is_depth_removed: bool
    evidence: Array  # For all the view's columns: how well each tells some cluster apart.
    columns: Array  # The features' positions in the view.
    features: Array
    is_binary: Array
    overall: Array  # The mean of all the clusters together.
    effect: Array
    mean: Array
    mean_elsewhere: Array
    count: Array
    count_elsewhere: Array
    p_adjusted: Array

    def strongest(self, cluster: int, n_markers: int, sign: int = 1) -> Array:
        """Positions of the features that pass their test, then of the others, by evidence."""
        counts = self.count[cluster], self.count_elsewhere[cluster]
        evidence = sign * _evidence(self.effect[cluster], *counts)
        order = np.lexsort((-evidence, self.p_adjusted[cluster] >= SIGNIFICANT))
        return order[evidence[order] > 0][:n_markers]

    def passing(self, cluster: int, n_markers: int, sign: int = 1) -> Array:
        best = self.strongest(cluster, n_markers, sign)
        return best[self.p_adjusted[cluster, best] < SIGNIFICANT]

    def means(self, at: int) -> Array:
        """Clusters by 2: a feature's mean inside and elsewhere, as the user writes its values."""
        column = PERCENT if self.is_binary[at] else self.reading.column(self.features[at])
        means = np.c_[self.mean[:, at], self.mean_elsewhere[:, at]]
        return np.reshape(written(means.flat, column, _MEAN_DIGITS), means.shape)

    def take(self, kept: Array) -> Self:
        """Only some of the features, by their positions here or by a mask."""
        names = ("columns", "features", "is_binary", "overall", *_MEASURES)
        return replace(self, **{name: getattr(self, name)[..., kept] for name in names})


def find_markers(
    views: Any, labels: ArrayLike, *, present: Any = None, n_markers: int = 10
) -> pd.DataFrame:
    """Find the most raised and the most lowered features of each cluster.

    Only observed values count, in their own units. Counts, as of genes, are first scaled so that
    every sample has the median total. A feature of zeros and ones, or a word of a text, is compared
    as a rate, by Fisher's exact test, and any other by a cautious t-test. The same features made
    the clusters, so the p-values are too small to prove anything: they tell the markers that rest
    on little evidence from the others.

    Parameters
    ----------
    views : matrix, or list or dict of views
        The data, as it was passed to ``fit``.
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``. Samples at -1 are left out.
    present : array-like of shape (n_samples, n_views), optional
        False where a sample lacks a view.
    n_markers : int, default=10
        The most raised, and the most lowered, features to list for each view and cluster.

    Returns
    -------
    pandas.DataFrame
        A row for each ``view``, ``cluster`` and ``feature``. ``effect`` is ``mean`` minus
        ``mean_elsewhere``, in standard deviations of the feature. ``count`` and
        ``count_elsewhere`` are the numbers of values behind the two means. ``p_adjusted`` is
        corrected for all features and clusters of the view. ``test`` is "t", or "fisher" where the
        means are rates.

    Examples
    --------
    >>> import pandas as pd
    >>> from nearkin.analysis import find_markers
    >>> mutations = pd.DataFrame({"TP53": [1] * 9 + [0] * 11})
    >>> markers = find_markers({"mutations": mutations}, [0] * 10 + [1] * 10)
    >>> markers[["cluster", "feature", "mean", "count", "test"]]
       cluster feature  mean  count    test
    0        0    TP53   0.9     10  fisher
    1        1    TP53   0.0     10  fisher
    """
    dataset = as_dataset(views, present=present)
    return marker_table(contrasts(dataset, labels, max(n_markers, _TESTED)), n_markers)


def contrasts(dataset: Dataset, labels: ArrayLike, n_tested: int = _TESTED) -> list[Contrast]:
    clusters = checked_labels(labels, len(dataset))
    return contrasts_by_level(dataset, {0: clusters}, n_tested)[0]


def contrasts_by_level(
    dataset: Dataset, levels: Mapping[int, Array], n_tested: int = _TESTED
) -> dict[int, list[Contrast]]:
    """Each view's contrast for several divisions of the samples, from one pass over the data."""
    parts, clusters_of_parts = common_parts(levels)
    found: dict[int, list[Contrast]] = {level: [] for level in levels}
    for view in described_views(dataset):
        if view.kind == "words":  # How many texts have a word tells more than its rare repeats.
            view = replace(view, values=(view.values > 0).astype(np.float32))
        scale = depth_scale(view)
        view, offsets = without_offsets(view)
        of_parts = cluster_moments(view, parts, scale)
        names = column_names(view).to_numpy()
        reading = table_reading(dataset, view)
        for level, clusters in clusters_of_parts.items():
            members = np.c_[: clusters.max(initial=0) + 1] == clusters
            measures = _measures(members @ of_parts, offsets, n_tested)
            features = names[measures["columns"]]
            found[level].append(
                Contrast(view.name, reading, scale is not None, features=features, **measures)
            )
    return found


def marker_table(found: list[Contrast], n_markers: int = 10) -> pd.DataFrame:
    rows = []
    for contrast in found:
        for cluster, effect in enumerate(contrast.effect):
            best = [at for sign in (1, -1) for at in contrast.strongest(cluster, n_markers, sign)]
            for at in sorted(best, key=effect.item, reverse=True):
                measures = [getattr(contrast, name)[cluster, at] for name in _MEASURES]
                test = "fisher" if contrast.is_binary[at] else "t"
                rows.append((contrast.view, cluster, contrast.features[at], *measures, test))
    table = pd.DataFrame(rows, columns=["view", "cluster", "feature", *_MEASURES, "test"])
    return table.astype({"effect": np.float32, "count": int, "count_elsewhere": int})


def _measures(moments: Array, offsets: Array, n_tested: int) -> dict[str, Array]:
    """`moments` is of shape (3, clusters, all the view's columns), and lacks the `offsets`."""
    totals = moments.sum(axis=1)
    variance = variance_of(totals)
    spread = np.sqrt(np.where(variance > 0, variance, np.nan))
    # A cluster at a time, because a wide view's clusters by features is itself a large table.
    is_tested = np.ones(moments.shape[1:], bool)
    best = np.zeros(len(spread))
    for cluster, own in enumerate(moments.swapaxes(0, 1)):
        rest = totals - own
        evidence = _evidence((mean_of(own) - mean_of(rest)) / spread, own[0], rest[0])
        is_tested[cluster] = evidence != 0
        is_tested[cluster, np.argsort(evidence)[n_tested:-n_tested]] = False
        best = np.maximum(best, np.abs(evidence))
    columns = np.flatnonzero(is_tested.any(axis=0))
    inside = moments[:, :, columns]
    outside = totals[:, None, columns] - inside
    is_binary = binary_columns(inside)

    is_tested = is_tested[:, columns]
    p_values = np.ones(is_tested.shape)
    amounts = is_tested & ~is_binary
    p_values[amounts] = _t_test(inside[:, amounts], outside[:, amounts])
    rates = is_tested & is_binary
    p_values[rates] = fisher_test(*inside[:2, rates], *outside[:2, rates])
    return {
        "evidence": best,
        "columns": columns,
        "is_binary": is_binary,
        "overall": (mean_of(totals) + offsets)[columns],
        "effect": (mean_of(inside) - mean_of(outside)) / spread[columns],
        "mean": mean_of(inside) + offsets[columns],
        "mean_elsewhere": mean_of(outside) + offsets[columns],
        "count": inside[0],
        "count_elsewhere": outside[0],
        "p_adjusted": adjusted(p_values, len(p_values) * int(np.count_nonzero(variance))),
    }


def _evidence(effect: Array, count: Array, elsewhere: Array) -> Array:
    """The effect weighed by its counts, so that two stray values do not outrank a hundred."""
    weight = np.sqrt(count * elsewhere / np.maximum(count + elsewhere, 1))
    return np.where(np.abs(effect) > _SMALLEST_EFFECT, effect * weight, 0)


def _t_test(inside: Array, outside: Array) -> Array:
    """Welch's test, made cautious: a few values that happen to agree must not look precise.

    Neither side's variance is taken below the pooled one, and the degrees of freedom are those of
    the smaller side. So one value never passes.
    """
    counts = np.array([inside[0], outside[0]])
    squares = counts * [variance_of(inside), variance_of(outside)]
    pooled = squares.sum(axis=0) / np.maximum(counts.sum(axis=0) - 2, 1)
    variances = np.maximum(squares / np.maximum(counts - 1, 1), pooled)
    with np.errstate(divide="ignore"):
        t = (mean_of(inside) - mean_of(outside)) / np.sqrt((variances / counts).sum(axis=0))
    freedom = counts.min(axis=0) - 1
    return np.where(freedom > 0, 2 * stdtr(np.maximum(freedom, 1), -np.abs(t)), 1)
