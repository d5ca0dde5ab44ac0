"""The augmentations that the paper's ablation puts in place of the second encoder."""

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.methods.ccgc.model import smooth
from nearkin.numerics.graphs import Walk

RATE = 0.2
DIFFUSION_HOPS = 10


def augmented(
    kind: str, features: Array, walk: Walk, steps: int, rng: np.random.Generator
) -> Array:
    """The smoothed features of a disturbed copy of the graph."""
    if kind == "mask_features":
        return smooth(features * (rng.random(features.shape, np.float32) >= RATE), walk, steps)
    if kind == "diffusion":
        for _ in range(steps):
            features = RATE * walk.diffuse(features, 1 - RATE, DIFFUSION_HOPS)
        return features
    edges = sparse.triu(walk.adjacency, format="coo")
    if kind == "drop_edges":
        edges.data = edges.data * (rng.random(edges.nnz) >= RATE)
    else:
        ends = rng.integers(len(features), size=(2, round(RATE * edges.nnz)))
        edges = edges + sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), edges.shape)
    return smooth(features, Walk(sparse.csr_array(edges), walk.balance), steps)
