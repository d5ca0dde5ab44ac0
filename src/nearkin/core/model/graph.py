"""Steps that read a graph's edges."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.core.graph.smoothing import Walk
from nearkin.core.model.model import Reader, Samples
from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError


@dataclass(frozen=True)
class Diffusion(Reader):
    """Adds to each node what reaches it in up to `hops` hops, then averages over `plain_hops`.

    A hop is that of a `Walk` with this `balance`, and each of the first kind fades by `trust`.
    """

    balance: float = 1.0
    trust: float = 0.0
    hops: int = 0
    plain_hops: int = 0
    sent: Array | None = None  # What each fitted node passes to a new neighbour.
    # Along each axis, how far a point usually lies from its average. If given, each node last
    # leans to the neighbours that it resembles, which keeps the borders in a tissue sharp.
    noise: Array | None = None

    def read(self, points: Array, samples: Samples) -> Array:
        return self.smooth(points, samples.walk(self.balance))

    def smooth(self, points: Array, walk: Walk) -> Array:
        smoothed = points
        if self.hops:
            # The more neighbours a node has, the more they count. Without features they are all.
            trust = np.where(points.any(axis=1), self.trust, 1)
            decay = (trust * walk.n_neighbors / (walk.n_neighbors + 0.5)).astype(np.float32)
            smoothed = walk.diffuse(points, decay[:, None], self.hops * decay.any(), self.sent)
        for _ in range(self.plain_hops):
            smoothed = walk.hop(smoothed, self.sent)
        return smoothed if self.noise is None else _leaning(points, smoothed, walk, self.noise)

    def take(self, nodes: Array) -> Self:
        return self if self.sent is None else replace(self, sent=_taken(self.sent, nodes))


def _leaning(points: Array, averaged: Array, walk: Walk, noise: Array) -> Array:
    near = sparse.csr_array(walk.adjacency + sparse.eye_array(len(points), dtype=np.float32))

    def block(rows: slice) -> Array:
        edges = near[rows]
        counts, starts = np.diff(edges.indptr), edges.indptr[:-1]
        gaps = np.repeat(points[rows], counts, axis=0) - averaged[edges.indices]
        misfits = np.square(gaps / noise).sum(axis=1) / 2
        edges.data = np.exp(np.repeat(np.minimum.reduceat(misfits, starts), counts) - misfits)
        return edges @ averaged / edges.sum(axis=1)[:, None]

    return in_blocks(block, len(points), points.shape[1] * near.nnz // len(points))


@dataclass(frozen=True)
class NodePositions(Reader):
    """Adds columns that were learned for the fitted nodes, after the points times `gain`.

    Other nodes get zeros there, for a later `Diffusion` to fill, or with `by_links` the mean of
    the fitted nodes that they are linked to.
    """

    positions: Array
    degrees: Array  # They tell the fitted graph from another.
    gain: float = 1.0
    by_links: bool = False

    def read(self, points: Array, samples: Samples) -> Array:
        walk, positions = samples.walk(1), self.positions
        if not self._is_fitted_graph(walk):
            if walk.links is None and not points.shape[1]:
                raise InputError(
                    "This model learned its clusters from the edges alone, so it can only place "
                    "new nodes that have edges to the fitted ones. Pass those edges as links."
                )
            positions = np.zeros((len(points), positions.shape[1]), np.float32)
            if self.by_links and walk.links is not None:
                positions = _linked_mean(self.positions, walk.links, walk.adjacency)
        return np.hstack([self.gain * points, positions]) if points.shape[1] else positions

    def take(self, nodes: Array) -> Self:
        positions, degrees = _taken(self.positions, nodes), _taken(self.degrees, nodes)
        return replace(self, positions=positions, degrees=degrees)

    def _is_fitted_graph(self, walk: Walk) -> bool:
        """The nodes that were left out of the fit have degree 0."""
        if walk.links is not None or len(walk.n_neighbors) != len(self.degrees):
            return False
        return np.array_equal(walk.n_neighbors * (self.degrees > 0), self.degrees)


def _taken(values: Array, nodes: Array) -> Array:
    taken = values[nodes]
    taken[nodes < 0] = 0
    return taken


def _linked_mean(positions: Array, links: sparse.csr_array, among: sparse.csr_array) -> Array:
    """A new node without a link takes the mean of its new neighbours, once some are placed."""
    sums, weights = links @ positions, links.sum(axis=1)
    means, is_placed = np.zeros_like(sums), np.zeros(len(sums), bool)
    while (is_next := (weights > 0) & ~is_placed).any():
        means[is_next] = sums[is_next] / weights[is_next, None]
        is_placed |= is_next
        sums, weights = among @ means, among @ is_placed
    return means
