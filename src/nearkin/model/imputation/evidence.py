"""What a sample's other views and its neighbours say about the view that is to be filled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import missing_cells, row_slices, undirected
from nearkin.model.imputation.reference import Reference, surroundings
from nearkin.numerics.rows import BLOCK_CELLS, unit_rows
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.weighting import project

KEPT_VOTES = 1 << 19  # Samples times views. More are worked out again for each view.


class Others(NamedTuple):
    """Some rows' projected views, less the one that is to be filled."""

    points: list[Array]
    present: Array
    left_out: int
    levels: Array
    votes: Array | None = None  # Those of a `Hub`, where they are known already.


class Evidence:
    """Describes the rows of a data set and a model's reference rows alike, without one view.

    Each view is projected once. `needed` marks the rows that will be asked about.
    """

    def __init__(
        self,
        reference: Reference,
        projections: Sequence[Projection],
        fusion: Fusion | None,
        dataset: Dataset,
        needed: Array,
    ) -> None:
        self.reference = reference
        self.dataset = dataset
        self._projections = projections
        self.fusion = fusion
        self._needed = needed | (reference.surroundings is not None) | self._has_new_batch
        self._group = cache(self._project_group)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return undirected(self.dataset.adjacency)

    @cached_property
    def reference_points(self) -> list[Array]:
        return list(self.reference.points or project(self._projections, self.reference.dataset()))

    def others(self, rows: Array, target: int) -> Others:
        """The projected views of these rows of the data set, and which they have, less one."""
        if self._has_new_batch and not self.reference.settings.whole_batches:
            group, points = self._group(target, bool(self._present[rows[0], target]))
            at = np.searchsorted(group, rows)
            votes = None
        else:
            points = self._points
            at = rows
            votes = self._votes
        return _without(points, votes, at, self._present[rows], self._levels[rows], target)

    def examples(self, rows: Array, target: int) -> Others:
        """The same for rows of the reference."""
        present = self.reference.dataset().presence()[rows]
        points = self.reference_points
        votes = self._reference_votes
        return _without(points, votes, rows, present, self._reference_levels[rows], target)

    def near(self, rows: Array) -> Array | None:
        in_graph = self.reference.surroundings is not None
        return surroundings(self.adjacency, self._points, rows) if in_graph else None

    def direction(self, others: Others, near: Array | None) -> Array:
        """A point of length 1 for each row, or of 0 if nothing else is known of it."""
        parts = [np.zeros((len(others.present), 1), np.float32)]
        if self.fusion is not None and len(others.points) > 1:
            parts.append(self._joined(self.fusion, others))
            if weight := self.reference.settings.level_weight:
                parts.append(others.levels * (weight / (len(others.points) - 1) ** 0.5))
        return unit_rows(np.hstack(parts + ([] if near is None else [near])))

    def columns(self, others: Others) -> list[Array]:
        """A few leading coordinates of each other view, or of all together if they are many."""
        leading = self.reference.settings.leading
        if self.fusion is not None and self.fusion.hub is not None:
            return [self._joined(self.fusion, others)[:, : 2 * leading]]
        return [
            np.where(others.present[:, [view]], points[:, :leading], np.nan)
            for view, points in enumerate(others.points)
            if view != others.left_out
        ]

    def _joined(self, fusion: Fusion, others: Others) -> Array:
        points, present, left_out, _, votes = others
        if (hub := fusion.hub) is None:
            return unit_rows(fusion.join(points, present, left_out))
        votes = hub.votes(points, present) if votes is None else votes
        return unit_rows(hub.join(points, present, votes, left_out) @ hub.axes)

    def _project_group(self, target: int, has_view: bool) -> tuple[Array, list[Array]]:
        """Format 1 centred a new batch on its rows that lack the view, or on those with holes."""
        view = self.dataset.views[target]
        rows = np.flatnonzero(missing_cells(view) if has_view else ~view.present)
        return rows, project(self._projections, self.dataset.take(rows))

    def _votes_of(self, points: list[Array], present: Array) -> Array | None:
        hub = self.fusion.hub if self.fusion else None
        return hub.votes(points, present) if hub and present.size <= KEPT_VOTES else None

    def _levels_of(self, dataset: Dataset, needed: Array | bool) -> Array:
        levels = np.zeros((len(dataset), len(dataset.views)), np.float32)
        for index, columns in enumerate(self.reference.columns or ()):
            view = dataset.views[index]
            rows = np.flatnonzero(view.present & needed)
            for part in row_slices(len(rows), view.values.shape[1], BLOCK_CELLS):
                levels[rows[part], index] = columns.levels(view.values[rows[part]]).clip(-4, 4)
        return levels

    @cached_property
    def _reference_levels(self) -> Array:
        return self._levels_of(self.reference.dataset(), True)

    @cached_property
    def _levels(self) -> Array:
        return self._levels_of(self.dataset, self._needed)

    @cached_property
    def _reference_votes(self) -> Array | None:
        return self._votes_of(self.reference_points, self.reference.dataset().presence())

    @cached_property
    def _votes(self) -> Array | None:
        return self._votes_of(self._points, self._present & self._needed[:, None])

    @cached_property
    def _present(self) -> Array:
        return self.dataset.presence()

    @cached_property
    def _points(self) -> list[Array]:
        views = (replace(view, present=view.present & self._needed) for view in self.dataset.views)
        return project(self._projections, replace(self.dataset, views=tuple(views)))

    @cached_property
    def _has_new_batch(self) -> bool:
        return any(
            view.batch is not None and not set(view.batch) <= set(projection.batches)
            for view, projection in zip(self.dataset.views, self._projections, strict=True)
        )


def _without(
    points: list[Array],
    votes: Array | None,
    rows: Array,
    present: Array,
    levels: Array,
    target: int,
) -> Others:
    points = [view[rows] for view in points]
    points[target][:] = 0
    present[:, target] = False
    levels[:, target] = 0
    return Others(points, present, target, levels, None if votes is None else votes[rows])
