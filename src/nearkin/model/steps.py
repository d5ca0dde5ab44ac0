"""A model: steps that take any samples to their positions, where the clusters assign them.

A step is a frozen dataclass of arrays and plain values. It is either a map of rows, called with
the points so far, or a `Reader`, which looks at the samples too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias, cast

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import TINY
from nearkin.model.clusters import Clusters
from nearkin.numerics.graphs import Walk
from nearkin.numerics.rows import dense, in_blocks, unit_rows
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.scaling import Scaling
from nearkin.preprocessing.weighting import project

# Saved models depend on these.
PATTERN_RIDGE = 1e-9  # Lets the components be solved for a sample that has no view.
HALF_TRUST_DEGREE = 0.5  # A node with so many neighbours would trust them half.


@dataclass
class Samples:
    """The samples that are being placed, with what several steps need of them."""

    model: "Model"
    dataset: Dataset
    links: csr_array | None = None  # From these nodes to the fitted ones.
    walks: dict[float, Walk] = field(default_factory=dict)

    @cached_property
    def views(self) -> list[Array]:
        return project(self.model.projections, self.dataset)

    def walk(self, balance: float) -> Walk:
        if balance not in self.walks:
            self.walks[balance] = Walk(self.dataset.adjacency, balance, self.links)
        return self.walks[balance]


class Reader:
    """A step that reads the samples' views, edges or sections."""

    def read(self, points: Array, samples: Samples) -> Array:
        raise NotImplementedError


class HoldsNodes(Reader):
    """A step whose fields `by_node` have a row for each of a graph's fitted nodes, or are None."""

    by_node: ClassVar[tuple[str, ...]]

    def take(self: Any, nodes: Array) -> Any:
        """With those nodes in another order. -1 adds a node that nothing is known of."""
        taken = {}
        for name in self.by_node:
            if (rows := getattr(self, name)) is not None:
                taken[name] = rows[nodes]
                taken[name][nodes < 0] = 0
        return replace(self, **taken)


Step: TypeAlias = Reader | Callable[[Array], Array]


@dataclass(frozen=True)
class Model(Reader):
    """The projections and their fusion also serve imputation. A model is itself a step."""

    projections: tuple[Projection, ...]
    fusion: Fusion | None
    steps: tuple[Step, ...]
    output: tuple[Callable[[Array], Array], ...] = ()  # From the positions to the embedding.
    target_kind: str | None = None  # In a graph, the only kind of node that gets a cluster.

    @property
    def has_batches(self) -> bool:
        return any(projection.batches for projection in self.projections)

    def place(self, dataset: Dataset, links: csr_array | None = None) -> Array:
        """The samples' positions."""
        return _run(self.steps, np.zeros((len(dataset), 0)), Samples(self, dataset, links))

    def embedding(self, positions: Array) -> Array:
        for step in self.output:
            positions = step(positions)
        return positions

    def extended(self, steps: tuple[Step, ...], width: int) -> Self:
        """With what these steps make of its `width` positions added to them, unseen in `embed`."""
        added = Join(((), steps), (1.0, 1.0))
        return replace(self, steps=(*self.steps, added), output=(Columns(0, width), *self.output))

    def read(self, points: Array, samples: Samples) -> Array:
        return _run(self.steps, points, replace(samples, model=self))

    def take(self, nodes: Array) -> Self:
        return with_each(self, HoldsNodes, lambda step: step.take(nodes))


@dataclass(frozen=True)
class Join(Reader):
    """What several lists of steps make of the same points, side by side, each times its gain."""

    branches: tuple[tuple[Step, ...], ...]
    gains: tuple[float, ...]

    def read(self, points: Array, samples: Samples) -> Array:
        weighed = zip(self.branches, self.gains, strict=True)
        return np.hstack([gain * _run(steps, points, samples) for steps, gain in weighed])


def _run(steps: Sequence[Step], points: Array, samples: Samples) -> Array:
    for step in steps:
        points = step.read(points, samples) if isinstance(step, Reader) else step(points)
    return points


