"""CCGC without PyTorch: its presets, its smoothing, and its trained encoders as a step of a model.

docs/ccgc.md gives the reason for each difference between the presets.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.model.steps import Diffusion
from nearkin.numerics.graphs import Walk
from nearkin.numerics.linalg import forward
from nearkin.numerics.rows import in_blocks, unit_rows

DISTURBED = 0.2  # The share of the edges or features that an augmentation changes.
DIFFUSION_HOPS = 10


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    by: str = "communities"
    smoothing_steps: int = 4
    confident_share: float = 0.5
    negative_weight: float = 0.5
    positives: str = "node"
    negatives: str = "centers"
    shared_encoder: bool = False
    augmentation: str | None = None
    warmup_epochs: int = 50
    guided_epochs: int = 350
    n_restarts: int = 1
    learning_rate: float = 1e-4
    batch_size: int = 20_000
    recluster_every: int = 10
    judged_starts: int = 0  # Of the first k-means, compared on the encoders' input.
    preparation: str | None = "raw"
    spare_components: int | None = None  # Beyond one for each cluster. None keeps every column.
    balance: float = 0.5  # The symmetric normalisation.
    code_width: int = 500
    positives_per_node: bool = False  # Equation 9 divides by the number of clusters.
    steps_per_epoch: int | None = None  # None is one pass.
    training_rows: int | None = None


PAPER = Settings()
FAST = Settings(
    smoothing_steps=6,
    positives="cluster",
    warmup_epochs=10,
    guided_epochs=40,
    n_restarts=3,
    learning_rate=1e-2,
    batch_size=1024,
    judged_starts=10,
    preparation=None,
    spare_components=9,
    balance=1.0,
    code_width=64,
    positives_per_node=True,
    steps_per_epoch=1,
    training_rows=10_000,
)
PRESETS = {"fast": FAST, "paper": PAPER}


@dataclass(frozen=True)
class Encoders:
    """The mean of the networks' outputs, each at length 1."""

    networks: tuple[tuple[Array, ...], ...]

    def __call__(self, points: Array) -> Array:
        def block(rows: slice) -> Array:
            outputs = [unit_rows(forward(layers, points[rows])) for layers in self.networks]
            return np.mean(outputs, axis=0)

        return in_blocks(block, len(points), len(self.networks[0][1]))


def smooth(features: Array, walk: Walk, steps: int) -> Array:
    """Equation 1."""
    return Diffusion(plain_hops=steps).smooth(features, walk)


def augmented(kind: str, features: Array, walk: Walk, steps: int, rng: Generator) -> Array:
    """The smoothed features of a disturbed graph: the paper's ablation of the second encoder."""
    if kind == "mask_features":
        return smooth(features * (rng.random(features.shape, np.float32) >= DISTURBED), walk, steps)
    if kind == "diffusion":
        for _ in range(steps):
            features = DISTURBED * walk.diffuse(features, 1 - DISTURBED, DIFFUSION_HOPS)
        return features
    edges = sparse.triu(walk.adjacency, format="coo")
    if kind == "drop_edges":
        edges.data = edges.data * (rng.random(edges.nnz) >= DISTURBED)
    else:
        ends = rng.integers(len(features), size=(2, round(DISTURBED * edges.nnz)))
        edges = edges + sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), edges.shape)
    return smooth(features, Walk(csr_array(edges), walk.balance), steps)
