"""The way from any samples to their clusters, in memory or in blocks. A fit takes it too."""

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from threading import current_thread, main_thread
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import TINY
from nearkin.ingest.align import align
from nearkin.ingest.blocks import gather, is_lazy, load, map_blocks
from nearkin.model.assignment import ASSIGNED, UNLIKE, has_values, lacking_evidence, observed_shares
from nearkin.model.clusters import Clusters
from nearkin.model.novelty import Novelty
from nearkin.model.relations import with_target
from nearkin.model.steps import Model
from nearkin.numerics.graphs import tissue_graph
from nearkin.numerics.neighbors import closest_others
from nearkin.numerics.rows import dense, one_thread, unit_rows
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.scaling import BY_DEPTH

Links: TypeAlias = sparse.csr_array | None  # New nodes by fitted nodes.
MOST_DOUBT = 0.2  # Columns repeat each other, so even a few of them place most samples rightly.


class Placed(NamedTuple):
    """All that the answers about some samples depend on. Each array has a row for each."""

    positions: Array
    measures: Array  # Those of `Novelty`: samples by views by 2.
    lacking: Array  # Why a sample has no evidence, or `ASSIGNED`.
    observed: Array  # The share of its values that were not guessed.
    absent: Array  # The share of the fitted columns that its file lacks.

    def doubted(self, probabilities: Array, n_clusters: int) -> Array:
        """Nearer to chance. Guessed columns have no noise, and so make a sample look typical."""
        return (probabilities.T + MOST_DOUBT * self.absent * (1 / n_clusters - probabilities.T)).T

    def packed(self) -> Array:
        """As one array, so that data in blocks is read once."""
        columns = [part.reshape(len(part), -1) for part in self]
        return np.hstack(columns, dtype=self.positions.dtype)

    @classmethod
    def unpacked(cls, packed: Array, n_views: int) -> "Placed":
        ends = np.cumsum([1, 1, 1, 2 * n_views])[::-1]
        positions, measures, lacking, observed, absent = np.hsplit(packed, -ends)
        return cls(
            positions,
            measures.reshape(-1, n_views, 2),
            np.array(lacking.ravel(), np.int8),
            np.array(observed.ravel(), np.float32),
            np.array(absent.ravel(), np.float32),
        )


