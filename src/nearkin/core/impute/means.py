"""What a model keeps of its training data for imputation: means of groups of like samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.core.graph.matrices import undirected
from nearkin.core.groups import GROUP_SIZE, small_groups
from nearkin.core.impute.lowrank import completed
from nearkin.core.impute.reference import (
    Columns,
    ImputeSettings,
    Reference,
    column_range,
    surroundings,
)
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.core.preprocessing.views import project
from nearkin.data.align import reading_of
from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.reading import TableReading

KEPT_CELLS = 1 << 23
FEWEST_ROWS, MOST_ROWS = 600, 4500
# For all views together, so that many views each learn from fewer examples.
ALL_EXAMPLES = 12_000
ALL_TUNING_ROWS = 4200
GROUPING_AXES = 16


def reference_of(
    dataset: Dataset,
    projections: Sequence[Projection],
    size: int = GROUP_SIZE,
    kept: tuple[int, int, int] | None = None,
) -> Reference:
    """A bounded sample of each view's rows, as means of at least `size` of them."""
    if not dataset.views:
        return Reference((), None)
    kept = kept or (KEPT_CELLS, FEWEST_ROWS, MOST_ROWS)
    rows, near = _kept_rows(dataset, *kept), None
    sample = replace(dataset, adjacency=None).take(rows)
    if dataset.adjacency is None:
        points = project(projections, sample)
    else:
        reached = _with_neighbors(dataset.adjacency, rows)
        part, rows = dataset.take(reached), np.searchsorted(reached, rows)
        points = project(projections, part)
        near = surroundings(undirected(part.adjacency), points, rows)
        points = [view[rows] for view in points]
    described = points + ([] if near is None else [near])
    groups = _groups(sample, np.hstack([each[:, :GROUPING_AXES] for each in described]), size)
    weights = [_mean_weights(groups, view.present, size) for view in sample.views]
    tables = (dataset.reading or reading_of(dataset.views)).tables
    shares = [_level_columns(tables.get(view.name, TableReading())) for view in sample.views]
    views, ranges, columns = zip(*map(_summary, sample.views, weights, shares), strict=True)
    settings = ImputeSettings(
        examples=int(np.clip(ALL_EXAMPLES // len(views), 1000, 2000)),
        example_cells=4 * KEPT_CELLS,
        tuning_rows=int(np.clip(ALL_TUNING_ROWS // len(views), 200, 700)),
        cells_by_edges=near is not None,
        bounded_cells=True,
        whole_batches=True,
        level_weight=0.3,
        tunes_in_units=True,
        narrow=512,
        nearest_prior=0.15,
        prior_rows=10,
        above_noise=True,
        kept=kept,
    )
    if near is not None:
        near = _mean_weights(groups, np.ones(len(rows), bool), size) @ near
    mean_points = tuple(w @ view for w, view in zip(weights, points, strict=True))
    return Reference(views, near, ranges, settings, mean_points, columns)


def best_examples(
    reference: Reference, dataset: Dataset, projections: Sequence[Projection]
) -> Reference:
    """The data set's own rows, if they teach more than the model's means.

    The means of a small study show little of it, and it is mostly the study itself that is filled.
    """
    if reference.columns is None or not dataset.views:
        return reference
    kept, given = (_usable(data.presence()) for data in (reference.dataset(), dataset))
    are_more = np.minimum(given, reference.settings.examples) >= 2 * kept
    if not (are_more.all() and given.diagonal().all()):
        return reference
    own = reference_of(dataset, projections, size=1, kept=reference.settings.kept)
    # The range, and which columns hold whole numbers, stay those of the fit.
    columns = tuple(
        replace(facts, is_whole=fitted.is_whole)
        for facts, fitted in zip(own.columns or (), reference.columns, strict=True)
    )
    return replace(own, ranges=reference.ranges, settings=reference.settings, columns=columns)


def _usable(present: Array) -> Array:
    """For each two views, how many rows have both."""
    return present.T.astype(np.float32) @ present


def _kept_rows(dataset: Dataset, cells: int, fewest: int, most: int) -> Array:
    """Those that have another view too come first. All views draw from one order."""
    draws = np.random.default_rng(0).random(len(dataset))
    order = np.lexsort((draws, dataset.presence().sum(axis=1) < 2))
    limits = (cells // view.values.shape[1] for view in dataset.views)
    chosen = [
        order[view.present[order]][: np.clip(limit, fewest, most)]
        for view, limit in zip(dataset.views, limits, strict=True)
    ]
    return np.unique(np.concatenate(chosen))


def _with_neighbors(adjacency: sparse.csr_array, rows: Array) -> Array:
    chosen = np.zeros(adjacency.shape[0], np.float32)
    chosen[rows] = 1
    return np.flatnonzero(chosen + adjacency @ chosen + chosen @ adjacency)


def _groups(sample: Dataset, points: Array, size: int) -> sparse.csr_array:
    """Members have the same views and batches, unless too few samples share theirs."""
    if size == 1:
        return sparse.eye_array(len(sample), dtype=np.float32, format="csr")
    present = sample.presence()
    keys = [*present.T, *(view.batch for view in sample.views if view.batch is not None)]
    strata = pd.Series(0, range(len(sample))).groupby(keys, dropna=False).ngroup().to_numpy()
    is_rare = np.bincount(strata)[strata] < 2 * size
    # A mixed group must be larger, for enough of its members to have each view.
    larger = round(size / present[is_rare].mean()) if is_rare.any() else size
    sizes, strata = np.where(is_rare, larger, size), np.where(is_rare, -1, strata)
    return small_groups(np.hstack([points, present]), sizes, strata)


def _mean_weights(groups: sparse.csr_array, present: Array, size: int) -> sparse.csr_array:
    """Groups by samples, for the mean of the present members. Zeros where those are too few."""
    counts = groups @ present
    shares = np.where(counts >= size, 1 / np.maximum(counts, 1), 0).astype(np.float32)
    weights = sparse.csr_array(groups * shares[:, None] * present)
    weights.eliminate_zeros()
    return weights


def _summary(
    view: View, weights: sparse.csr_array, shares: set[str]
) -> tuple[View, Array, Columns]:
    """The groups' means as a view, and what they do not show of each column."""
    values, weights = view.values[view.present], weights[:, view.present]
    if view.kind in ("words", "vectors"):  # A text is never filled, so only its points are needed.
        values = sparse.csr_array(values.shape, dtype=np.float32)
    ends, (means, variances) = column_range(values), column_moments(values)
    is_whole = _are_whole(values)
    if view.columns is None:  # A bare matrix is for computing: it gets expected values everywhere.
        is_whole[:], ends = False, np.nan_to_num(ends)
    # Levels and answers are chosen by their shares.
    is_whole &= [name not in shares for name in view.columns or range(len(is_whole))]
    present = np.diff(weights.indptr) > 0
    if isinstance(values, sparse.csr_array):
        averaged = weights @ values
    else:
        # A mean of the observed cells alone would often be one sample's.
        deviations = completed((values - means).astype(np.float32), np.sqrt(variances))
        averaged = (weights @ deviations + means).astype(_precision(ends))
        averaged[~present] = np.nan
    spreads = np.maximum(variances - column_moments(averaged[present])[1], 0)
    batch = None if view.batch is None else _common(view.batch[view.present], weights)
    kept = View(view.name, averaged, present, view.columns, dict(view.categories), batch)
    # A batch's level is its own, and says nothing of a sample.
    gains = np.divide(view.batch is None, np.sqrt(variances), where=variances > 0, out=0 * means)
    columns = Columns(means, spreads, is_whole, gains)
    spread = columns.levels(values).std() if values.shape[0] else 0
    return kept, ends, replace(columns, gains=gains / spread if spread > 1e-6 else 0 * gains)


def _level_columns(table: TableReading) -> set[str]:
    return set(table.features).difference(table.fitted)


def _are_whole(values: Matrix) -> Array:
    if isinstance(values, sparse.csr_array):
        return np.bincount(values.indices, values.data % 1, values.shape[1]) == 0
    return ~(np.abs(values - np.rint(values)) > 0).any(axis=0)


def _precision(ends: Array) -> type:
    """Single precision halves the model. Only a narrow range far from 0 needs more."""
    ends = np.nan_to_num(ends)
    spans, sizes = ends[1] - ends[0], np.abs(ends).max(axis=0)
    is_plain = (spans == 0) | ((spans > 1e-3 * sizes) & (sizes > 1e-30))
    return np.float32 if is_plain.all() and sizes.max() < 1e30 else np.float64


def _common(batch: Array, weights: sparse.csr_array) -> Array:
    """Each group's batch, or "" if its members come from several."""
    groups, members = weights.nonzero()
    batches = pd.Series(batch[members]).groupby(groups)
    common = batches.first().where(batches.nunique() == 1, "")
    return common.reindex(range(weights.shape[0]), fill_value="").to_numpy().astype(str)
