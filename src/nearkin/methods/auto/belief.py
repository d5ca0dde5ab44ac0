"""Belief propagation for a degree-corrected block model with Gaussian features.

Where edges and features are both faint, smoothing blurs what little they say. Passing
probabilities along the edges adds it up.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nearkin.core.graph.matrices import ThreadedProduct, sample_edges
from nearkin.data.dataset import Array

ROUNDS = 60
SETTLED = 0.002  # The share of the nodes that may still change cluster in a round.
SAMPLED = 50_000  # Edges, from which the clusters' affinities are learned.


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
