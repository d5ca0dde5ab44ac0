"""How closely the clusters follow something else that is known about the samples."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import rankdata
from sklearn.metrics.cluster import contingency_matrix

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import missing_cells, row_blocks
from nearkin.report.columns import is_measurement

MOSTLY = 0.5
_FEW_COLUMNS = 10  # The sum of fewer counts than this is a feature, not a depth.
_ROWS_TO_JUDGE = 1000
_BATCH_NAME = re.compile(r"(?i)batch|(^|[\W_])(plate|lane|run|flowcell)($|[\W_])")


def association(labels: Array, column: pd.Series) -> float | None:
    """From 0, no closer than chance, to 1. None if the column is constant or never repeats.

    For a measurement this is the share of its ranks' variance that lies between the clusters, and
    for categories Cramér's V squared. Both are rescaled so that chance gives 0.
    """
    known = column.notna().to_numpy()
    column = column[known]
    clusters, distinct = pd.factorize(labels[known])
    n, k = len(clusters), len(distinct)
    if not 1 < k < n:
        return None
    if is_measurement(column):
        ranks = rankdata(column.to_numpy(dtype=float)) - (n + 1) / 2
        found = np.sum(np.bincount(clusters, ranks) ** 2 / np.bincount(clusters)) / (ranks @ ranks)
        chance, best = (k - 1) / (n - 1), 1
    else:
        levels, names = pd.factorize(column)
        if not 1 < len(names) < n:
            return None
        cells = contingency_matrix(clusters, levels, sparse=True).tocoo()
        shares = cells.data / np.bincount(clusters)[cells.row]
        found = shares @ (cells.data / np.bincount(levels)[cells.col]) - 1
        chance, best = (k - 1) * (len(names) - 1) / (n - 1), min(k, len(names)) - 1
    return float(np.clip((found - chance) / (best - chance), 0, 1))


def mirror_warnings(
    dataset: Dataset, labels: Array, sheet: pd.DataFrame | None = None
) -> list[str]:
    """A sentence for each artefact of measuring that the clusters mostly follow."""
    return [
        f"The clusters mostly mirror {name} (association {strength:.2f} of 1). {advice}"
        for name, column, advice in chain(_artefacts(dataset), _uncorrected(dataset, sheet))
        if (strength := association(labels, column) or 0) >= MOSTLY
    ]


def presence_patterns(dataset: Dataset) -> Array:
    """A number per sample, the same for the samples that have the same views."""
    patterns = np.zeros(len(dataset), dtype=int)
    for view in dataset.views:
        patterns = pd.factorize(2 * patterns + view.present)[0]
    return patterns


def _artefacts(dataset: Dataset) -> Iterator[tuple[str, pd.Series, str]]:
    advice = "Check that they hold among the samples that have every view."
    yield "which views are missing", pd.Series(presence_patterns(dataset), dtype="category"), advice
    batches: list[Array] = []
    for view in dataset.views:
        if view.batch is not None and not any(np.array_equal(view.batch, b) for b in batches):
            batches.append(view.batch)
            advice = "They may reflect how the samples were processed, not what they are."
            yield "the batch", pd.Series(view.batch).where(view.batch != ""), advice
        if (gaps := missing_cells(view)).any():
            advice = "Check that they hold on the columns that nearly every sample has."
            yield f"the empty cells of {view.name!r}", pd.Series(gaps).where(view.present), advice
        if (depth := _count_depth(view)) is not None:
            advice = "They may reflect how much was counted, not what was counted."
            yield f"the count depth of {view.name!r}", pd.Series(depth).where(view.present), advice
    if dataset.adjacency is not None:
        links = dataset.adjacency.astype(bool)
        advice = "They separate nodes by how many links they have, and may not be communities."
        yield "the nodes' degree", pd.Series((links + links.T).sum(axis=1)), advice


def _uncorrected(
    dataset: Dataset, sheet: pd.DataFrame | None
) -> Iterator[tuple[str, pd.Series, str]]:
    """The sheet's columns that are named like batches, if the fit was given none."""
    if sheet is not None and all(view.batch is None for view in dataset.views):
        advice = "If it holds batches, correct for them with --batch (in Python, batch=)."
        for name, column in sheet.items():
            if _BATCH_NAME.search(str(name)):
                yield f"the column {name!r}", column.astype("category"), advice


def _count_depth(view: View) -> Array | None:
    """Each sample's total, if the view holds counts."""
    values = view.values
    first = values[np.flatnonzero(view.present)[:_ROWS_TO_JUDGE]]
    cells = first.data if isinstance(first, csr_array) else first[np.abs(first) > 0]
    if values.shape[1] < _FEW_COLUMNS or not _are_counts(cells):
        return None
    if isinstance(values, csr_array):
        return values.sum(axis=1)
    return np.concatenate([np.nansum(values[rows], axis=1) for rows in row_blocks(values)])


def _are_counts(cells: Array) -> bool:
    """Whole numbers with no ceiling. Pixels, ratings and flags often reach their largest value."""
    is_whole = len(cells) > 0 and np.array_equal(cells, np.abs(np.round(cells)))
    return is_whole and bool(np.mean(cells == cells.max()) < 0.02)
