"""Smoothing features along a graph."""

import numpy as np
from scipy import sparse

from nearkin.core.graph.matrices import ThreadedProduct, in_typical_units, undirected
from nearkin.data.dataset import Array


class Walk:
    """One hop over a graph with self loops: D^(balance - 1) (A + I) D^(-balance).

    With `balance` 1 each node divides what it has among its neighbours, so that a hub tells each
    of them little; 0.5 is the symmetric normalisation. `links` reach fixed nodes outside the graph,
    and `outside` is what those send along an edge of weight 1.
    """

    def __init__(
        self,
        adjacency: sparse.csr_array,
        balance: float,
        links: sparse.csr_array | None = None,
    ) -> None:
        self.balance = balance
        blocks = [undirected(adjacency)] + ([] if links is None else [links])
        blocks = in_typical_units(*blocks)
        self.adjacency, self.links = blocks[0], None if links is None else blocks[1]
        self.n_neighbors = np.sum([np.diff(block.indptr) for block in blocks], axis=0)
        degrees = 1 + np.sum([block.sum(axis=1, dtype=np.float32) for block in blocks], axis=0)
        self._sent = degrees[:, None] ** np.float32(-balance)
        self._received = degrees[:, None] ** np.float32(balance - 1)
        self._product = ThreadedProduct(self.adjacency)

    def send(self, values: Array) -> Array:
        return values * self._sent

    def hop(self, values: Array, outside: Array | None = None, gain: Array | float = 1.0) -> Array:
        sent = self.send(values)
        arrived = self._product(sent)
        arrived += sent
        if self.links is not None and outside is not None:
            arrived += self.links @ outside
        arrived *= self._received * gain
        return arrived

    def diffuse(
        self, features: Array, decay: Array | float, hops: int, outside: Array | None = None
    ) -> Array:
        """The sum over t up to `hops` of decay^t times the features after t hops."""
        smoothed = features
        for _ in range(hops):
            smoothed = self.hop(smoothed, outside, decay)
            smoothed += features
        return smoothed
