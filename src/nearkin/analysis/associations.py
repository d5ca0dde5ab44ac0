"""How closely the clusters follow something else that is known of the samples, and its tests."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from nearkin.analysis.partitions import checked_labels
from nearkin.data.dataset import Array
from nearkin.data.matrices import TINY
from nearkin.numerics.kmeans import compact
from nearkin.numerics.rows import sample_rows
from nearkin.numerics.statistics import contingency, hypergeometric_tail

SIGNIFICANT = 0.05
FEW = 10  # A figure that rests on fewer values than this says so.
_FEW_VALUES = 10  # Numbers with so few distinct values are taken as categories.
_FEWEST_EXPECTED = 5  # The usual condition for the chi-squared approximation.
_DRAWN_CELLS = 400_000  # In all, where that gives enough draws.
_FEWEST_DRAWS = 999
_MOST_DRAWS = 19_999
_LARGE_TABLE = 400  # One of more cells is tested on a sample of so many rows:
_TESTED_ROWS = 4000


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
        found = _compare(checked_labels(labels, len(column)), column, with_permutation=True)
        rows.append({"column": str(name), "p_is_bound": False, **found})
    table = pd.DataFrame(
        rows, columns=["column", "count", "association", "test", "p_value", "p_is_bound"]
    )
    p_values = table["p_value"].astype(float).dropna()
    return table.assign(p_adjusted=pd.Series(adjusted(p_values.to_numpy()), p_values.index))


def is_measurement(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and column.nunique() > _FEW_VALUES


def association(labels: Array, column: pd.Series) -> float | None:
    """From 0, no closer than chance, to 1. None if the column is constant or never repeats.

    For a measurement this is the share of its ranks' variance that lies between the clusters, and
    for categories Cramér's V squared. Both are rescaled so that chance gives 0.
    """
    return _compare(labels, column, with_permutation=False).get("association")


def adjusted(p_values: Array, n_tests: int | None = None) -> Array:
    """Benjamini and Hochberg's correction. Of `n_tests`, those that are not given count as 1."""
    rising = np.sort(p_values, axis=None)
    scaled = rising * (n_tests or rising.size) / np.arange(1, rising.size + 1)
    return np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)[rising.searchsorted(p_values)]


def fisher_test(count: Array, hits: Array, count_elsewhere: Array, hits_elsewhere: Array) -> Array:
    """Fisher's exact test of many pairs of rates: twice the tail on the side of the difference.

    SciPy's `fisher_exact` takes one table at a time, and twelve times as long for 600.
    """
    is_raised = hits * count_elsewhere > hits_elsewhere * count
    total = count + count_elsewhere
    all_hits = hits + hits_elsewhere
    # A lowered rate is a raised rate of misses, so one tail serves both.
    hits = np.where(is_raised, hits, count - hits)
    all_hits = np.where(is_raised, all_hits, total - all_hits)
    return np.minimum(2 * hypergeometric_tail(hits, total, all_hits, count), 1)


def _compare(labels: Array, column: pd.Series, with_permutation: bool) -> dict[str, Any]:
    """The column's row in the table of associations."""
    known = column.notna().to_numpy() & (labels >= 0)
    clusters = pd.factorize(labels[known])[0]
    column = column[known]
    n = len(clusters)
    sizes = np.bincount(clusters)
    row: dict[str, Any] = {"count": n}
    if not 1 < len(sizes) < n:
        return row
    if is_measurement(column):
        ranks = column.astype(float).rank()
        found = ranks.groupby(clusters).transform("mean").var() / ranks.var()
        freedom = len(sizes) - 1
        highest = 1
        row |= {"test": "Kruskal-Wallis", "p_value": chdtrc(freedom, (n - 1) * found)}
    else:
        levels = pd.factorize(column)[0]
        totals = np.bincount(levels)
        if not 1 < len(totals) < n:
            return row
        found = _phi_squared(clusters, levels)
        freedom = (len(sizes) - 1) * (len(totals) - 1)
        highest = min(len(sizes), len(totals)) - 1
        row |= {"test": "chi-squared", "p_value": chdtrc(freedom, max(n * found, 0))}
        if with_permutation and sizes.min() * totals.min() < _FEWEST_EXPECTED * n:
            row |= _permutation_test(clusters, levels, len(sizes) * len(totals))
    chance = freedom / (n - 1)
    return row | {"association": float(np.clip((found - chance) / (highest - chance), 0, 1))}


def _phi_squared(clusters: Array, levels: Array) -> float:
    """Pearson's chi-squared over the number of samples, from the cells that are not empty.

    SciPy's needs the dense table, and a column may have a level for every second sample.
    """
    cells = contingency(clusters, levels).tocoo()
    shares = cells.data / np.bincount(clusters)[cells.row]
    return shares @ (cells.data / np.bincount(levels)[cells.col]) - 1


def _permutation_test(clusters: Array, levels: Array, n_cells: int) -> dict[str, Any]:
    """Chi-squared against that of random tables with the same margins, drawn cell by cell.

    Importing SciPy's would take longer than the whole report of a small study.
    """
    rng = np.random.default_rng(0)
    if n_cells > _LARGE_TABLE:
        rows = sample_rows(len(levels), _TESTED_ROWS, rng)
        clusters = compact(clusters[rows])
        levels = compact(levels[rows])
    n_draws = np.clip(_DRAWN_CELLS // n_cells, _FEWEST_DRAWS, _MOST_DRAWS)
    totals = np.bincount(levels)
    left = np.tile(totals[:, None], n_draws)  # Of each level, for each draw.
    drawn = -np.ones(n_draws)
    for size in np.bincount(clusters):
        wanted = size
        others = left.sum(axis=0)
        for own, total in zip(left, totals, strict=True):
            others -= own
            cell = rng.hypergeometric(own, others, wanted)
            own -= cell
            wanted = wanted - cell
            drawn += cell**2 / (size * total)
    n_reached = np.sum(drawn >= _phi_squared(clusters, levels) - TINY)
    return {
        "test": "permutation",
        "p_value": (n_reached + 1) / (n_draws + 1),
        "p_is_bound": not n_reached,
    }
