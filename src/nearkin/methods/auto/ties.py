"""Repeated rows and few-valued columns, whose ties would pass for clusters."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nearkin.core.preprocessing.categories import category_columns, levels_of
from nearkin.core.preprocessing.views import Overrides
from nearkin.core.rows import dense, sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.ordering import first_copies
from nearkin.methods.auto.dips import beyond_chance, has_dip
from nearkin.methods.auto.plain import standard_columns
from nearkin.methods.auto.settings import SETTINGS

NARROW = 100  # Among more columns than this, the steps of each no longer show.
FEW_VALUES = 10
CATEGORY_BLUR = 0.55


def distinct_rows(dataset: Dataset, least: int) -> Array:
    """Copies of a row count once, unless all columns have so few values that rows tie by chance."""
    rows = first_copies(dataset)
    if least <= len(rows) < len(dataset):
        for view in dataset.take(rows[: SETTINGS.voting_rows]).views:
            is_wide = view.values.shape[1] >= NARROW
            if is_wide or _n_values(dense(view.values[view.present])).max() > FEW_VALUES:
                return rows
    return np.arange(len(dataset))


def dithered(sample: Dataset, weights: Array, rng: np.random.Generator) -> Dataset:
    """With each value of the views that count spread over its column's finest step.

    Two levels of a category differ in two columns at once, and so need more blur to meet.
    """
    views = list(sample.views)
    for number, view in enumerate(views):
        if weights[number] and view.values.shape[1] < NARROW and view.kind != "words":
            cells = np.where(view.present[:, None], dense(view.values), np.nan)
            blurred = cells + rng.normal(0, CATEGORY_BLUR, cells.shape)
            values = np.where(category_columns(view), blurred, _dither(cells, rng))
            views[number] = replace(view, values=values)
    return replace(sample, views=tuple(views))


def without_idle_codes(
    dataset: Dataset, overrides: Overrides, rng: np.random.Generator
) -> tuple[Dataset, list[str]]:
    """The data with 0 in each category or code that relates to no other column, and their names.

    Each would cut any data into perfect clusters.
    """
    sample = dataset.take(sample_rows(len(dataset), SETTINGS.voting_rows, rng))
    chosen = {*overrides.preparations, *overrides.weights}
    codes = [{} if view.name in chosen else _codes(view) for view in sample.views]
    if not any(codes) or not sample.presence().any(axis=0).all():
        return dataset, []
    scale = standard_columns(sample, np.ones(len(codes)), {}, fills=False)
    table = scale.table(sample)
    varies, squares = np.count_nonzero(table, axis=0) > 0, np.square(table)
    starts = np.cumsum([0, *map(len, scale.columns)])
    views, names = list(dataset.views), []
    for number, found in enumerate(codes):
        idle = np.zeros(views[number].values.shape[1], bool)
        for name, columns in found.items():
            own = starts[number] + np.flatnonzero(np.isin(scale.columns[number], columns))
            errors = np.sqrt(squares[:, own].T @ squares) + 1e-12
            relations = np.delete(np.abs(table[:, own].T @ table) / errors, own, axis=1)
            if varies[own].any() and relations.max(initial=0) < beyond_chance(relations.size):
                idle[columns], varies[own] = True, False
                names.append(name)
        views[number] = _zeroed(views[number], idle)
    return (replace(dataset, views=tuple(views)), names) if varies.any() else (dataset, [])


def _codes(view: View) -> dict[str, Array]:
    """The columns of each category, and each few-valued column among measurements."""
    if (width := view.values.shape[1]) > SETTINGS.plain_columns or not view.present.any():
        return {}
    names = view.columns or [f"column {column} of {view.name}" for column in range(width)]
    found = levels_of(view)
    cells = dense(view.values[view.present]).astype(float)
    numbers = np.flatnonzero(~category_columns(view))
    few = numbers[_n_values(cells[:, numbers]) <= np.sqrt(len(cells))]
    if len(few) < len(numbers) and width < NARROW:
        found |= {names[at]: np.array([at]) for at in few if _is_code(cells[:, at])}
    return found


def _is_code(cells: Array) -> bool:
    """Not if it nearly always has one value, nor if it is a scale with a real dip on it."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if counts.max(initial=0) >= (1 - SETTINGS.margin) * counts.sum():
        return False
    is_scale = np.median(np.diff(values)) < 1.01 * np.diff(values).min()
    return not (is_scale and has_dip(_dither(cells[:, None], np.random.default_rng(0)))[0])


def _n_values(cells: Array) -> Array:
    return 1 + (np.diff(np.sort(cells.astype(float), axis=0), axis=0) > 0).sum(axis=0)


def _dither(cells: Array, rng: np.random.Generator) -> Array:
    steps = np.diff(np.sort(cells, axis=0), axis=0)
    finest = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
    return cells + rng.uniform(-0.5, 0.5, cells.shape) * np.nan_to_num(finest, posinf=0)


def _zeroed(view: View, idle: Array) -> View:
    if not idle.any():
        return view
    kept = (~idle).astype(view.values.dtype)
    is_sparse = isinstance(view.values, sparse.csr_array)
    values = sparse.csr_array(view.values * kept) if is_sparse else view.values * kept
    return replace(view, values=values)
