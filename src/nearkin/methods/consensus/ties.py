"""Repeated values, whose ties would pass for clusters.

The vote sees a copy of the data without them. The model is fitted to the data as it is.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.consensus.dips import has_dip
from nearkin.numerics.rows import dense
from nearkin.numerics.statistics import any_significant, column_moments, correlation_scores
from nearkin.preprocessing.ordering import first_copies
from nearkin.preprocessing.scaling import category_columns, fields_of
from nearkin.preprocessing.weighting import fullest_columns

NARROW = 100  # Among more numbers than this, the ties of each no longer show.
FEW_VALUES = 10  # A column of numbers with no more is a scale or a code, and not a measurement.
PILE = 5  # A pile has so many times the samples of any other value.
FAR_OUTSIDE = 5  # In deviations of the column's other values.
RIDGE = 0.01  # Against a variance of 1 in each view.


class Untied(NamedTuple):
    """The same samples for the model, and without ties for the vote."""

    exact: Dataset
    blurred: Dataset


def distinct_rows(dataset: Dataset, least: int) -> Array:
    """Copies of a row count once, unless all columns have so few values that rows tie by chance."""
    rows = first_copies(dataset)
    is_measured = (
        not _is_narrow(view) or _is_measured(_cells(view)).any() for view in dataset.views
    )
    return (
        rows if least <= len(rows) < len(dataset) and any(is_measured) else np.arange(len(dataset))
    )


def untie(dataset: Dataset, trusted: Collection[str], rng: Generator) -> tuple[Untied, list[str]]:
    """Blur the ties of the narrow views. Also names the codes that are left out, as unrelated.

    A number is dithered: spread over its column's finest step. A code or a pile of one value
    would still cut any data into perfect clusters. So it is replaced by its image (Guttman 1953),
    which is what the other columns predict of it. The `trusted` views are only dithered.
    """
    exact = list(dataset.views)
    blurred = list(dataset.views)
    unrelated = []
    regression = None
    for number, view in enumerate(dataset.views):
        if not _is_narrow(view):
            continue
        cells = _cells(view)
        values = _dithered(cells, rng.spawn(1)[0])
        for name, columns, rows in () if view.name in trusted else _ties(view, cells):
            regression = regression or _Regression(dataset)
            own = regression.starts[number] + columns
            values[np.ix_(rows, columns)] = regression.image(own)[rows]
            if rows.all() and not regression.is_related(own):
                cells[:, columns] = values[:, columns] = 0
                unrelated.append(name)
        exact[number] = replace(view, values=cells)
        blurred[number] = replace(view, values=values)
    if unrelated and not any(column_moments(view.values)[1].any() for view in exact):
        return untie(dataset, [view.name for view in exact], rng)  # The codes are all there is.
    return Untied(*(replace(dataset, views=tuple(own)) for own in (exact, blurred))), unrelated


def show_a_pattern(sample: Untied, number: int) -> bool:
    """Whether a number in this narrow view has a dip, or depends on another.

    Beside the ranks, their squares show dependence without correlation, as in a ring.
    """
    view = sample.exact.views[number]
    if not _is_narrow(view):
        return False
    exact, blurred = (_cells(own.views[number])[:, ~category_columns(view)] for own in sample)
    ranks = _centered(pd.DataFrame(exact).rank().to_numpy())
    table = np.hstack([ranks, _centered(ranks**2)])
    is_pair = ~np.tile(np.eye(ranks.shape[1], dtype=bool), (2, 2))
    is_dependent = any_significant(abs(correlation_scores(table, table))[is_pair])
    return is_dependent or any(has_dip(column, len(blurred.T)) for column in blurred.T)


def _ties(view: View, cells: Array) -> Iterator[tuple[str, Array, Array]]:
    """Each category, each code among measurements, and each pile: its name, columns and rows."""
    everyone = np.ones(len(cells), bool)
    is_measured = _is_measured(cells)
    for name, columns in fields_of(view).items():
        values, counts = np.unique(cells[:, columns], return_counts=True, equal_nan=False)
        steps = np.diff(values[~np.isnan(values)])
        if not steps.size:
            continue
        # Unlike a scale, a code of many values has uneven steps.
        is_uneven = len(steps) ** 2 < len(cells) and np.median(steps) > 2 * steps.min()
        if len(steps) < FEW_VALUES or is_uneven:
            if len(columns) > 1 or is_measured.any():
                yield name, columns, everyone
        elif len(columns) == 1 and counts.max() > PILE * np.sort(counts)[-2]:
            offsets = cells[:, columns].ravel() - values[counts.argmax()]
            others = offsets[offsets != 0]
            if abs(np.nanmean(others)) < FAR_OUTSIDE * np.nanstd(others):
                yield name, columns, offsets == 0


class _Regression:
    """The ridge regression of any columns of any view on all the others, from one inverse."""

    def __init__(self, dataset: Dataset) -> None:
        parts = list(map(_cells, dataset.views))
        widths = [part.shape[1] for part in parts]
        cells = np.hstack(parts)
        self.starts = np.cumsum([0, *widths])
        self.means, variances = column_moments(cells)
        self.units = np.sqrt(variances * np.repeat(widths, widths))
        self.table = _centered(cells) / np.where(variances, self.units, np.inf)
        covariance = self.table.T @ self.table / len(cells)
        self.precision = np.linalg.inv(covariance + RIDGE * np.eye(len(covariance)))

    def is_related(self, own: Array) -> bool:
        """Whether these columns correlate with any other."""
        return any_significant(
            abs(correlation_scores(self.table[:, own], np.delete(self.table, own, 1)))
        )

    def image(self, own: Array) -> Array:
        """Samples by these columns: their prediction, in their own units."""
        residuals = self.table @ np.linalg.solve(self.precision[own][:, own], self.precision[own]).T
        return (self.table[:, own] - residuals) * self.units[own] + self.means[own]


def _centered(cells: Array) -> Array:
    return np.nan_to_num(cells - column_moments(cells)[0])


def _is_narrow(view: View) -> bool:
    return view.kind != "words" and (~category_columns(view)).sum() < NARROW


def _cells(view: View) -> Array:
    """Dense, with NaN for the absent samples. A wide view gives only its fullest columns."""
    values = view.values if _is_narrow(view) else view.values[:, fullest_columns(view, NARROW)]
    return np.where(view.present[:, None], dense(values), np.nan)


def _steps(cells: Array) -> Array:
    return np.diff(np.sort(cells, axis=0), axis=0)


def _is_measured(cells: Array) -> Array:
    return (_steps(cells) > 0).sum(axis=0) >= FEW_VALUES


def _dithered(cells: Array, rng: Generator) -> Array:
    steps = _steps(cells)
    finest = np.nan_to_num(steps.min(axis=0, initial=np.inf, where=steps > 0), posinf=0)
    return cells + finest * (rng.random(cells.shape) - 1 / 2)
