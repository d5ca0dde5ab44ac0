"""Categories that relate to nothing else. Each would cut any data into perfect clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import norm

from nearkin.core.preprocessing.views import Overrides
from nearkin.core.rows import dense, sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.frames import level_columns
from nearkin.methods.auto.columns import ScaledColumns
from nearkin.methods.auto.settings import SETTINGS


def without_idle_categories(
    dataset: Dataset, overrides: Overrides, rng: np.random.Generator
) -> tuple[Dataset, list[str]]:
    """The data with such columns at 0, so that they get no weight, and the columns' names."""
    sample = dataset.take(sample_rows(len(dataset), SETTINGS.judged_rows, rng))
    chosen = {*overrides.preparations, *overrides.weights}
    categories = [{} if view.name in chosen else _categories(view) for view in sample.views]
    if not any(categories) or not sample.presence().any(axis=0).all():
        return dataset, []
    scaled = ScaledColumns.scale(sample, ["standard"] * len(categories), [1] * len(categories))
    table = scaled.table(sample)
    varies, squares = np.count_nonzero(table, axis=0) > 0, np.square(table)
    starts = np.cumsum([0, *map(len, scaled.columns)])
    views, names = list(dataset.views), []
    for number, found in enumerate(categories):
        idle = np.zeros(views[number].values.shape[1], bool)
        for name, columns in found.items():
            own = starts[number] + np.flatnonzero(np.isin(scaled.columns[number], columns))
            errors = np.sqrt(squares[:, own].T @ squares) + 1e-12
            relations = np.delete(np.abs(table[:, own].T @ table) / errors, own, axis=1)
            chance = norm.isf(norm.sf(SETTINGS.significance) / max(relations.size, 1))
            if varies[own].any() and relations.max(initial=0) < chance:
                idle[columns], varies[own] = True, False
                names.append(name)
        views[number] = _zeroed(views[number], idle)
    return (replace(dataset, views=tuple(views)), names) if varies.any() else (dataset, [])


def _categories(view: View) -> dict[str, Array]:
    """The columns of each category. A column of two values among measurements is one too."""
    if (width := view.values.shape[1]) > SETTINGS.judged_columns:
        return {}
    names = pd.Index(view.columns or [f"column {column} of {view.name}" for column in range(width)])
    found = {
        name: names.get_indexer(level_columns(name, levels))
        for name, levels in view.categories.items()
    }
    cells = dense(view.values[view.present])
    ends = [end.reduce(cells, initial=np.nan) for end in (np.fmin, np.fmax)]
    is_flag = ((cells == ends[0]) | (cells == ends[1]) | np.isnan(cells)).all(axis=0)
    if is_flag.mean() <= 0.5:
        # A flag that is hardly ever set cuts nothing.
        is_flag &= np.minimum(*((cells == end).mean(axis=0) for end in ends)) > SETTINGS.margin
        flags = np.setdiff1d(np.flatnonzero(is_flag), np.hstack([[], *found.values()]))
        found |= {names[column]: np.array([column]) for column in flags}
    return found


def _zeroed(view: View, idle: Array) -> View:
    if not idle.any():
        return view
    kept = (~idle).astype(view.values.dtype)
    is_sparse = isinstance(view.values, sparse.csr_array)
    values = sparse.csr_array(view.values * kept) if is_sparse else view.values * kept
    return replace(view, values=values)
