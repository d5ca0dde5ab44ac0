"""Belief propagation for a degree-corrected block model with Gaussian features.

Where edges and features are both faint, smoothing blurs what little they say. Passing
probabilities along the edges adds it up.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nearkin.core.graph.matrices import ThreadedProduct, sample_edges
from nearkin.core.linalg import Reduction
from nearkin.core.preprocessing.fusion import JOINED_WIDTH
from nearkin.data.dataset import Array
from nearkin.methods.auto.settings import SETTINGS

ROUNDS = 60
SETTLED = 0.002  # The share of the nodes that may still change cluster in a round.
SAMPLED = 50_000  # Edges, from which the clusters' affinities are learned.


def shared_directions(
    adjacency: sparse.csr_array, features: Array, rng: np.random.Generator
) -> int:
    """In how many directions linked nodes agree beyond chance. k clusters give k - 1.

    By chance, the whitened features' products along the edges are a Wigner matrix.
    """
    known = np.flatnonzero(features.any(axis=1))
    if not (edges := adjacency[known][:, known].sign()).nnz:
        return 0
    points = features[known]
    points = Reduction.fit(points, JOINED_WIDTH, rng, whitening=0.5)(points)
    points = points - points.mean(axis=0)
    width, variance = points.shape[1], points.var(axis=0).max()
    chance = 2 * np.sqrt(width) + np.sqrt(2) * SETTINGS.significance
    agreements = np.linalg.eigvalsh(points.T @ (edges @ points))
    return int(np.count_nonzero(agreements > chance * variance * np.sqrt(edges.nnz) + 1e-6))


def propagate(
    adjacency: sparse.csr_array, features: Array, labels: Array, rng: np.random.Generator
) -> Array:
    """Nodes by clusters: probabilities, starting from `labels`. `features` may have no columns."""
    edges = adjacency.sign()
    product, degrees = ThreadedProduct(edges), np.diff(edges.indptr).astype(np.float32)[:, None]
    ends = sample_edges(edges, SAMPLED, rng)
    count, scatter = labels.max() + 1, features[ends[0]].var(axis=0).mean() if features.size else 1
    beliefs = (np.eye(count, dtype=np.float32)[labels] + 1 / count) / 2
    kept, heard = 0.1, np.zeros_like(beliefs)
    for _ in range(ROUNDS):
        sizes, shares = beliefs.sum(axis=0) + 1e-3, (degrees * beliefs).sum(axis=0) / edges.nnz
        # An edge stays within a cluster with the chance `kept`, and else goes anywhere.
        own = [beliefs[end] * np.exp(-heard[other]) for end, other in (ends, ends[::-1])]
        same = np.prod([each / each.sum(axis=1, keepdims=True) for each in own], axis=0)
        odds = kept * (same / (shares + 1e-6)).sum(axis=1)
        kept = float(np.mean(odds / (odds + 1 - kept)))
        pull = (kept / (shares + 1e-6)).astype(np.float32)
        affinity = 1 - kept + pull * beliefs
        said = np.log(affinity)
        # A node must not hear its own last message back. This is that echo, to first order.
        echo = product(pull * beliefs * (1 - beliefs) / affinity) * heard
        means = beliefs.T @ features / sizes[:, None]
        field = product(said) - echo + np.log(sizes)
        field -= degrees * ((degrees * (affinity - 1)).sum(axis=0) / edges.nnz)
        field += (features @ means.T - np.square(means).sum(axis=1) / 2) / scatter
        beliefs, heard = softmax(field, axis=1).astype(np.float32), said
        labels, before = beliefs.argmax(axis=1), labels
        if np.mean(labels != before) < SETTLED:
            break
    return beliefs
