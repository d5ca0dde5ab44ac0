"""Steps that start from the samples' views, and the one that aligns a tissue's sections."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from nearkin.core.model.model import Model, Reader, Samples
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.scaling import Scaling
from nearkin.core.rows import dense, in_blocks
from nearkin.data.dataset import Array, Dataset, View


@dataclass(frozen=True)
class Fuse(Reader):
    """The model's projected views as one table, with rows of length 1.

    With `longest`, a row keeps the mean length of its views, up to that many usual lengths.
    """

    longest: float | None = None

    def read(self, points: Array, samples: Samples) -> Array:
        fusion, present = cast(Fusion, samples.model.fusion), samples.dataset.presence()
        features = fusion(samples.views, present)
        if self.longest is None:
            return features
        views = zip(samples.model.projections, samples.dataset.views, strict=True)
        lengths = np.transpose([projection.lengths(view) for projection, view in views])
        totals = np.maximum(present @ fusion.weights, 1e-12)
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
        scores = table @ self.axes
        if present.all() or self.noise_shares is None:
            return scores
        blocks = np.split(self.axes, np.cumsum(list(map(len, self.columns)))[:-1])
        patterns, kinds = np.unique(present, axis=0, return_inverse=True)
        seen = np.tensordot(patterns, [block.T @ block for block in blocks], 1)
        prior = np.sqrt(np.outer(self.noise_shares, self.noise_shares))
        identity = np.eye(len(prior))
        inverses = np.linalg.inv(seen + prior * (identity - seen) + 1e-9 * identity)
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
