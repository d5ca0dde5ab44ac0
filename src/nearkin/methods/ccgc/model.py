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
# Stored checkpoints hold a hash of this text, so it must not change. The settings that it omits
# follow from the preset.
RECIPE = (
    "Settings(smoothing_steps={smoothing_steps}, confident_share={confident_share}, "
    "negative_weight={negative_weight}, positives={positives!r}, negatives={negatives!r}, "
    "shared_encoder={shared_encoder}, augmentation={augmentation!r}, "
    "warmup_epochs={warmup_epochs}, guided_epochs={guided_epochs}, n_restarts={n_restarts}, "
    "learning_rate={learning_rate}, batch_size={batch_size}, recluster_every={recluster_every}, "
    "judged_starts=0, preparation={preparation!r}, spare_components={spare_components}, "
    "balance=0.5, code_width={code_width}, positives_per_node=False, "
    "steps_per_epoch={steps_per_epoch}, training_rows={training_rows})"
)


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
    voted_centers: bool = False  # Whether the default method's vote gives the first centres.
    preparation: str | None = "raw"
    spare_components: int | None = None  # Beyond one for each cluster. None keeps every column.
    code_width: int = 500
    start_noise: float | None = None  # The encoders start so near the identity. None is random.
    steps_per_epoch: int | None = None  # None is one pass.
    training_rows: int | None = None

    def __str__(self) -> str:
        return RECIPE.format_map(vars(self)) + ("" if self.by == "communities" else self.by)


PAPER = Settings()
FAST = Settings(
    positives="cluster",
    warmup_epochs=10,
    guided_epochs=20,
    learning_rate=1e-3,
    batch_size=1024,
    voted_centers=True,
    preparation=None,
    spare_components=16,
    code_width=64,
    start_noise=0.1,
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
