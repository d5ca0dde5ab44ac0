"""A model: steps that take any samples to their positions, where the clusters assign them.

A step is a frozen dataclass of arrays and plain values. It is either a map of rows, called with
the points so far, or a `Reader`, which looks at the samples too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from nearkin.core.graph.smoothing import Walk
from nearkin.core.model.maps import Columns
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import project
from nearkin.data.dataset import Array, Dataset


@dataclass
class Samples:
    """The samples that are being placed, with what several steps need of them."""

    model: "Model"
    dataset: Dataset
    links: sparse.csr_array | None = None  # From these nodes to the fitted ones.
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

    def take(self, nodes: Array) -> Self:
        """With a graph's fitted nodes in another order. -1 adds a node that nothing is known of."""
        return self


Step: TypeAlias = Reader | Callable[[Array], Array]


@dataclass(frozen=True)
class Model(Reader):
    """The projections and their fusion also serve imputation. A model is itself a step."""

    projections: tuple[Projection, ...]
    fusion: Fusion | None
    steps: tuple[Step, ...]
    output: tuple[Callable[[Array], Array], ...] = ()  # From the positions to the embedding.

    def place(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        """The samples' positions."""
        return _run(self.steps, np.zeros((len(dataset), 0)), Samples(self, dataset, links))

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        return self.embedding(self.place(dataset, links))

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
        return replace(self, steps=_taken(self.steps, nodes))


@dataclass(frozen=True)
class Join(Reader):
    """What several lists of steps make of the same points, side by side, each times its gain."""

    branches: tuple[tuple[Step, ...], ...]
    gains: Sequence[float] | Array

    def read(self, points: Array, samples: Samples) -> Array:
        weighed = zip(self.branches, self.gains, strict=True)
        parts = [float(gain) * _run(steps, points, samples) for steps, gain in weighed]
        return np.hstack(parts)

    def take(self, nodes: Array) -> Self:
        return replace(self, branches=tuple(_taken(steps, nodes) for steps in self.branches))


def _run(steps: Sequence[Step], points: Array, samples: Samples) -> Array:
    for step in steps:
        points = step.read(points, samples) if isinstance(step, Reader) else step(points)
    return points


def _taken(steps: Sequence[Step], nodes: Array) -> tuple[Step, ...]:
    return tuple(step.take(nodes) if isinstance(step, Reader) else step for step in steps)
