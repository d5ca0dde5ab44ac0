"""Belief propagation for a degree-corrected block model with Gaussian features.

Where edges and features both have a low signal-to-noise ratio, smoothing blurs what little they
say. Passing probabilities along the edges adds it up.
"""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import softmax

from nearkin.data.dataset import Array
from nearkin.data.edge_blocks import every_edge, subgraph
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.voters import Voter
from nearkin.numerics.graphs import ThreadedProduct, sample_edges
from nearkin.numerics.linalg import Reduction
from nearkin.numerics.rows import row_shares
from nearkin.numerics.statistics import SIGNIFICANCE
from nearkin.preprocessing.fusion import JOINED_WIDTH

ROUNDS = 60  # At most.
FIRST_KEPT = 0.1  # A first guess at the chance that an edge stays within its cluster.
DRAWS = 12  # Voters that are drawn from the beliefs.
LIKELIEST_VOTES = 3  # Those of the likeliest clusters, so that no draw's luck decides.
SETTLED = 0.002  # The share of the nodes that may still change cluster in a round.
SAMPLED = 50_000  # Edges, from which the clusters' affinities are learned.


def shared_directions(adjacency: csr_array, features: Array, rng: Generator) -> int:
    """In how many directions linked nodes agree beyond chance. k clusters give k - 1.

    By chance, the whitened features' products along the edges are a Wigner matrix.
    """
    known = np.flatnonzero(features.any(axis=1))
    edges = every_edge(subgraph(adjacency, known)).sign()
    points = Reduction.fit(features[known], JOINED_WIDTH, rng, whitening=1 / 2)(features[known])
    points -= points.mean(axis=0)
    chance = 2 * np.sqrt(points.shape[1]) + np.sqrt(2) * SIGNIFICANCE
    agreements = np.linalg.eigvalsh(points.T @ (edges @ points))
    return sum(agreements > chance * points.var(axis=0).max() * np.sqrt(edges.nnz))


def propagate(adjacency: csr_array, features: Array, labels: Array, rng: Generator) -> Array:
    """Nodes by clusters: probabilities, starting from `labels` (after Decelle et al. 2011)."""
    edges = every_edge(adjacency).sign()
    product = ThreadedProduct(edges)
    degrees = edges.sum(axis=1)[:, None]
    ends = sample_edges(adjacency, SAMPLED, rng)
    scatter = features[ends[0]].var(axis=0).mean()
    count = labels.max() + 1
    beliefs = (np.eye(count, dtype=np.float32)[labels] + 1 / count) / 2
    heard = np.zeros_like(beliefs)
    kept = FIRST_KEPT
    for _ in range(ROUNDS):
        sizes = beliefs.sum(axis=0) + TINY
        volumes = (degrees * beliefs).sum(axis=0) / edges.nnz + TINY
        # An edge stays within a cluster with the chance `kept`, and else goes anywhere.
        first, second = (
            row_shares(beliefs[end] * np.exp(-heard[other])) for end, other in (ends, ends[::-1])
        )
        odds = kept * (first * second / volumes).sum(axis=1)
        kept = np.mean(odds / (odds + 1 - kept))
        pull = kept / volumes * beliefs
        affinity = 1 - kept + pull
        # A node must not hear its own last message back. This is that echo, to first order.
        echo = product(pull * (1 - beliefs) / affinity) * heard
        heard = np.log(affinity)
        means = beliefs.T @ features / sizes[:, None]
        field = product(heard) - echo + np.log(sizes)
        field -= degrees * (degrees * (affinity - 1)).sum(axis=0) / edges.nnz
        field += (features @ means.T - np.vecdot(means, means) / 2) / scatter
        beliefs = softmax(field, axis=1).astype(np.float32)
        if np.mean(beliefs.argmax(axis=1) != labels) < SETTLED:
            break
        labels = beliefs.argmax(axis=1)
    return beliefs


def belief_voters(beliefs: Array, rng: Generator) -> list[Voter]:
    """Each node's likeliest cluster decides. Draws from its beliefs say how surely."""
    sums = beliefs.cumsum(axis=1)[:, :-1]
    drawn = (sums < rng.random((DRAWS, len(sums), 1))).sum(axis=2)
    likeliest = [beliefs.argmax(axis=1)] * LIKELIEST_VOTES
    return [Voter("belief propagation", labels) for labels in (*drawn, *likeliest)]
