"""Sparse graphs: making them, multiplying by them on all cores, and smoothing along them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.edge_blocks import blocks_of, every_edge, standing_for
from nearkin.data.matrices import row_slices, undirected
from nearkin.numerics.rows import BLOCK_CELLS, in_threads, sample_rows

BLOCK_EDGES = 1 << 18  # So many are one thread's task.


def in_typical_units(*blocks: csr_array, glimpsed: int = 100_000) -> list[csr_array]:
    """The blocks in float32, with 1 as the median weight of about `glimpsed` edges of each."""
    weights = np.concatenate([block.data[:: block.nnz // glimpsed + 1] for block in blocks])
    unit = np.median(abs(weights[weights != 0])) if weights.any() else 1
    return [_divided(block, unit) for block in blocks]


def _divided(edges: csr_array, unit: float) -> csr_array:
    whole = blocks_of(edges)
    weights = (edges.data / unit).astype(np.float32)
    edges = csr_array((weights, edges.indices, edges.indptr), edges.shape)
    return standing_for(whole and replace(whole, gain=whole.gain / float(unit)), edges)


def unsigned(edges: csr_array) -> csr_array:
    return abs(edges) if edges.data.min(initial=0) < 0 else edges


def neighbor_counts(edges: csr_array) -> Array:
    return np.diff(every_edge(edges).indptr)


def weights_among(graph: csr_array, members: csr_array) -> csr_array:
    """Groups by groups: the weight of the edges. `members` is nodes by groups."""
    if whole := blocks_of(graph):
        return csr_array(
            sum(whole.each(lambda block, rows, own: own[rows].T @ (block @ own), members))
        )
    return members.T @ graph @ members


def is_affinity(adjacency: csr_array) -> bool:
    """Whether most pairs have a weight, at least in one triangle, and the weights are no counts."""
    return adjacency.nnz > adjacency.shape[0] ** 2 / 3 and bool((adjacency.data % 1).any())


def strongest_edges(adjacency: csr_array) -> csr_array:
    """An affinity matrix as a graph of neighbours, in which its kernel's width no longer shows.

    Any other graph only becomes undirected.
    """
    edges = undirected(adjacency)
    if not is_affinity(adjacency):
        return edges
    n_nodes = edges.shape[0]
    blocks = []
    count = int(np.sqrt(2 * n_nodes))
    for rows in row_slices(n_nodes, n_nodes, BLOCK_CELLS):
        weights = edges[rows].toarray()
        least = np.partition(weights, -count, axis=1)[:, -count, None]
        blocks.append(csr_array((weights >= least) & (weights > 0), dtype=np.float32))
    kept = sparse.vstack(blocks, format="csr")
    return kept + kept.T


def without_leaves(edges: csr_array) -> tuple[csr_array, Array]:
    """The graph less the edges to its leaves, and for each node itself or, for a leaf, its host.

    A node with many leaves would pass for a community. A star that has little else stays whole.
    """
    degrees = neighbor_counts(edges)
    hosts = np.arange(edges.shape[0])
    leaves = np.flatnonzero((degrees == 1) & (np.diff(edges.indptr) == 1))
    stems = edges.indices[edges.indptr[leaves]]
    is_cut = (degrees - np.bincount(stems, minlength=len(hosts)))[stems] > 1
    if not is_cut.any():
        return edges, hosts
    hosts[leaves[is_cut]] = stems[is_cut]
    kept = sparse.diags_array((hosts == np.arange(len(hosts))).astype(edges.dtype))
    whole = blocks_of(edges)
    return standing_for(whole and whole.over(kept), csr_array(kept @ edges @ kept)), hosts


def sample_edges(adjacency: csr_array, limit: int, rng: Generator) -> tuple[Array, Array]:
    """The sources and the targets of at most `limit` of the stored edges."""
    drawn = sample_rows(adjacency.nnz, limit, rng)
    return np.searchsorted(adjacency.indptr, drawn, side="right") - 1, adjacency.indices[drawn]


def neighbor_matrix(neighbors: Array, n_columns: int) -> csr_array:
    """A row per sample with 1 at each of its neighbours. -1 is no neighbour."""
    found = neighbors >= 0
    starts = np.append(0, np.cumsum(found.sum(axis=1)))
    ones = np.ones(starts[-1], np.float32)
    return csr_array((ones, neighbors[found], starts), shape=(len(neighbors), n_columns))


def neighbor_mean(neighbors: Array, values: Array) -> Array:
    """The mean of `values` over each row's neighbours, and zeros where it has none."""
    counts = (neighbors >= 0).sum(axis=1, keepdims=True, dtype=np.float32)
    return neighbor_matrix(neighbors, len(values)) @ values / np.maximum(counts, 1)


