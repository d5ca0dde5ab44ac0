"""Filling absent rows and missing cells, in a view's original units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.core.graph.matrices import undirected
from nearkin.core.impute.lowrank import fill_cells
from nearkin.core.kernel import KernelRidge
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.core.preprocessing.views import project
from nearkin.core.rows import dense, sample_rows, unit_rows
from nearkin.data.dataset import Array, Dataset, View

REMEMBERED_ROWS = 2000
REMEMBERED_CELLS = 1 << 23
GRAPH_RIDGE = 3.0


@dataclass(frozen=True)
class Reference:
    """The training rows from which imputation learns, when it is asked for."""

    views: tuple[View, ...]
    surroundings: Array | None  # In a graph, the mean direction of each row's neighbours.

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        rng: np.random.Generator,
        adjacency: sparse.csr_array | None = None,
        points: Sequence[Array] = (),
    ) -> Self:
        """For each view a bounded sample of its rows, first those that have another view too."""
        has_others = dataset.presence().sum(axis=1) > 1
        chosen = [np.zeros(0, int)]
        for view in dataset.views:
            limit = int(np.clip(REMEMBERED_CELLS // view.values.shape[1], 200, REMEMBERED_ROWS))
            paired = sample_rows(np.flatnonzero(view.present & has_others), limit, rng)
            alone = np.flatnonzero(view.present & ~has_others)
            chosen += [paired, sample_rows(alone, limit - len(paired), rng)]
        rows = np.unique(np.concatenate(chosen))
        views = tuple(_remembered(view.take(rows)) for view in dataset.views)
        has_graph = adjacency is not None and len(points) > 0
        return cls(views, _surroundings(adjacency, points, rows) if has_graph else None)

    def dataset(self) -> Dataset:
        return Dataset(pd.RangeIndex(len(self.views[0].present)), self.views)

    def known(self, target: int) -> View:
        return self.views[target].take(np.flatnonzero(self.views[target].present))


def regress_view(
    reference: Reference,
    projections: Sequence[Projection],
    fusion: Fusion | None,
    dataset: Dataset,
    target: int,
    rows: Array,
) -> Array:
    """Kernel ridge regression of a view on the other views and on the graph neighbourhood."""

    def context(samples: Dataset, surroundings: Array | None) -> Array:
        others = samples.presence() & (np.arange(len(projections)) != target)
        points = [
            p * has[:, None] for p, has in zip(project(projections, samples), others.T, strict=True)
        ]
        parts = [np.zeros((len(samples), 1), np.float32)]
        if fusion is not None and len(points) > 1:
            parts.append(unit_rows(fusion.join(points, others, leave_out=target)))
        return unit_rows(np.hstack(parts + ([] if surroundings is None else [surroundings])))

    surroundings = None
    if reference.surroundings is not None:
        points = project(projections, dataset)
        surroundings = _surroundings(undirected(dataset.adjacency), points, rows)
    asked = context(dataset.take(rows), surroundings)
    known = reference.views[target]
    given = context(reference.dataset(), reference.surroundings)
    examples = np.flatnonzero(known.present & given.any(axis=1))[:REMEMBERED_ROWS]
    guess = batch_means(reference.known(target), dataset.views[target].take(rows))
    if len(examples) > 1:
        residuals = residuals_of(reference.known(target), known.take(examples))
        scales = np.maximum(residuals.std(axis=0), 1e-12)
        pairs = given[examples], (residuals / scales).astype(np.float32)
        # Neighbours hold each other's features, which would fool a leave-one-out choice.
        in_graph = surroundings is not None
        regression = (
            KernelRidge.fit(*pairs, ridge=GRAPH_RIDGE) if in_graph else KernelRidge.tuned(*pairs)
        )
        guess = guess + regression(asked) * scales * asked.any(axis=1, keepdims=True)
    return guess


def batch_means(known: View, view: View) -> Array:
    """For each row of `view`, the column means of its batch in `known`, or of all of `known`."""
    means = np.tile(column_moments(known.values)[0], (len(view.present), 1))
    if known.batch is not None and view.batch is not None:
        for batch in np.intersect1d(known.batch, view.batch):
            cells = dense(known.values[known.batch == batch])
            seen = ~np.isnan(cells).all(axis=0)
            means[np.ix_(view.batch == batch, seen)] = column_moments(cells)[0][seen]
    return means


def residuals_of(known: View, view: View) -> Array:
    return np.nan_to_num(dense(view.values) - batch_means(known, view))


def guess_cells(
    reference: Reference, projections: Sequence[Projection], samples: Dataset, target: int
) -> Array:
    """View `target` of these samples, from its observed cells and the other views."""

    def table(dataset: Dataset) -> Array:
        points = project(projections, dataset)
        others = [
            np.where(view.present[:, None], coordinates[:, :16], np.nan)
            for view, coordinates in zip(dataset.views, points, strict=True)
            if view.name != known.name
        ]
        view = dataset.views[target]
        return np.hstack([dense(view.values) - batch_means(known, view), *others])

    known = reference.known(target)
    examples = reference.dataset().take(np.flatnonzero(reference.views[target].present))
    filled = fill_cells(table(samples), table(examples))
    return filled[:, : known.values.shape[1]] + batch_means(known, samples.views[target])


def within_range(guess: Array, known: View) -> Array:
    cells = dense(known.values)
    return np.clip(guess, *(np.nan_to_num(end.reduce(cells)) for end in (np.fmin, np.fmax)))


def _surroundings(adjacency: sparse.csr_array, points: Sequence[Array], rows: Array) -> Array:
    near = adjacency[rows]
    near = (near / near.max() if near.nnz else near).astype(np.float32)
    return unit_rows(np.hstack([near @ view for view in points]))


def _remembered(view: View) -> View:
    """Without the values of absent rows, which the user did not mean to give."""
    if isinstance(view.values, sparse.csr_array):
        values = sparse.csr_array(sparse.diags_array(view.present.astype(np.float32)) @ view.values)
    else:
        values = np.where(view.present[:, None], view.values, np.nan)
    return View(view.name, values, view.present, view.columns, dict(view.categories), view.batch)