def with_each(whole: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A model, or any part of one, with each part of this kind changed."""
    if isinstance(whole, kind):
        return change(whole)
    if isinstance(whole, tuple):
        return tuple(with_each(item, kind, change) for item in whole)
    if is_dataclass(whole):
        parts = {name: with_each(part, kind, change) for name, part in vars(whole).items()}
        return replace(whole, **parts)  # type: ignore[type-var]
    return whole


# Maps of rows


@dataclass(frozen=True)
class Linear:
    """Takes `mean` away, and multiplies by `axes`."""

    axes: Array
    mean: Array | None = None

    def __call__(self, points: Array) -> Array:
        mean = 0 if self.mean is None else self.mean
        return in_blocks(lambda rows: (points[rows] - mean) @ self.axes, *points.shape)


@dataclass(frozen=True)
class Columns:
    """Keeps the columns from `start` to before `stop`."""

    start: int
    stop: int | None

    def __call__(self, points: Array) -> Array:
        return points[:, self.start : self.stop]


@dataclass(frozen=True)
class Normalize:
    """Brings each row to length 1."""

    def __call__(self, points: Array) -> Array:
        return unit_rows(points)


@dataclass(frozen=True)
class Logits:
    """A column for each of these clusters: the logarithm of its probability, times `gain`."""

    clusters: Clusters
    gain: float
    least: float = 1e-9

    def __call__(self, points: Array) -> Array:
        logits = np.log(self.clusters.probabilities(points).clip(self.least))
        return (self.gain * logits).astype(np.float32)


# Steps that read the views


@dataclass(frozen=True)
class Fuse(Reader):
    """The model's projected views as one table, with rows of length 1.

    With `longest`, a row keeps the mean length of its views, up to that many usual lengths.
    """

    longest: float | None = None

    def read(self, points: Array, samples: Samples) -> Array:
        fusion = cast(Fusion, samples.model.fusion)
        present = samples.dataset.presence()
        features = fusion(samples.views, present)
        if self.longest is None:
            return features
        views = zip(samples.model.projections, samples.dataset.views, strict=True)
        lengths = np.transpose([projection.lengths(view) for projection, view in views])
        totals = np.maximum(present @ fusion.weights, TINY)
        return features * (lengths.clip(0, self.longest) @ fusion.weights / totals)[:, None]


@dataclass(frozen=True)
class Scale(Reader):
    """Principal components of the scaled columns of all views, side by side."""

    columns: tuple[Array, ...]  # Those of each view that are used.
    scalings: tuple[Scaling, ...]
    means: Array
    gains: Array
    axes: Array
    # Of each component's variance. With them an absent view takes its expected values, and not 0.
    noise_shares: Array | None = None

    def read(self, points: Array, samples: Samples) -> Array:
        return self.components(samples.dataset)

    def components(self, dataset: Dataset) -> Array:
        present = dataset.presence()
        width = max(view.values.shape[1] for view in dataset.views) + len(self.means)
        return in_blocks(
            lambda rows: self.scores(self.table(dataset, rows), present[rows]),
            len(dataset),
            width + (0 if present.all() else self.axes.shape[1] ** 2),
        )

    def table(self, dataset: Dataset, rows: slice = slice(None)) -> Array:
        """The scaled and centred cells, with zeros in the gaps."""
        parts = [
            np.where(view.present[rows, None], dense(scaling(view.values[rows][:, used])), np.nan)
            for view, used, scaling in zip(dataset.views, self.columns, self.scalings, strict=True)
        ]
        return np.nan_to_num((np.hstack(parts) - self.means) * self.gains).astype(np.float32)

    def scores(self, table: Array, present: Array) -> Array:
        """The components of `table`'s rows. `present` is rows by views."""
        scores = table @ self.axes
        if present.all() or self.noise_shares is None:
            return scores
        blocks = np.split(self.axes, np.cumsum(list(map(len, self.columns)))[:-1])
        patterns, kinds = np.unique(present, axis=0, return_inverse=True)
        seen = np.tensordot(patterns, [block.T @ block for block in blocks], 1)
        prior = np.sqrt(np.outer(self.noise_shares, self.noise_shares))
        identity = np.eye(len(prior))
        inverses = np.linalg.inv(seen + prior * (identity - seen) + PATTERN_RIDGE * identity)
        return np.einsum("ij,ijk->ik", scores, inverses.astype(np.float32)[kinds.ravel()])


@dataclass(frozen=True)
class Part(Reader):
    """The positions in another model, which has some of the views, or else the points as one."""

    model: Model
    views: tuple[int, ...] | None

    def read(self, points: Array, samples: Samples) -> Array:
        if self.views is None:
            return self.model.place(self.as_dataset(points))
        views = tuple(samples.dataset.views[view] for view in self.views)
        return self.model.place(replace(samples.dataset, views=views))

    @staticmethod
    def as_dataset(points: Array) -> Dataset:
        view = View("points", points, np.ones(len(points), bool))
        return Dataset(pd.RangeIndex(len(points)), (view,))


# Steps that read the sections or the edges


@dataclass(frozen=True)
class AlignSections(Reader):
    """Lays a tissue's sections over each other, as batches are."""

    projection: Projection

    def read(self, points: Array, samples: Samples) -> Array:
        return self.projection(by_section(points, samples.dataset))


def by_section(points: Array, dataset: Dataset) -> View:
    """The points as a view whose batches are the sections."""
    section = np.full(len(dataset), "") if dataset.section is None else dataset.section
    return View("tissue", points, np.ones(len(dataset), bool), batch=section)


@dataclass(frozen=True)
class Diffusion(HoldsNodes):
    """Adds to each node what reaches it in up to `hops` hops, then averages over `plain_hops`.

    A hop is that of a `Walk` with this `balance`, and each of the first kind fades by `trust`.
    """

    balance: float = 1.0
    trust: float = 0.0
    hops: int = 0
    plain_hops: int = 0
    sent: Array | None = None  # What each fitted node passes to a new neighbour.
    # Along each axis, how far a point usually lies from its average. If given, each node last
    # leans to the neighbours that it resembles, which keeps the borders in a tissue sharp.
    noise: Array | None = None

    by_node = ("sent",)

    def read(self, points: Array, samples: Samples) -> Array:
        return self.smooth(points, samples.walk(self.balance))

    def smooth(self, points: Array, walk: Walk) -> Array:
        smoothed = points
        if self.hops:
            # The more neighbours a node has, the more they count. Without features they are all.
            trust = np.where(points.any(axis=1), self.trust, 1)
            degrees = walk.n_neighbors
            decay = (trust * degrees / (degrees + HALF_TRUST_DEGREE)).astype(np.float32)
            hops = self.hops if decay.any() else 0
            smoothed = walk.diffuse(points, decay[:, None], hops, self.sent)
        for _ in range(self.plain_hops):
            smoothed = walk.hop(smoothed, self.sent)
        return smoothed if self.noise is None else _leaning(points, smoothed, walk, self.noise)


def _leaning(points: Array, averaged: Array, walk: Walk, noise: Array) -> Array:
    """The mean of the `averaged` rows around each node, weighted by their likeness to its point."""
    near = csr_array(walk.adjacency + sparse.eye_array(len(points), dtype=np.float32))

    def block(rows: slice) -> Array:
        edges = near[rows]
        counts = np.diff(edges.indptr)
        starts = edges.indptr[:-1]
        gaps = np.repeat(points[rows], counts, axis=0) - averaged[edges.indices]
        misfits = np.square(gaps / noise).sum(axis=1) / 2
        edges.data = np.exp(np.repeat(np.minimum.reduceat(misfits, starts), counts) - misfits)
        return edges @ averaged / edges.sum(axis=1)[:, None]

    return in_blocks(block, len(points), points.shape[1] * near.nnz // len(points))


@dataclass(frozen=True)
class NodePositions(HoldsNodes):
    """Adds columns that were learned for the fitted nodes, after the points times `gain`.

    Other nodes get zeros there, for a later `Diffusion` to fill, or with `by_links` the mean of
    the fitted nodes that they are linked to.
    """

    positions: Array
    degrees: Array  # They tell the fitted graph from another.
    gain: float = 1.0
    by_links: bool = False

    by_node = ("positions", "degrees")

    def read(self, points: Array, samples: Samples) -> Array:
        walk = samples.walk(1)
        positions = self.positions
        if not self._is_fitted_graph(walk):
            if walk.links is None and not points.shape[1]:
                raise InputError(
                    "This model learned its clusters from the edges alone, so it can only place "
                    "new nodes that have edges to the fitted ones. Give such edges: in Python, as "
                    "links."
                )
            positions = np.zeros((len(points), positions.shape[1]), np.float32)
            if self.by_links and walk.links is not None:
                positions = _linked_mean(self.positions, walk.links, walk.adjacency)
        return np.hstack([self.gain * points, positions]) if points.shape[1] else positions

    def _is_fitted_graph(self, walk: Walk) -> bool:
        """The nodes that were left out of the fit have degree 0."""
        if walk.links is not None or len(walk.n_neighbors) != len(self.degrees):
            return False
        return np.array_equal(np.where(self.degrees, walk.n_neighbors, 0), self.degrees)


def _linked_mean(positions: Array, links: csr_array, among: csr_array) -> Array:
    """A new node without a link takes the mean of its new neighbours, once some are placed."""
    sums = links @ positions
    weights = links.sum(axis=1)
    means = np.zeros_like(sums)
    is_placed = np.zeros(len(sums), bool)
    is_next = weights > 0
    while is_next.any():
        means[is_next] = sums[is_next] / weights[is_next, None]
        is_placed |= is_next
        sums = among @ means
        weights = among @ is_placed
        is_next = (weights > 0) & ~is_placed
    return means
