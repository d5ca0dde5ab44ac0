"""Each cluster's typical value in each column, under the column's own name and in its own units."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.analysis.moments import (
    binary_columns,
    cluster_moments,
    depth_scale,
    mean_of,
    sums_of_squares,
    without_offsets,
)
from nearkin.analysis.notation import table_reading, unit_of, words_of, written
from nearkin.analysis.partitions import cluster_members
from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.reading import Column, TableReading
from nearkin.ingest.columns.dates import CLOCK
from nearkin.numerics.rows import dense, sample_rows

MOST_COLUMNS = 1000
_RANKED_CELLS = 500_000
_FEWEST_RANKED_ROWS = 1000
_SHARE_DIGITS = 4
_IMPORTANCE_DIGITS = 3
_HEADER = "view column cluster statistic value overall share overall_share count importance"


def profile_table(
    dataset: Dataset, labels: Array, most_columns: int | None = MOST_COLUMNS
) -> pd.DataFrame:
    """A row for each column and cluster. In a view, the columns that count most come first."""
    rows = []
    for view in described_views(dataset):
        rows += _profiles(view, labels, most_columns, table_reading(dataset, view))
    return pd.DataFrame(rows, columns=_HEADER.split())


def described_views(dataset: Dataset) -> list[View]:
    """The numbers that a text model gives mean nothing singly."""
    return [view for view in dataset.views if view.kind != "vectors"]


def column_names(view: View) -> pd.Index:
    return pd.Index(view.columns or map(str, range(view.values.shape[1])))


def category_levels(view: View) -> dict[int, tuple[str, str]]:
    """For each column that stands for a category's level: the category and the level."""
    levels = {f"{name}={x}": (name, x) for name, own in view.categories.items() for x in own}
    names = enumerate(view.columns or ()) if levels else ()
    return {at: levels[name] for at, name in names if name in levels}


def medians(values: Matrix) -> Array:
    """Of each column's observed values."""
    found = np.zeros(values.shape[1])
    columns: Any = slice(None)
    if isinstance(values, csr_array):
        columns = 2 * np.bincount(values.indices, minlength=len(found)) >= values.shape[0]
    with warnings.catch_warnings(action="ignore"):  # A column may be empty.
        # By way of text, 0.1 in single precision stays 0.1.
        found[columns] = np.nanmedian(dense(values[:, columns]), axis=0).astype(str)
    return found


def _profiles(
    view: View, labels: Array, most_columns: int | None, table: TableReading
) -> list[Any]:
    scale = depth_scale(view)
    if most_columns is not None and view.values.shape[1] > most_columns:
        between, total = sums_of_squares(cluster_moments(without_offsets(view)[0], labels, scale))
        order = np.argsort(-between / np.where(total > 0, total, np.inf), kind="stable")
        kept = sorted({*order[:most_columns], *category_levels(view)})
        view = replace(view, values=view.values[:, kept], columns=tuple(column_names(view)[kept]))
    levels = category_levels(view)
    moments = cluster_moments(view, labels)
    is_flag = binary_columns(moments) & (scale is None)
    labels = np.where(view.present, labels, -1)
    between, total = _rank_sums_of_squares(view.values, labels, scale)

    # These have a row for each cluster, and a last one for all the assigned samples.
    members = [*cluster_members(labels, moments.shape[1]), labels >= 0]
    middles = np.zeros((len(members), len(is_flag)))
    measured = view.values[:, ~is_flag]
    middles[:, ~is_flag] = [medians(measured[rows]) for rows in members]
    rates = mean_of(np.append(moments, moments.sum(axis=1, keepdims=True), axis=1))

    positions = defaultdict(list)  # A category has one for each of its levels.
    for at, name in enumerate(column_names(view)):
        positions[levels[at][0] if at in levels else name].append(at)
    rows: list[Any] = []
    for name, own in positions.items():
        first = own[0]
        column = table.column(name)
        statistic = "commonest"
        if first in levels:
            typical = _commonest([levels[at][1] for at in own], rates[:, own])
        elif is_flag[first]:
            rate = rates[:, first]
            typical = _commonest(_as_given(np.arange(2), column), np.c_[1 - rate, rate])
        else:
            statistic = "median"
            typical = [(value, np.nan, np.nan) for value in _as_given(middles[:, first], column)]
        overall = typical.pop()[0]
        explained = between[own].sum() / (total[own].sum() or np.inf)
        importance = round(max(explained, 0.0), _IMPORTANCE_DIGITS)
        for cluster, (value, *shares) in enumerate(typical):
            count = int(moments[0, cluster, first])
            rows.append(
                (view.name, name, cluster, statistic, value, overall, *shares, count, importance)
            )
    return sorted(rows, key=lambda row: -row[-1])


def _as_given(values: Array, column: Column) -> list[Any]:
    """Numbers stay numbers wherever they are the ones that the user wrote."""
    if words_of(column):
        return written(np.floor(values), column)
    if column.kind == "date" or column.unit == CLOCK or unit_of(column)[-1] > 1:
        return written(values, column)
    return values.tolist()


def _commonest(words: list[Any], rates: Array) -> list[tuple[Any, float, float]]:
    """For each row of `rates`: its commonest word, and that one's rate there and in the last."""
    shares = rates.round(_SHARE_DIGITS)
    return [
        (None, np.nan, np.nan) if np.isnan(own[0]) else (words[best], own[best], shares[-1, best])
        for own, best in zip(shares, rates.argmax(axis=1), strict=True)
    ]


def _rank_sums_of_squares(
    values: Matrix, labels: Array, scale: Array | None
) -> tuple[Array, Array]:
    """Of ranks, so that neither a long tail nor a typing error hides a difference."""
    limit = max(_RANKED_CELLS // values.shape[1], _FEWEST_RANKED_ROWS)
    rows = sample_rows(np.flatnonzero(labels >= 0), limit, np.random.default_rng(0))
    block = dense(values[rows]) * (1.0 if scale is None else scale[rows, None])
    ranks = pd.DataFrame(block).rank().to_numpy()
    return sums_of_squares(cluster_moments(View("", ranks, np.ones(len(rows), bool)), labels[rows]))