class ThreadedProduct:
    """`matrix @ values` by blocks of rows in threads, which SciPy's kernel allows.

    Its result does not depend on the number of threads.
    """

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = every_edge(matrix)
        n_rows = matrix.shape[0]
        runs = row_slices(n_rows, matrix.nnz, n_rows * BLOCK_EDGES)
        is_shared_out = len(runs) > 1 and sparse.issparse(self.matrix)  # Dask has its own threads.
        self.blocks = [(rows, matrix[rows]) for rows in runs if is_shared_out]

    def __call__(self, values: Array) -> Array:
        if not self.blocks:
            return self.matrix @ values
        values = np.ascontiguousarray(values)
        result = np.empty((self.matrix.shape[0], values.shape[1]), values.dtype)

        def multiply(block: tuple[slice, csr_array]) -> None:
            rows, edges = block
            result[rows] = edges @ values

        in_threads(multiply, self.blocks, len(self.blocks))
        return result


class Walk:
    """One hop over a graph with self loops: D^(balance - 1) (A + I) D^(-balance).

    With `balance` 1 each node divides what it has among its neighbours, so that a hub tells each
    of them little; 0.5 is the symmetric normalisation. `links` reach fixed nodes outside the graph,
    and `outside` is what those send along an edge of weight 1.
    """

    def __init__(
        self,
        adjacency: csr_array,
        balance: float,
        links: csr_array | None = None,
    ) -> None:
        self.balance = balance
        blocks = [undirected(adjacency)] + ([] if links is None else [links])
        blocks = in_typical_units(*blocks)
        self.adjacency = blocks[0]
        self.links = None if links is None else blocks[1]
        self.n_neighbors = np.sum(list(map(neighbor_counts, blocks)), axis=0)
        degrees = 1 + np.sum([every_edge(own).sum(axis=1) for own in map(unsigned, blocks)], axis=0)
        self._sent = degrees[:, None] ** np.float32(-balance)
        self._received = degrees[:, None] ** np.float32(balance - 1)
        self._product = ThreadedProduct(self.adjacency)

    def send(self, values: Array) -> Array:
        return values * self._sent

    def hop(self, values: Array, outside: Array | None = None, gain: Array | float = 1.0) -> Array:
        return self._arrived(self.send(values), outside, gain)

    def _arrived(self, sent: Array, outside: Array | None, gain: Array | float) -> Array:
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
            smoothed = self.send(smoothed)  # Unlike `hop`, this frees the last values at once.
            smoothed = self._arrived(smoothed, outside, decay)
            smoothed += features
        return smoothed


def tissue_graph(
    coordinates: Array, section: Array | None, k: int, tied: float = 1.001
) -> csr_array:
    """Each sample is joined to its `k` nearest in its section, and to any that tie with the last.

    Ties keep a grid regular: 6 gives a hexagonal grid 6 neighbours, a square one 8 and a cubic one
    6. Distances within the factor `tied` tie, so the unit does not count.
    """
    from scipy.spatial import KDTree  # Slow to import.

    n_samples = len(coordinates)
    sections = np.zeros(n_samples) if section is None else section
    ends = []  # For each section, its edges' sources and targets.
    for rows in pd.Series(sections).groupby(sections).indices.values():
        ranks = np.arange(min(3 * k, len(rows) - 1) + 1)
        distances, found = KDTree(coordinates[rows]).query(coordinates[rows], ranks + 1)
        sources, at = np.nonzero(distances <= tied * distances[:, min(k, ranks[-1]), None])
        ends.append(rows[np.array([sources, found[sources, at]])])
    sources, targets = np.hstack(ends)
    weights = (sources != targets).astype(np.float32)
    graph = csr_array((weights, (sources, targets)), shape=(n_samples, n_samples))
    return graph.maximum(graph.T)
