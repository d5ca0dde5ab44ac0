"""A trained pair of CCGC encoders, applied to any graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.core.graph.nodes import NodeFeatures
from nearkin.core.graph.smoothing import Walk
from nearkin.core.linalg import Reduction
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import project
from nearkin.core.rows import in_blocks, unit_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.network import forward


@dataclass(frozen=True)
class CcgcModel:
    projections: tuple[Projection, ...]
    nodes: NodeFeatures
    smoothing_steps: int
    balance: float
    sent: Array  # What each fitted node passes to a new neighbour.
    reduction: Reduction | None
    encoders: tuple[tuple[Array, ...], ...]

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        points = project(self.projections, dataset)
        walk = Walk(dataset.adjacency, self.balance, links)
        features = self.nodes(points, dataset.presence(), walk)
        return self.encode(smooth(features, walk, self.smoothing_steps, self.sent))

    def encode(self, smoothed: Array) -> Array:
        def block(rows: slice) -> Array:
            inputs = self.reduction(smoothed[rows]) if self.reduction else smoothed[rows]
            return np.mean([unit_rows(forward(layers, inputs)) for layers in self.encoders], axis=0)

        return in_blocks(block, len(smoothed), len(self.encoders[0][1]))

    @property
    def fusion(self) -> Fusion | None:
        return self.nodes.fusion


def smooth(features: Array, walk: Walk, steps: int, outside: Array | None = None) -> Array:
    for _ in range(steps):
        features = walk.hop(features, outside)
    return features
