"""The examples that a model keeps, from which imputation learns when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import matmul
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import ROUNDING, undirected
from nearkin.data.reading import TableReading
from nearkin.ingest.align import reading_of
from nearkin.model.imputation.evidence import Evidence, surroundings
from nearkin.model.steps import Model
from nearkin.numerics.kmeans import GROUP_SIZE, small_groups
from nearkin.numerics.lowrank import completed
from nearkin.numerics.rows import in_blocks, row_cells, row_shares
from nearkin.numerics.statistics import column_moments, column_range
from nearkin.preprocessing.weighting import project

KEPT_CELLS = 1 << 23  # Of one view.
KEPT_ROWS = (600, 4500)
# For all views together, so that many views each learn from fewer examples.
ALL_EXAMPLES = 12_000
ALL_TUNING_ROWS = 4200
EXAMPLES_A_VIEW = (1000, 2000)
TUNING_ROWS_A_VIEW = (200, 700)
GROUPING_AXES = 16
FACTORS = {"rank": 24, "rounds": 4, "power_steps": 3, "above_noise": True, "bounded": True}
# Saved models depend on these. Single precision serves a column whose range is over this share of
# its size, and up to this size.
SINGLE_SPAN = 1e-3
SINGLE_SIZE = 1e30


@dataclass(frozen=True)
class ImputeSettings:
    """Stored with a model, so that it always imputes alike."""

    examples: int  # The most rows that a guess learns from.
    tuning_rows: int  # On so many rows a regression's sharpness and ridge are chosen.
    cells_by_edges: bool  # Whether the neighbours' cells help to fill a cell.
    kept: tuple[int, ...]  # A view's cells, and its fewest and most rows.
    factors: dict[str, Any] = field(default_factory=FACTORS.copy)  # For `LowRank.fit`.
    fewest_examples: int = 200
    example_cells: int = 1 << 25  # Beyond this many cells, a wide view has fewer examples.
    kernel_rows: int = 2000  # The most in a kernel regression, whose time is cubic in them.
    surplus: float = 2  # A data set with so many rows for each kept one teaches more than they do.
    # Neighbours hold each other's features, which would fool a leave-one-out choice of the ridge.
    graph_ridge: float = 3.0
    leading: int = 16  # So many coordinates of each other view help to fill a cell.
    level_weight: float = 0.3  # Of the other views' levels, beside their direction.
    tuning_axis: int | None = None  # The tuning divides errors by the deviation along this axis.
    narrow: int = 512  # Up to this many columns, the nearest examples help to fill a cell.
    nearest: int = 6
    # A source's weight is drawn towards a prior, which counts as so many rows. The factors were
    # fitted on the rows that score them, which flatters them in a small study.
    nearest_prior: float = 0.15
    prior_rows: float = 10
    regresses_decoded: bool = False  # Or else a decoder's output is taken at face value.
    decoded_weight: float = 0.5  # Of that output, beside the other views.


@dataclass(frozen=True)
class ColumnFacts:
    """What the means of groups do not show of a view's columns."""

    means: Array
    spreads: Array  # The variance inside a group.
    is_whole: Array
    gains: Array  # They give each column the same weight in a row's level, and levels variance 1.
    ends: Array  # 2 by columns: the least and the greatest value. No guess lies outside them.

    def take(self, columns: Array) -> "ColumnFacts":
        return ColumnFacts(*(facts[..., columns] for facts in vars(self).values()))

    def levels(self, view: View) -> Array:
        """How high each present row is as a whole, as with a cell's depth. Projecting drops it."""
        rows = np.flatnonzero(view.present)

        def block(at: slice) -> Array:
            cells = view.values[rows[at]]
            if isinstance(cells, csr_array):
                return (cells @ self.gains - self.means @ self.gains) / len(self.gains)
            counts = np.count_nonzero(~np.isnan(cells), axis=1).clip(1)
            return np.nan_to_num(cells - self.means) @ self.gains / counts

        return in_blocks(block, len(rows), row_cells(view.values))


