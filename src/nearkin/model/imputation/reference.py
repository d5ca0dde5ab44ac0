"""The examples that a model keeps, from which imputation learns when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.matrices import undirected
from nearkin.data.reading import TableReading
from nearkin.ingest.align import reading_of
from nearkin.numerics.kmeans import GROUP_SIZE, small_groups
from nearkin.numerics.linalg import column_moments
from nearkin.numerics.lowrank import ImputeSettings, completed
from nearkin.numerics.rows import in_blocks, unit_rows
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.weighting import project

KEPT_CELLS = 1 << 23
FEWEST_ROWS = 600
MOST_ROWS = 4500
# For all views together, so that many views each learn from fewer examples.
ALL_EXAMPLES = 12_000
ALL_TUNING_ROWS = 4200
GROUPING_AXES = 16


@dataclass(frozen=True)
class Columns:
    """What the means of groups do not show of a view's columns."""

    means: Array
    spreads: Array  # The variance inside a group.
    is_whole: Array
    gains: Array  # They give each column the same say in a row's level, and the levels variance 1.

    def levels(self, values: Matrix) -> Array:
        """How high each row is as a whole, as with a cell's depth. A projection drops that."""
        if isinstance(values, sparse.csr_array):
            return (values @ self.gains - self.means @ self.gains) / len(self.gains)

        def block(rows: slice) -> Array:
            counts = np.maximum(np.count_nonzero(~np.isnan(values[rows]), axis=1), 1)
            return np.nan_to_num(values[rows] - self.means) @ self.gains / counts

        return in_blocks(block, *values.shape)


@dataclass(frozen=True)
class Reference:
    """Each row is the mean of a group of samples. In formats 1 and 2 it is one sample."""

    views: tuple[View, ...]
    surroundings: Array | None  # In a graph, the mean direction of each row's neighbours.
    ranges: tuple[Array, ...] | None = None  # By view, each column's exact least and greatest.
    settings: ImputeSettings = field(default_factory=ImputeSettings)
    points: tuple[Array, ...] | None = None  # By view, the means of the projected rows.
    columns: tuple[Columns, ...] | None = None

    def dataset(self) -> Dataset:
        return Dataset(pd.RangeIndex(len(self.views[0].present)), self.views)

    def range_of(self, target: int) -> Array:
        """No guess leaves the range of the values that were seen."""
        if self.ranges is not None:
            return self.ranges[target]
        view = self.views[target]
        return np.nan_to_num(column_range(view.values[view.present]))

    def examples(self, rows: Array, n_columns: int) -> Array:
        """As many of these rows as a view of this width may use, spread evenly."""
        if self.settings.example_cells is None:
            return rows
        limit = max(self.settings.fewest_examples, self.settings.example_cells // n_columns)
        limit = min(limit, self.settings.examples, len(rows))
        return rows[np.linspace(0, len(rows) - 1, limit).round().astype(int)]


def surroundings(adjacency: sparse.csr_array, points: Sequence[Array], rows: Array) -> Array:
    near = adjacency[rows]
    near = (near / near.max() if near.nnz else near).astype(np.float32)
    return unit_rows(np.hstack([near @ view for view in points]))


def column_range(values: Matrix) -> Array:
    """The least and the greatest of each column, and NaN for one without a value."""
    if not values.shape[0]:
        return np.full((2, values.shape[1]), np.nan)
    if isinstance(values, sparse.csr_array):
        return np.array([end(axis=0).toarray().ravel() for end in (values.min, values.max)])
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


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
    rows = _kept_rows(dataset, *kept)
    near = None
    sample = replace(dataset, adjacency=None).take(rows)
    if dataset.adjacency is None:
        points = project(projections, sample)
    else:
        reached = _with_neighbors(dataset.adjacency, rows)
        part = dataset.take(reached)
        rows = np.searchsorted(reached, rows)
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
    sizes = np.where(is_rare, larger, size)
    strata = np.where(is_rare, -1, strata)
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
    values = view.values[view.present]
    weights = weights[:, view.present]
    if view.kind in ("words", "vectors"):  # A text is never filled, so only its points are needed.
        values = sparse.csr_array(values.shape, dtype=np.float32)
    ends, (means, variances) = column_range(values), column_moments(values)
    is_whole = _are_whole(values)
    if view.columns is None:  # A bare matrix is for computing: it gets expected values everywhere.
        is_whole[:] = False
        ends = np.nan_to_num(ends)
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
    spans = ends[1] - ends[0]
    sizes = np.abs(ends).max(axis=0)
    is_plain = (spans == 0) | ((spans > 1e-3 * sizes) & (sizes > 1e-30))
    return np.float32 if is_plain.all() and sizes.max() < 1e30 else np.float64


def _common(batch: Array, weights: sparse.csr_array) -> Array:
    """Each group's batch, or "" if its members come from several."""
    groups, members = weights.nonzero()
    batches = pd.Series(batch[members]).groupby(groups)
    common = batches.first().where(batches.nunique() == 1, "")
    return common.reindex(range(weights.shape[0]), fill_value="").to_numpy().astype(str)
