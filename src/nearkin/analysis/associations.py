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

_FEW_VALUES = 10  # Numbers with so few distinct values are taken as categories.
_FEWEST_EXPECTED = 5  # The usual condition for the chi-squared approximation.
_DRAWN_CELLS = 400_000
_DRAWS = (199, 19_999)


def find_associations(labels: ArrayLike, sheet: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    """Measure and test how closely the clusters follow each column of a sample sheet.

    Numbers with more than ten distinct values are a measurement, which gets the Kruskal-Wallis
    test. All else is categories, which get the chi-squared test, by permutation where a count is
    small. For a survival time use :func:`compare_survival`.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.
    sheet : pandas.DataFrame or dict of columns
        A row for each sample, in the order of ``labels``. Missing values are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each ``column``, with the ``count`` of known values, the ``association`` from 0
        (as by chance) to 1, the ``test``, its ``p_value``, and ``p_adjusted``, which is corrected
        for the number of columns. A column that is constant or never repeats has only a count.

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
        row = {"column": str(name), "count": int(column.count())}
        if (strength := association(clusters, column)) is not None:
            row |= {"association": strength, **_test(*_known(clusters, column))}
        rows.append(row)
    table = pd.DataFrame(rows, columns=["column", "count", "association", "test", "p_value"])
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
    n, k = len(clusters), clusters.max(initial=0) + 1
    if not 1 < k < n:
        return None
    if is_measurement(column):
        found, chance, best = _rank_share(clusters, column), (k - 1) / (n - 1), 1
    else:
        levels, names = pd.factorize(column)
        if not 1 < len(names) < n:
            return None
        found = _phi_squared(clusters, levels)
        chance, best = (k - 1) * (len(names) - 1) / (n - 1), min(k, len(names)) - 1
    return float(np.clip((found - chance) / (best - chance), 0, 1))


def _known(labels: Array, column: pd.Series) -> tuple[Array, pd.Series]:
    known = column.notna().to_numpy()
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
    n, sizes = len(clusters), np.bincount(clusters)
    if is_measurement(column):
        statistic = (n - 1) * _rank_share(clusters, column)
        return {"test": "Kruskal-Wallis", "p_value": chi2.sf(statistic, len(sizes) - 1)}
    levels = pd.factorize(column)[0]
    found, totals = _phi_squared(clusters, levels), np.bincount(levels)
    n_draws = min(_DRAWN_CELLS // (len(sizes) * len(totals)), _DRAWS[1])
    if sizes.min() * totals.min() >= _FEWEST_EXPECTED * n or n_draws < _DRAWS[0]:
        freedom = (len(sizes) - 1) * (len(totals) - 1)
        return {"test": "chi-squared", "p_value": chi2.sf(n * found, freedom)}
    tables = random_table.rvs(sizes, totals, size=n_draws, random_state=np.random.default_rng(0))
    by_chance = (tables**2 / np.outer(sizes, totals)).sum(axis=(1, 2)) - 1
    return {
        "test": "permutation",
        "p_value": (1 + np.sum(by_chance >= found - 1e-9)) / (1 + n_draws),
    }