@dataclass(frozen=True)
class Predictor:
    """A result without its samples, and so light enough to send to workers."""

    model: Model
    clusters: Clusters
    novelty: Novelty
    views: list[View]  # The fitted ones, as the means of small groups.
    counted: Array  # Whether each view has weight.
    heeds_gaps: bool
    tissue_neighbors: int

    def aligned(self, dataset: Dataset) -> Dataset:
        """With exactly the fitted views and columns."""
        if any(view.lacking is not None for view in dataset.views):  # It has been here before.
            return dataset
        has_batches = any(view.batch is not None for view in dataset.views)
        if has_batches and not self.model.has_batches:
            raise InputError(
                "The model was fitted without batches, so it cannot correct for them. Leave out "
                "--batch (in Python, batch or batch_key), or fit again with it."
            )
        dataset = with_target(align(dataset, self.views), self.model.target_kind)
        views = tuple(map(_filled, dataset.views, self.views, self.model.projections))
        return with_tissue_graph(replace(dataset, views=views), self.tissue_neighbors)

    def apply(self, function: Callable[[Dataset], Array], dataset: Dataset) -> Any:
        """The function of the aligned samples. For lazy ones that is a Dask array."""
        if not is_lazy(dataset):
            return function(self.aligned(dataset))
        # One row is tried now, so that a mismatch shows before the array is computed.
        task = partial(self._in_block, function)
        return map_blocks(task, dataset, like=task(load(dataset.take(slice(1)))))

    def embed(self, dataset: Dataset, links: Links = None) -> Array:
        return self.apply(lambda own: self.model.embedding(self.model.place(own, links)), dataset)

    def answer(
        self, question: Callable[[Placed], Array], dataset: Dataset, links: Links = None
    ) -> Array:
        """What `question` says of these samples. For lazy ones that is a Dask array."""
        if is_lazy(dataset):
            return self.apply(lambda block: question(self.measure(block)), dataset)
        return question(self.place(dataset, links))

    def place(self, dataset: Dataset, links: Links = None) -> Placed:
        """In memory, even if the data is not. It warns of a view that differs as a whole."""
        if is_lazy(dataset):
            return Placed.unpacked(gather(self.answer(Placed.packed, dataset)), len(self.views))
        dataset = self.aligned(dataset)
        placed = self.measure(dataset, links)
        for message in self.novelty.differences(self.model.projections, dataset, placed.measures):
            warnings.warn(message, UserWarning, stacklevel=2)
        return placed

    def measure(
        self, dataset: Dataset, links: Links = None, positions: Array | None = None
    ) -> Placed:
        """For aligned samples in memory. A fit has their positions already."""
        if positions is None:
            positions = self.model.place(dataset, links)
        described = has_values(self.model.projections, dataset, self.counted)
        absent = [view.absent_share for view in compress(dataset.views, self.counted)]
        return Placed(
            positions,
            self.novelty.measure(self.model.projections, dataset),
            lacking_evidence(described, dataset, np.any(positions, 1)),
            observed_shares(dataset, self.counted & self.heeds_gaps),
            np.full(len(dataset), np.mean(absent or 0), np.float32),
        )

    def reasons(self, placed: Placed) -> Array:
        """Why each sample is unassigned, or `ASSIGNED`."""
        is_unlike = (placed.lacking == ASSIGNED) & self.novelty.is_unlike(placed.measures)
        return np.where(is_unlike, UNLIKE, placed.lacking).astype(np.int8)

    def probabilities(self, placed: Placed) -> Array:
        probabilities = self.clusters.probabilities(placed.positions, placed.observed)
        probabilities = placed.doubted(probabilities, len(self.clusters))
        probabilities[self.reasons(placed) != ASSIGNED] = 0
        return probabilities

    def labels(self, placed: Placed) -> Array:
        labels = self.clusters.labels(placed.positions)
        return np.where(self.reasons(placed) == ASSIGNED, labels, -1)

    def ranks(self, fitted_confidence: Array, placed: Placed) -> Array:
        """Novelty from 0 to 1. A node that has only edges is as novel as it is unsure."""
        ranks = np.where(placed.lacking == ASSIGNED, self.novelty.ranks(placed.measures), 1.0)
        rows = np.flatnonzero(np.isnan(ranks))
        if len(rows):
            confidence = self.clusters.likeliest(placed.positions[rows])[1]
            fitted = np.sort(fitted_confidence[fitted_confidence > 0])
            steps = np.linspace(0, 1, 1001)  # Or rounding would rank those that are all but sure.
            surer = 1 - fitted.searchsorted(steps, "right") / max(len(fitted), 1)
            ranks[rows] = np.interp(confidence, steps, surer)
        return ranks

    def _in_block(self, function: Callable[[Dataset], Array], block: Dataset) -> Array:
        # OpenMP's limit is set for each thread, and Dask's threads already share out the cores.
        with nullcontext() if current_thread() is main_thread() else one_thread():
            return function(self.aligned(block))


def _filled(view: View, fitted: View, projection: Projection) -> View:
    """With gaps in the columns that it lacks, or else with guesses.

    A row of counts or words is divided by its total, which gaps would change. So it takes those
    columns from the fitted mean that it most resembles in the others, at its own depth.
    """
    if view.lacking is None:
        return view
    if projection.scaling.preparation not in BY_DEPTH:
        return replace(view, values=np.where(view.lacking, np.nan, dense(view.values)))
    fitted = fitted.take(fitted.present)
    means = sparse.csr_array(fitted.values)
    shared = sparse.csr_array(means * ~view.lacking)
    points = projection.components(replace(fitted, values=shared))
    center = points.mean(axis=0)
    directions = unit_rows(points - center)
    donors = closest_others(directions, 1, projection.components(view) - center).ravel()
    depths = view.values.sum(axis=1) / shared.sum(axis=1).clip(TINY)[donors]
    guesses = sparse.diags_array(depths, dtype=np.float32) @ (means - shared)[donors]
    return replace(view, values=view.values + guesses)


def with_tissue_graph(dataset: Dataset, n_neighbors: int) -> Dataset:
    """With each sample joined to so many neighbours in space. 0 leaves the data set as it is."""
    if not n_neighbors:
        return dataset
    graph = tissue_graph(np.asarray(dataset.coordinates), dataset.section, n_neighbors)
    return replace(dataset, adjacency=graph)
