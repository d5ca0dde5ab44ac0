"""Clusters as centres that assign any point with a confidence, at any level of their tree."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import default_rng
from scipy.special import softmax

from nearkin.core.cluster.kmeans import KMEANS_ROWS, kmeans, squared_distances
from nearkin.core.cluster.tree import Tree
from nearkin.core.rows import in_blocks, row_lengths, sample_rows
from nearkin.data.dataset import Array

GROWN_ROWS = 20_000


@dataclass(frozen=True)
class Clusters:
    centers: Array
    temperature: float
    whitening: Array | None = None  # Distances are taken after this map.
    # On a sphere, nothing is known of a point at the origin. It goes with this one, unsurely.
    stand_in: Array | None = None
    tree: Tree | None = None
    groups: Array | None = None  # In a cut of the tree, each leaf's cluster.
    numbering: Array | None = None  # The centres or groups, in the order in which they are shown.
    rounding: float = 1e-6  # Centres nearer than this tie, so that identical samples stay together.

    @classmethod
    def fit(cls, embedding: Array, centers: Array, whitening: Array | None = None) -> Self:
        """Without a whitening, the centres first settle on the embedding."""
        rng = default_rng(0)
        if whitening is None:
            centers = kmeans(embedding, len(centers), rng, start=centers)
        sample = embedding[sample_rows(len(embedding), KMEANS_ROWS, rng)]
        clusters = cls(centers.astype(float), 1.0, whitening)
        is_known = sample.any(axis=1)
        if is_known.any() and np.allclose(row_lengths(sample := sample[is_known]), 1, atol=1e-3):
            largest = np.bincount(clusters.labels(sample)).argmax()
            clusters = replace(clusters, stand_in=clusters.centers[largest])
        sample = sample if len(sample) else embedding
        closest = np.sort(clusters._distances(sample), axis=1)[:, :2]
        # In units of the usual margin the probabilities neither flatten nor round to 1.
        margin = np.ptp(closest, axis=1).mean() if len(centers) > 1 else closest.mean()
        return replace(clusters, temperature=max(float(margin) / 4, cls.rounding))

    def __len__(self) -> int:
        return len(self.centers) if self.groups is None else int(self.groups.max()) + 1

    def probabilities(self, embedding: Array) -> Array:
        def block(rows: slice) -> Array:
            points, sureness = embedding[rows], np.ones((1, 1))
            if self.stand_in is not None and not (known := points.any(1, keepdims=True)).all():
                points = np.where(known, points, self.stand_in.astype(points.dtype))
                sureness = np.where(known, 1, self.rounding)
            costs = self._costs(points) * sureness
            return softmax(-(costs if self.numbering is None else costs[:, self.numbering]), 1)

        width = len(self.centers if self.groups is None else self.groups)
        return in_blocks(block, len(embedding), width)

    def labels(self, embedding: Array) -> Array:
        return in_blocks(
            lambda rows: self.probabilities(embedding[rows]).argmax(axis=1), *embedding.shape
        )

    def renumbered(self, order: Array) -> Self:
        return replace(self, numbering=order if self.numbering is None else self.numbering[order])

    def grow(self, embedding: Array, least_leaves: int = 0, outline: Array | None = None) -> Tree:
        """A tree over the fitted clusters."""
        rows = sample_rows(len(embedding), max(GROWN_ROWS, 4 * least_leaves), default_rng(0))
        rows = rows if self.stand_in is None else rows[embedding[rows].any(axis=1)]
        points = embedding[rows]
        labels = replace(self, groups=None, numbering=None).labels(points)
        return Tree.grow(points, points if outline is None else outline[rows], labels, least_leaves)

    def _distances(self, points: Array) -> Array:
        centers = self.centers
        if self.whitening is not None:
            points, centers = points @ self.whitening, centers @ self.whitening
        return np.maximum(squared_distances(points, centers), self.rounding)

    def _costs(self, points: Array) -> Array:
        """A point goes to its cluster first, and then to a leaf of it, so that all levels nest."""
        costs = self._distances(points) / self.temperature
        if self.tree is None or self.groups is None:
            return costs
        spread = max(float(self.tree.leaves.var(axis=0).sum()), self.rounding)
        costs = costs[:, self.tree.parents] + self.tree.detours(points) * (len(self) / spread)
        order = np.argsort(self.groups, kind="stable")
        starts = np.searchsorted(self.groups[order], np.arange(len(self)))
        return np.minimum.reduceat(costs[:, order], starts, axis=1)
