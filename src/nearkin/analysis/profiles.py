"""Each cluster's typical value in each column, in the column's own units."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import rankdata

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.matrices import row_blocks
from nearkin.ingest.columns.dates import from_days
from nearkin.numerics.rows import dense, sample_rows
from nearkin.preprocessing.scaling import choose_preparation

_FEW_COLUMNS = 10  # The sum of fewer counts than this is a feature, not a depth.
_CELLS_TO_JUDGE = 1_000_000
BLOCK_CELLS = 1 << 19
_BLOCK_COLUMNS = 4096  # Tall blocks, because each adds to a row of sums for every cluster.
MOST_COLUMNS = 1000
_RANKED_CELLS = 500_000
_FEWEST_RANKED_ROWS = 1000
_HEADER = (
    *("view", "column", "cluster", "statistic", "value", "overall"),
    *("share", "overall_share", "count", "importance"),
)


def count_depth(view: View) -> Array | None:
    """Each sample's total, if the view holds counts. An empty cell counts as the sample's mean."""
    values = view.values
    if values.shape[1] < _FEW_COLUMNS or view.categories or not _are_counts(_some_rows(view)):
        return None
    if isinstance(values, csr_array):
        return values.sum(axis=1, dtype=float)
    means = [
        np.nansum(block, axis=1, dtype=float) / np.maximum((~np.isnan(block)).sum(axis=1), 1)
        for block in (values[rows] for rows in row_blocks(values))
    ]
    return np.concatenate(means) * values.shape[1]


def depth_scale(view: View) -> Array | None:
    """What brings each sample to the median depth, where a fit removes the depth too."""
    depth = count_depth(view)
    if depth is None or choose_preparation(_some_rows(view)) not in ("counts", "words"):
        return None
    is_counted = view.present & (depth > 0)
    return np.divide(np.median(depth[is_counted]), depth, np.ones(len(depth)), where=is_counted)


def _some_rows(view: View) -> Matrix:
    rows = np.flatnonzero(view.present)
    return view.values[rows[:: 1 + len(rows) * view.values.shape[1] // _CELLS_TO_JUDGE]]


def _are_counts(values: Matrix) -> bool:
    """Whole numbers with no ceiling. Pixels, ratings and flags often reach their largest value."""
    cells = values.data if isinstance(values, csr_array) else values[np.abs(values) > 0]
    is_whole = len(cells) > 0 and np.array_equal(cells, np.abs(np.round(cells)))
    return is_whole and bool(np.mean(cells == cells.max()) < 0.02)


def membership(labels: Array) -> csr_array:
    """Samples by clusters, with a 1 where the sample is a member. -1 is in none."""
    rows = np.flatnonzero(labels >= 0)
    shape = len(labels), labels.max(initial=0) + 1
    return csr_array((np.ones(len(rows)), (rows, labels[rows])), shape)


def cluster_moments(view: View, labels: Array, scale: Array | None = None) -> Array:
    """The count, sum and sum of squares of the observed values, each as clusters by features.

    Each sample's values are first multiplied by its `scale`.
    """
    members = membership(labels)
    moments = np.zeros((3, members.shape[1], view.values.shape[1]))
    count, sums, squares = moments
    count += (view.present @ members)[:, None]
    values = view.values

    def observed(block: Any, rows: slice) -> tuple[csr_array, Any]:
        present = view.present[rows]
        kept = block if present.all() else block[present]
        kept = kept.astype(float)
        if scale is not None and isinstance(kept, csr_array):
            kept.data *= np.repeat(scale[rows][present], np.diff(kept.indptr))
        elif scale is not None:
            kept *= scale[rows][present, None]
        return csr_array(members[rows][present].T), kept

    if isinstance(values, csr_array):
        for rows in _slices(len(labels), 8 * BLOCK_CELLS * len(labels) // max(1, values.nnz)):
            by_cluster, block = observed(values[rows], rows)
            sums += (by_cluster @ block).toarray()
            block.data **= 2
            squares += (by_cluster @ block).toarray()
        return moments
    for columns in _slices(values.shape[1], _BLOCK_COLUMNS):
        for rows in _slices(len(labels), BLOCK_CELLS // min(values.shape[1], _BLOCK_COLUMNS)):
            by_cluster, block = observed(values[rows, columns], rows)
            if (gaps := np.isnan(block)).any():
                block[gaps] = 0
                count[:, columns] -= by_cluster @ gaps
            sums[:, columns] += by_cluster @ block
            squares[:, columns] += by_cluster @ np.square(block, out=block)
    return moments


def _slices(length: int, step: int) -> list[slice]:
    step = max(1, step)
    return [slice(start, start + step) for start in range(0, length, step)]


def profile_table(
    dataset: Dataset, labels: Array, most_columns: int | None = MOST_COLUMNS
) -> pd.DataFrame:
    """A row for each column and cluster. In a view, the columns that count most come first."""
    dates = date_columns(dataset)
    tables = [_profiles(view, labels, most_columns, dates) for view in described_views(dataset)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=list(_HEADER))


def described_views(dataset: Dataset) -> list[View]:
    """The numbers that a text model gives mean nothing singly."""
    return [view for view in dataset.views if view.kind != "vectors"]


def date_columns(dataset: Dataset) -> set[str]:
    kinds = dataset.reading.kinds() if dataset.reading else {}
    return {name for name, kind in kinds.items() if kind == "date"}


def as_dates(days: Any, form: str = "%Y-%m-%d") -> Array:
    return from_days(days).strftime(form).to_numpy(object, na_value=None)


def column_names(view: View, columns: Array) -> list[str]:
    return [view.columns[at] if view.columns else str(at) for at in columns.tolist()]


def category_levels(view: View) -> dict[int, tuple[str, str]]:
    """For each column that stands for a category's level: the category and the level."""
    levels = {f"{name}={x}": (name, x) for name, own in view.categories.items() for x in own}
    names = enumerate(view.columns or ()) if levels else ()
    return {at: levels[name] for at, name in names if name in levels}


