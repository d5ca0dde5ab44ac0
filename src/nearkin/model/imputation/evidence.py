"""What is known of a view's gaps: the view's own means, the other views and the neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import undirected
from nearkin.model.steps import Model
from nearkin.numerics.rows import dense, unit_rows
from nearkin.preprocessing.batches import observed_mean
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.weighting import project

if TYPE_CHECKING:
    from nearkin.model.imputation.reference import Reference

KEPT_VOTES = 1 << 19  # Samples times views. More are worked out again for each view.
# Saved models depend on this.
HIGHEST_LEVEL = 4  # In standard deviations, so that one wild row does not lose its direction.


@runtime_checkable
class Decoder(Protocol):
    """A first step that can give back the projected rows of any view."""

    def decode(self, points: Sequence[Array], present: Array, view: int) -> Array: ...

    def translate(self, points: Sequence[Array], present: Array, view: int) -> Array: ...


class Rows(NamedTuple):
    """Rows of a data set or of the reference, as the guesses see them."""

    points: Sequence[Array]  # By view, the projected rows.
    present: Array  # Rows by views.
    levels: Array  # Rows by views.
    votes: Array | None  # Those of a `Hub`, where they are known already.

    def without(self, rows: Array, view: int) -> "Rows":
        """Some of the rows, as if they lacked a view."""
        points = [each[rows] for each in self.points]
        present = self.present[rows]
        levels = self.levels[rows]
        points[view][:] = present[:, view] = levels[:, view] = 0
        return Rows(points, present, levels, None if self.votes is None else self.votes[rows])


@dataclass
class Evidence:
    """Describes the rows of a data set and those of a model's reference alike.

    Each view is projected once, when it is first asked for.
    """

    reference: "Reference"
    model: Model
    dataset: Dataset
    needed: Array  # True for the rows that will be asked about.

    @cached_property
    def decoder(self) -> Decoder | None:
        first = self.model.steps[0]
        return first if isinstance(first, Decoder) else None

    @cached_property
    def adjacency(self) -> csr_array:
        return undirected(self.dataset.adjacency)

    @cached_property
    def examples(self) -> Rows:
        return self._describe(self.reference.dataset(), self.reference.points)

    @cached_property
    def given(self) -> Rows:
        """Any row may be a neighbour, and a new batch is centred on all its samples."""
        has_new_batch = any(
            view.batch is not None and not set(view.batch) <= set(projection.batches)
            for view, projection in zip(self.dataset.views, self.model.projections, strict=True)
        )
        in_graph = self.reference.surroundings is not None
        return self.describe_only(self.needed | in_graph | has_new_batch)

    def others(self, rows: Array, view: int) -> Rows:
        """These rows of the data set, without one view."""
        return self.given.without(rows, view)

    def describe_only(self, is_chosen: Array) -> Rows:
        """All the rows of the data set. Those that are not chosen have no view."""
        chosen = only(self.dataset, is_chosen)
        return self._describe(chosen, project(self.model.projections, chosen))

    def _describe(self, dataset: Dataset, points: Sequence[Array]) -> Rows:
        present = dataset.presence()
        levels = np.zeros(present.shape, np.float32)
        for index, view in enumerate(dataset.views):
            levels[view.present, index] = self.reference.columns[index].levels(view)
        hub = self.model.fusion.hub if self.model.fusion else None
        votes = hub.votes(points, present) if hub and present.size <= KEPT_VOTES else None
        return Rows(points, present, levels.clip(-HIGHEST_LEVEL, HIGHEST_LEVEL), votes)


class Target:
    """The view that is to be filled, or some of its columns.

    It is `view` in the data set and `known` in the reference. All guesses are of residuals: what
    is left of a cell after its batch's mean.
    """

    def __init__(self, evidence: Evidence, index: int, columns: Array | None = None) -> None:
        reference = evidence.reference
        self.evidence = evidence
        self.settings = reference.settings
        self.index = index
        self.view = evidence.dataset.views[index]
        self.known = reference.views[index]
        self.facts = reference.columns[index]
        if columns is not None:
            self.view = _narrowed(self.view, columns)
            self.known = _narrowed(self.known, columns)
            self.facts = self.facts.take(columns)
        self.width = self.view.values.shape[1]
        known = self.known
        overall = self.facts.means
        self._batches = pd.Index([] if known.batch is None else known.batch[known.present]).unique()
        members = (known.values[known.present & (known.batch == name)] for name in self._batches)
        self._means = np.array([*(observed_mean(values, overall) for values in members), overall])

    def residuals(self, view: View, rows: Array) -> Array:
        """These rows of `view` or of `known`, less their means, with NaN for an empty cell."""
        cells = dense(view.values[rows])
        return np.subtract(
            cells, self._batch_means(view, rows), out=np.empty(cells.shape, np.float32)
        )

    def restored(self, residuals: Array, rows: Array) -> Array:
        """Guesses for these rows of `view`, in the range that was seen, and whole if that was."""
        guesses = np.clip(residuals + self._batch_means(self.view, rows), *self.facts.ends)
        return np.rint(guesses, out=guesses, where=self.facts.is_whole)

    def examples(self, rows: Array) -> Array:
        """As many of these rows of the reference as the view's width allows, spread evenly."""
        settings = self.settings
        limit = max(settings.fewest_examples, settings.example_cells // self.width)
        limit = min(limit, settings.examples, len(rows))
        return rows[np.linspace(0, len(rows) - 1, limit).round().astype(int)]

    def direction(self, others: Rows, near: Array | None) -> Array:
        """A point of length 1 for each row, or of 0 if nothing else is known of it."""
        parts = [np.zeros_like(others.levels) if near is None else near]
        n_others = len(others.points) - 1
        if n_others and (self.evidence.model.fusion or self.evidence.decoder):
            level_weight = self.settings.level_weight / n_others**0.5
            parts += [unit_rows(self._joined(others)), level_weight * others.levels]
        return unit_rows(np.hstack(parts))

    def beside(self, others: Rows) -> Array:
        """A few leading coordinates of each other view, or of all together if they are many."""
        leading = self.settings.leading
        fusion = self.evidence.model.fusion
        if fusion and fusion.hub:
            return unit_rows(self._joined(others))[:, : 2 * leading]
        coordinates = [
            np.where(has[:, None], points[:, :leading], np.nan)
            for points, has in zip(others.points, others.present.T, strict=True)
        ]
        coordinates[self.index] = coordinates[self.index][:, :0]
        return np.hstack(coordinates)

    def _joined(self, others: Rows) -> Array:
        """The other views as one table. A decoder's guess joins them, and they add its detail."""
        points, present, _, votes = others
        fusion = cast(Fusion, self.evidence.model.fusion)
        if decoder := self.evidence.decoder:
            guess = unit_rows(decoder.translate(points, present, self.index))
            return np.hstack([self.settings.decoded_weight * guess, unit_rows(np.hstack(points))])
        if not (hub := fusion.hub):
            return fusion.join(points, present, self.index)
        votes = hub.votes(points, present) if votes is None else votes
        return hub.join(points, present, votes, self.index) @ hub.axes

    def _batch_means(self, view: View, rows: Array) -> Array:
        """The column means of each row's batch, or one row of means that holds for all."""
        if view.batch is None:
            return self._means[-1:]
        return self._means[self._batches.get_indexer(view.batch[rows])]


def only(dataset: Dataset, is_chosen: Array) -> Dataset:
    """With all its rows, of which only the chosen have any view."""
    views = (replace(view, present=view.present & is_chosen) for view in dataset.views)
    return replace(dataset, views=tuple(views))


def surroundings(adjacency: csr_array, points: Sequence[Array], rows: Array) -> Array:
    """The mean direction of these nodes' neighbours, with the views side by side."""
    near = adjacency[rows]
    near = (near / near.max() if near.nnz else near).astype(np.float32)
    return unit_rows(np.hstack([near @ view for view in points]))


def _narrowed(view: View, columns: Array) -> View:
    return replace(view, values=view.values[:, columns], columns=None, categories={})
