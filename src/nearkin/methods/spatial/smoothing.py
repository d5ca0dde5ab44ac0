"""Smoothing along a tissue, as far as that helps to predict samples that were left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.model.steps import Diffusion, Linear, Step
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import cluster_means

WIDTH = 40
MAX_HOPS = 40
FOLDS = 6
ENOUGH_HELD_OUT = 3000
SHUFFLES = 5


@dataclass(frozen=True)
class Smoothing:
    """Averages over `hops` steps. In one more, each sample leans to the side that it resembles."""

    axes: Array  # The directions in which neighbours agree most.
    hops: int
    noise: Array  # Along each axis, how far a sample usually lies from its smoothed self.

    @classmethod
    def fit(
        cls,
        features: Array,
        graph: sparse.csr_array,
        section: Array | None,
        hops: int | None,
        rng: np.random.Generator,
    ) -> Self:
        # That all of a section's samples differ from another's is no pattern in space.
        sections = np.zeros(len(features), int) if section is None else pd.factorize(section)[0]
        features = features - cluster_means(features, sections, sections.max() + 1)[sections]
        agreements, axes = _agreements(features, graph)
        axes = axes[:, :WIDTH]
        walk = Walk(graph, balance=0)
        if hops is None:
            chance = [_agreements(rng.permutation(features), graph)[0][0] for _ in range(SHUFFLES)]
            is_spatial = agreements[:WIDTH] > max(chance) + 3 * np.std(chance)
            spatial = features @ axes[:, is_spatial]
            hops = _best_hops(spatial / spatial.std(axis=0), walk, rng) if is_spatial.any() else 0
        points = features @ axes
        noise = (points - Diffusion(plain_hops=hops).smooth(points, walk)).std(axis=0)
        return cls(axes, hops, np.maximum(noise, 1e-3 * points.std() + 1e-12))

    def __call__(self, features: Array, graph: sparse.csr_array) -> Array:
        return self._diffusion().smooth(features @ self.axes, Walk(graph, balance=0))

    def steps(self) -> tuple[Step, ...]:
        return Linear(self.axes), self._diffusion()

    def _diffusion(self) -> Diffusion:
        return Diffusion(balance=0, plain_hops=self.hops, noise=self.noise if self.hops else None)


def _agreements(features: Array, graph: sparse.csr_array) -> tuple[Array, Array]:
    """The covariance of neighbours along each direction, from the greatest, and the directions."""
    covariance = features.T @ (graph @ features) / max(graph.nnz, 1)
    agreements, axes = np.linalg.eigh(covariance)
    return agreements[::-1], axes[:, ::-1].copy()


def _best_hops(points: Array, walk: Walk, rng: np.random.Generator) -> int:
    """Cross-validation. Few hops leave noise, and many reach into other domains."""
    n_folds = min(FOLDS, 1 + FOLDS * ENOUGH_HELD_OUT // len(points))
    is_held = rng.integers(FOLDS, size=(len(points), 1)) == np.arange(n_folds)
    rows, folds = np.nonzero(is_held)
    # The last column counts how much has arrived from the samples that are not held out.
    counted = np.hstack([points, np.ones((len(points), 1), np.float32)])
    arrived = ~is_held[:, :, None] * counted[:, None]
    least = np.inf
    for hops in range(MAX_HOPS):
        arrived = walk.hop(arrived.reshape(len(points), -1)).reshape(arrived.shape)
        sums = arrived[rows, folds]
        error = np.square(sums[:, :-1] / np.maximum(sums[:, -1:], 1e-9) - points[rows]).sum()
        if error >= least:
            return hops
        least = error
    return MAX_HOPS