def medians(values: Matrix) -> Array:
    """Of each column's observed values."""
    found = np.full(values.shape[1], 0.0 if values.shape[0] else np.nan)
    columns: Any = slice(None)
    if isinstance(values, csr_array):
        columns = 2 * np.bincount(values.indices, minlength=len(found)) >= values.shape[0]
    block = dense(values[:, columns])
    if block.size:
        with warnings.catch_warnings(action="ignore"):  # A column may be empty.
            median = np.nanmedian if np.isnan(block).any() else np.median
            # By way of text, 0.1 in single precision stays 0.1.
            found[columns] = median(block, axis=0).astype(str).astype(float)
    return found


def _profiles(view: View, labels: Array, most: int | None, dates: set[str]) -> pd.DataFrame:
    labels, n_clusters = np.where(view.present, labels, -1), labels.max(initial=0) + 1
    scale = depth_scale(view)
    levels = category_levels(view)
    columns = np.arange(view.values.shape[1])
    if most is not None and len(columns) > most:
        between, total = _variances(cluster_moments(view, labels, scale))
        best = np.argsort(-between / np.where(total > 0, total, np.inf), kind="stable")[:most]
        columns = np.union1d(best, np.array(list(levels), int))
    values = view.values if len(columns) == view.values.shape[1] else view.values[:, columns]
    between, total = _rank_variances(values, labels, scale)
    moments = cluster_moments(View(view.name, values, view.present), labels)
    moments = np.pad(moments, ((0, 0), (0, n_clusters - moments.shape[1]), (0, 0)))
    # The last row of each of these is that of all the assigned samples.
    count, sums, squares = np.append(moments, moments.sum(axis=1, keepdims=True), axis=1)
    rates = sums / np.where(count > 0, count, np.nan)
    middles = np.array([medians(values[rows]) for rows in _members(labels, n_clusters)])
    names = column_names(view, columns)
    is_flag = (sums == squares).all(axis=0) & (scale is None)

    def describe(name: str, own: list[int]) -> Iterator[tuple[Any, ...]]:
        first = own[0]
        shares = np.full((2, n_clusters + 1), np.nan)
        typical: Array = as_dates(middles[:, first]) if name in dates else middles[:, first]
        if is_category := columns[first] in levels:
            words = np.array([levels[columns[at]][1] for at in own], object)
            typical, shares = _commonest(words, rates[:, own])
        elif is_flag[first]:
            both = np.c_[1 - rates[:, first], rates[:, first]]
            typical, shares = _commonest(np.array([0, 1], object), both)
        statistic = "commonest" if is_category or is_flag[first] else "median"
        importance = round(max(between[own].sum() / (total[own].sum() or np.inf), 0.0), 3)
        *inside, overall = typical.tolist()
        counts = count[:-1, first].astype(int).tolist()
        for cluster, row in enumerate(zip(*shares[:, :-1].tolist(), counts, strict=True)):
            yield view.name, name, cluster, statistic, inside[cluster], overall, *row, importance

    groups: dict[str, list[int]] = {}
    for at, column in enumerate(columns.tolist()):
        groups.setdefault(levels[column][0] if column in levels else names[at], []).append(at)
    rows = [row for name, own in groups.items() for row in describe(name, own)]
    rows.sort(key=lambda row: -row[-1])
    return pd.DataFrame(rows, columns=list(_HEADER))


def _members(labels: Array, n_clusters: int) -> list[Array]:
    """The rows of each cluster, and then of all."""
    rows = pd.Series(labels).groupby(labels).indices
    own = [rows.get(cluster, np.zeros(0, int)) for cluster in range(n_clusters)]
    return [*own, np.flatnonzero(labels >= 0)]


def _commonest(words: Array, rates: Array) -> tuple[Array, Array]:
    """Each row's commonest word, with its share in that row and in the last."""
    best = np.nan_to_num(rates).argmax(axis=1)
    is_seen = ~np.isnan(rates[:, 0])
    shares = np.array([rates[np.arange(len(rates)), best], rates[-1, best]]).round(4)
    return np.where(is_seen, words[best], np.array(None)), np.where(is_seen, shares, np.nan)


def _rank_variances(values: Matrix, labels: Array, scale: Array | None) -> tuple[Array, Array]:
    """Of ranks, so that neither a long tail nor a typing error hides a difference."""
    limit = max(_RANKED_CELLS // values.shape[1], _FEWEST_RANKED_ROWS)
    rows = sample_rows(np.flatnonzero(labels >= 0), limit, np.random.default_rng(0))
    block = dense(values[rows]) * (1.0 if scale is None else scale[rows, None])
    gaps = np.isnan(block)
    ranks = np.where(gaps, np.nan, rankdata(np.where(gaps, np.inf, block).T, axis=1).T)
    return _variances(cluster_moments(View("", ranks, np.ones(len(rows), bool)), labels[rows]))


def _variances(moments: Array) -> tuple[Array, Array]:
    """Each column's sum of squares between the clusters and in all, less what chance would give."""
    count, sums, squares = moments
    n = count.sum(axis=0)
    n_clusters = (count > 0).sum(axis=0)
    of_mean = sums.sum(axis=0) ** 2 / np.maximum(n, 1)
    between = (sums**2 / np.maximum(count, 1)).sum(axis=0) - of_mean
    total = squares.sum(axis=0) - of_mean
    total[total <= 1e-12 * of_mean] = 0
    chance = total * (n_clusters - 1) / np.maximum(n - 1, 1)
    return between - chance, total - chance