@dataclass(frozen=True)
class Reference:
    """Each row is the mean of a group of samples."""

    views: tuple[View, ...]
    points: tuple[Array, ...]  # By view, the means of the projected rows.
    columns: tuple[ColumnFacts, ...]
    surroundings: Array | None  # In a graph, the mean direction of each row's neighbours.
    settings: ImputeSettings

    def dataset(self) -> Dataset:
        n_rows = len(self.views[0].present) if self.views else 0
        return Dataset(pd.RangeIndex(n_rows), self.views)

    def evidence(self, model: Model, dataset: Dataset, needed: Array) -> Evidence:
        return Evidence(self, model, dataset, needed)


def remember(model: Model, dataset: Dataset) -> Reference:
    """What a model keeps of its training data: a bounded sample, as means of small groups."""
    n_views = len(dataset.views) or 1
    settings = ImputeSettings(
        examples=int(np.clip(ALL_EXAMPLES // n_views, *EXAMPLES_A_VIEW)),
        tuning_rows=int(np.clip(ALL_TUNING_ROWS // n_views, *TUNING_ROWS_A_VIEW)),
        cells_by_edges=dataset.adjacency is not None,
        kept=(KEPT_CELLS, *KEPT_ROWS),
        regresses_decoded=True,
    )
    return _sampled(model, dataset, settings, GROUP_SIZE)


def best_examples(reference: Reference, model: Model, dataset: Dataset) -> Reference:
    """The data set's own rows, if they teach more than the model's means.

    The means of a small study show little of it, and it is mostly the study itself that is filled.
    """
    settings = reference.settings
    given = _shared_rows(dataset)
    kept = _shared_rows(reference.dataset())
    are_more = given.clip(0, settings.examples) / settings.surplus >= kept
    if not (are_more.all() and given.diagonal().all()):
        return reference
    own = _sampled(model, dataset, settings, size=1)
    columns = tuple(
        replace(facts, ends=fitted.ends, is_whole=fitted.is_whole)
        for facts, fitted in zip(own.columns, reference.columns, strict=True)
    )
    return replace(own, columns=columns)


def _shared_rows(dataset: Dataset) -> Array:
    """Views by views: how many rows have both."""
    present = dataset.presence()
    return present.T.astype(np.float32) @ present


def _sampled(model: Model, dataset: Dataset, settings: ImputeSettings, size: int) -> Reference:
    if not dataset.views:
        return Reference((), (), (), None, settings)
    rows = _kept_rows(dataset, *settings.kept)
    sample = replace(dataset, adjacency=None).take(rows)
    if dataset.adjacency is None:
        return group_means(sample, project(model.projections, sample), None, settings, size)
    return group_means(sample, *_in_graph(model, dataset, rows), settings, size)


def group_means(
    sample: Dataset,
    points: Sequence[Array],
    near: Array | None,
    settings: ImputeSettings,
    size: int,
) -> Reference:
    """Those of `size` or more rows, which have these projected views and surroundings."""
    described = points if near is None else [*points, near]
    leading = np.hstack([each[:, :GROUPING_AXES] for each in described])
    batches = [view.batch for view in sample.views if view.batch is not None]
    groups = like_groups(leading, sample.presence(), size, batches)
    weights = [mean_weights(groups, view.present, size) for view in sample.views]
    tables = reading_of(sample).tables
    readings = [tables.get(view.name, TableReading()) for view in sample.views]
    views, columns = zip(*map(_summary, sample.views, weights, readings), strict=True)
    if near is not None:
        near = row_shares(groups) @ near
    return Reference(views, tuple(map(matmul, weights, points)), columns, near, settings)


def _kept_rows(dataset: Dataset, cells: int, fewest: int, most: int) -> Array:
    """Those that have another view too come first. All views draw from one order."""
    draws = default_rng(0).random(len(dataset))
    order = np.lexsort((draws, dataset.presence().sum(axis=1) < 2))
    chosen = [
        order[view.present[order]][: np.clip(cells // view.values.shape[1], fewest, most)]
        for view in dataset.views
    ]
    return np.unique(np.concatenate(chosen))


def _in_graph(model: Model, dataset: Dataset, rows: Array) -> tuple[list[Array], Array]:
    """These nodes' projected views and surroundings. Only they and their neighbours are read."""
    adjacency = cast(csr_array, dataset.adjacency)
    chosen = np.zeros(len(dataset), np.float32)
    chosen[rows] = 1
    reached = np.flatnonzero(chosen + adjacency @ chosen + chosen @ adjacency)
    part = dataset.take(reached)
    points = project(model.projections, part)
    rows = reached.searchsorted(rows)
    return [view[rows] for view in points], surroundings(undirected(part.adjacency), points, rows)


def like_groups(
    points: Array, present: Array, size: int, batches: Sequence[Array] = ()
) -> csr_array:
    """Groups by samples. Members have the same views and batches, unless too few share theirs."""
    if size == 1:
        return sparse.eye_array(len(points), dtype=np.float32, format="csr")
    strata = pd.Series(0, range(len(points))).groupby([*present.T, *batches]).ngroup().to_numpy()
    is_rare = np.bincount(strata)[strata] < 2 * size
    # A mixed group must be larger, for enough of its members to have each view.
    larger = round(size / present[is_rare].mean()) if present[is_rare].any() else size
    sizes = np.where(is_rare, larger, size)
    return small_groups(np.hstack([points, present]), sizes, np.where(is_rare, -1, strata))


def mean_weights(groups: csr_array, present: Array, size: int) -> csr_array:
    """Groups by samples, for the mean of the present members. Zeros where those are too few."""
    weights = csr_array(groups * present * (groups @ present >= size)[:, None])
    weights.eliminate_zeros()
    return csr_array(row_shares(weights))


def _summary(view: View, weights: csr_array, reading: TableReading) -> tuple[View, ColumnFacts]:
    """The groups' means as a view, and what they do not show of each column."""
    weights = weights[:, view.present]
    if view.kind in ("words", "vectors"):  # A text is never filled, so only its points are needed.
        view = replace(view, values=csr_array(view.values.shape, dtype=np.float32))
    values = view.values[view.present]
    ends = column_range(values)
    means, variances = column_moments(values)
    scales = np.sqrt(variances)
    if view.columns is None:  # A bare matrix is for computing: it gets expected values everywhere.
        is_whole = np.zeros(len(means), bool)
        ends = np.nan_to_num(ends)
    else:  # Levels and answers are chosen by their shares, so they must not be rounded.
        levels = set(reading.features).difference(reading.fitted)
        n_fractions = (abs(values - np.rint(values)) > 0).sum(axis=0)
        is_whole = (n_fractions == 0) & [name not in levels for name in view.columns]
    present = np.diff(weights.indptr) > 0
    if isinstance(values, csr_array):
        averaged = weights @ values
    else:
        # A mean of the observed cells alone would often be one sample's.
        deviations = completed((values - means).astype(np.float32), scales)
        averaged = (weights @ deviations + means).astype(_precision(ends))
        averaged[~present] = np.nan
    spreads = np.maximum(variances - column_moments(averaged[present])[1], 0)
    batch = None if view.batch is None else _common(view.batch[view.present], weights)
    # A batch's level is its own, and says nothing of a sample.
    gains = (batch is None) / np.where(scales, scales, np.inf)
    facts = ColumnFacts(means, spreads, is_whole, gains, ends)
    spread = facts.levels(view).std() if view.present.any() else 0
    facts = replace(facts, gains=gains / spread if spread > ROUNDING else 0 * gains)
    return View(view.name, averaged, present, view.columns, dict(view.categories), batch), facts


def _precision(ends: Array) -> type:
    """Single precision halves the model. Only a narrow range far from 0 needs more."""
    ends = np.nan_to_num(ends)
    spans = np.ptp(ends, axis=0)
    sizes = np.abs(ends).max(axis=0)
    is_plain = (spans == 0) | ((spans > SINGLE_SPAN * sizes) & (sizes > 1 / SINGLE_SIZE))
    return np.float32 if is_plain.all() and sizes.max() < SINGLE_SIZE else np.float64


def _common(batch: Array, weights: csr_array) -> Array:
    """Each group's batch, or "" if its members come from several."""
    members = [set(batch[rows]) for rows in np.split(weights.indices, weights.indptr[1:-1])]
    return np.array([own.pop() if len(own) == 1 else "" for own in members], str)
