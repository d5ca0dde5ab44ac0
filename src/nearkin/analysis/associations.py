"""How closely the clusters follow something else that is known about the samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import chi2, random_table, rankdata
from sklearn.metrics.cluster import contingency_matrix

from nearkin.analysis.labels import checked_labels
from nearkin.analysis.significance import adjusted
from nearkin.data.dataset import Array
from nearkin.numerics.rows import sample_rows

_FEW_VALUES = 10  # Numbers with so few distinct values are taken as categories.
_FEWEST_EXPECTED = 5  # The usual condition for the chi-squared approximation.
_DRAWN_CELLS = 4_000_000
_MOST_DRAWS = 19_999
_SHUFFLED_ROWS = 4000
_CELL_COST = 10  # Drawing a cell of a table takes as long as shuffling this many samples.


def find_associations(labels: ArrayLike, sheet: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    """Measure and test how closely the clusters follow each column of a sample sheet.

    Numbers with more than ten distinct values are a measurement, which gets the Kruskal-Wallis
    test. All else is categories, which get the chi-squared test, by permutation where a count is
    small. For a survival time use :func:`compare_survival`.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``. Samples at -1 are left out.
    sheet : pandas.DataFrame or dict of columns
        A row for each sample, in the order of ``labels``. Missing values are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each ``column``, with the ``count`` of known values, the ``association`` from 0
        (as by chance) to 1, the ``test``, its ``p_value``, and ``p_adjusted``, which is corrected
        for the number of columns. ``p_is_bound`` is True where no permutation reached the
        association, so that both are only upper bounds. A column that is constant or never repeats
        has only a count.

    Examples
    --------
    >>> from nearkin.analysis import find_associations
    >>> sheet = {"stage": ["I"] * 10 + ["II"] * 10, "sex": ["f", "m"] * 10}
    >>> find_associations([0] * 10 + [1] * 10, sheet)[["column", "count", "association"]]
      column  count  association
    0  stage     20          1.0
    1    sex     20          0.0
    """
    rows = []
    for name, values in sheet.items():
        column = pd.Series(values)
        clusters = checked_labels(labels, len(column))
        row = {
            "column": str(name),
            "count": int(column[clusters >= 0].count()),
            "p_is_bound": False,
        }
        if (strength := association(clusters, column)) is not None:
            row |= {"association": strength, **_test(*_known(clusters, column))}
        rows.append(row)
    names = ["column", "count", "association", "test", "p_value", "p_is_bound"]
    table = pd.DataFrame(rows, columns=names)
    p_values = table["p_value"].astype(float).dropna()
    return table.assign(p_adjusted=pd.Series(adjusted(p_values.to_numpy()), p_values.index))


def is_measurement(column: pd.Series) -> bool:
    parts = column.iloc[:100], column  # The first rows nearly always settle it.
    return column.dtype.kind in "iuf" and any(part.nunique() > _FEW_VALUES for part in parts)


def association(labels: Array, column: pd.Series) -> float | None:
    """From 0, no closer than chance, to 1. None if the column is constant or never repeats.

    For a measurement this is the share of its ranks' variance that lies between the clusters, and
    for categories Cramér's V squared. Both are rescaled so that chance gives 0.
    """
    clusters, column = _known(labels, column)
    n = len(clusters)
    k = clusters.max(initial=0) + 1
    if not 1 < k < n:
        return None
    if is_measurement(column):
        found = _rank_share(clusters, column)
        chance = (k - 1) / (n - 1)
        best = 1
    else:
        levels, names = pd.factorize(column)
        if not 1 < len(names) < n:
            return None
        found = _phi_squared(clusters, levels)
        chance = (k - 1) * (len(names) - 1) / (n - 1)
        best = min(k, len(names)) - 1
    return float(np.clip((found - chance) / (best - chance), 0, 1))


def _known(labels: Array, column: pd.Series) -> tuple[Array, pd.Series]:
    known = column.notna().to_numpy() & (labels >= 0)
    return pd.factorize(labels[known])[0], column[known]


def _rank_share(clusters: Array, column: pd.Series) -> float:
    ranks = rankdata(column.to_numpy(dtype=float)) - (len(column) + 1) / 2
    return np.sum(np.bincount(clusters, ranks) ** 2 / np.bincount(clusters)) / (ranks @ ranks)


def _phi_squared(clusters: Array, levels: Array) -> float:
    """Pearson's chi-squared over the number of samples, from the cells that are not empty."""
    cells = contingency_matrix(clusters, levels, sparse=True).tocoo()
    shares = cells.data / np.bincount(clusters)[cells.row]
    return shares @ (cells.data / np.bincount(levels)[cells.col]) - 1


def _test(clusters: Array, column: pd.Series) -> dict[str, Any]:
    n = len(clusters)
    sizes = np.bincount(clusters)
    if is_measurement(column):
        statistic = (n - 1) * _rank_share(clusters, column)
        return {"test": "Kruskal-Wallis", "p_value": chi2.sf(statistic, len(sizes) - 1)}
    levels = pd.factorize(column)[0]
    totals = np.bincount(levels)
    if sizes.min() * totals.min() >= _FEWEST_EXPECTED * n:
        freedom = (len(sizes) - 1) * (len(totals) - 1)
        statistic = n * _phi_squared(clusters, levels)
        return {"test": "chi-squared", "p_value": chi2.sf(statistic, freedom)}
    draw = _drawn_tables if _CELL_COST * len(sizes) * len(totals) <= _SHUFFLED_ROWS else _shuffles
    found, by_chance = draw(clusters, levels, np.random.default_rng(0))
    reached = int(np.sum(by_chance >= found - 1e-9))
    p_value = (1 + reached) / (1 + len(by_chance))
    return {"test": "permutation", "p_value": p_value, "p_is_bound": not reached}


def _drawn_tables(clusters: Array, levels: Array, rng: np.random.Generator) -> tuple[float, Array]:
    """Phi squared, and that of random tables with the same margins."""
    sizes = np.bincount(clusters)
    totals = np.bincount(levels)
    n_draws = min(_DRAWN_CELLS // (_CELL_COST * len(sizes) * len(totals)), _MOST_DRAWS)
    tables = random_table.rvs(sizes, totals, size=n_draws, random_state=rng)
    by_chance = (tables**2 / np.outer(sizes, totals)).sum(axis=(1, 2)) - 1
    return _phi_squared(clusters, levels), by_chance


def _shuffles(clusters: Array, levels: Array, rng: np.random.Generator) -> tuple[float, Array]:
    """The same for a table of many cells, by shuffling some of the samples."""
    rows = sample_rows(len(clusters), _SHUFFLED_ROWS, rng)
    clusters = clusters[rows]
    levels = levels[rows]
    sizes = np.bincount(clusters)
    totals = np.bincount(levels)
    n_draws = min(_DRAWN_CELLS // len(rows), _MOST_DRAWS)
    shuffled = rng.permuted(np.tile(levels, (n_draws, 1)), axis=1)
    cells = np.sort(clusters * len(totals) + shuffled, axis=1)
    # Sorted, the samples of one cell are a run.
    starts = np.flatnonzero(np.diff(cells, axis=1, prepend=-1))
    counts = np.diff(starts, append=cells.size)
    cluster, level = np.divmod(cells.ravel()[starts], len(totals))
    by_chance = np.bincount(starts // len(rows), counts**2 / (sizes[cluster] * totals[level])) - 1
    return _phi_squared(pd.factorize(clusters)[0], pd.factorize(levels)[0]), by_chance
