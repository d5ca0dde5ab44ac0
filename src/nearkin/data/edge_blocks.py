"""A graph whose edges do not fit in memory: blocks of its rows in Dask, behind a sample of them.

Its adjacency is a `SampledGraph`. Whatever only glances at edges takes that as any other
adjacency, and whatever needs them all asks for `every_edge`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.errors import InputError

LARGE_GRAPH_EDGES = 500_000  # Up to so many are always held in memory.
DRAWS = 3  # Each node draws so many of its edges for the sample.
IN_MEMORY = "hold the edges in memory: leave out --backed and --scheduler, or pass a sparse matrix"


@dataclass(frozen=True)
class EdgeBlocks:
    """A symmetric matrix without loops, which answers as a CSR array does where that is bounded.

    Each row lies whole in one block. So no answer is a sum over workers, or depends on them.
    """

    blocks: Sequence[tuple[slice, Any]]  # Some stored rows, and a Dask task whose `[:]` is them.
    nodes: csr_array  # The nodes by the stored rows: 1 at a node's own, if it has one.
    folder: Any  # Any files of the blocks last as long as this does.
    gain: float = 1.0  # The stored weights are multiplied by it.

    def each(self, function: Callable[..., Any], values: Any) -> Sequence[Any]:
        """One pass: `function` of each block, its rows, and `values` for all the stored rows."""
        import dask

        shared = dask.delayed(self.nodes.T.tocsr() @ values, traverse=False)
        gain = self.gain
        task = dask.delayed(lambda block, rows, values: function(gain * block[:], rows, values))
        # Sent with the tasks, and not scattered, the values outlive any worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            return dask.compute(*(task(block, rows, shared) for rows, block in self.blocks))

    def by_node(self, function: Callable[..., Any], values: Any) -> Any:
        """As `each`, for a function that answers for each row."""
        stacked = _stacked(self.each(function, values))
        release_memory()
        return self.nodes @ stacked

    def over(self, nodes: Any) -> Self:
        """Among other nodes. The matrix is those by the present ones, with 1 at their own."""
        return replace(self, nodes=csr_array(nodes @ self.nodes, dtype=np.int8))

    def __matmul__(self, values: Any) -> Any:
        return self.by_node(lambda block, _, values: block @ values, values)

    def __getitem__(self, rows: NDArray[Any] | slice) -> csr_array:
        return csr_array((self @ selection(rows, self.shape[0]).T).T)

    def sum(self, axis: int) -> NDArray[Any]:
        return self @ np.ones(self.shape[axis], np.float32)

    def sign(self) -> Self:
        return replace(self, blocks=[(rows, own[:].sign()) for rows, own in self.blocks], gain=1.0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.nodes.shape[0], self.nodes.shape[0]

    @cached_property
    def indptr(self) -> NDArray[Any]:
        return np.append(0, self.sign().sum(axis=1).cumsum(dtype=int))

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])


class SampledGraph(csr_array):
    """A few edges of each node, in both directions, with the connected components of `whole`.

    SciPy makes all that derives from it of this class too, but without the whole.
    """

    whole: EdgeBlocks | None = None


def blocks_of(adjacency: Any) -> EdgeBlocks | None:
    return getattr(adjacency, "whole", None)


def every_edge(adjacency: csr_array) -> Any:
    return blocks_of(adjacency) or adjacency


def standing_for(whole: EdgeBlocks | None, sample: csr_array) -> csr_array:
    if whole is None:
        return sample
    graph = SampledGraph(sample)
    graph.whole = whole
    return graph


def renumbered(adjacency: csr_array, rows: NDArray[Any], n_nodes: int) -> csr_array:
    """With node i at `rows[i]`, among so many nodes."""
    edges = adjacency.tocoo()
    rows = rows.astype(sparse.get_index_dtype(maxval=n_nodes))
    moved = csr_array((edges.data, (rows[edges.row], rows[edges.col])), (n_nodes, n_nodes))
    whole = blocks_of(adjacency)
    return standing_for(whole and whole.over(selection(rows, n_nodes).T), moved)


def subgraph(adjacency: csr_array, rows: NDArray[Any] | slice) -> csr_array:
    """The edges among these nodes, in their order."""
    whole = blocks_of(adjacency)
    if whole is None:
        return adjacency[rows][:, rows]
    return sampled(whole.over(selection(rows, whole.shape[0])))


def sampled(whole: EdgeBlocks) -> csr_array:
    """A `SampledGraph`, or every edge if they are few.

    Each node draws edges that leave its component of the sample so far, until there are none.
    """
    from scipy.sparse.csgraph import connected_components

    if whole.nnz <= LARGE_GRAPH_EDGES:
        return whole[slice(None)]
    sample = csr_array(whole.shape, dtype=np.float32)
    while (more := whole.by_node(_drawn, connected_components(sample, False)[1] + 1)).nnz:
        sample = sample.maximum(more @ whole.nodes.T)
    return standing_for(whole, sample.maximum(sample.T))


def _drawn(block: csr_array, rows: slice, components: NDArray[Any]) -> csr_array:
    """A stored row that is no node's has the component 0."""
    others = components[block.indices]
    own = np.repeat(components[rows], np.diff(block.indptr))
    leaving = np.flatnonzero((others != own) & (others > 0) & (own > 0))
    starts = leaving.searchsorted(block.indptr)
    counts = np.diff(starts)
    chances = np.random.default_rng(rows.start).random((DRAWS, len(counts)))
    drawn = leaving[np.unique((starts[:-1] + (chances * counts).astype(int))[:, counts > 0])]
    starts = drawn.searchsorted(block.indptr).astype(block.indptr.dtype)
    return csr_array((block.data[drawn], block.indices[drawn], starts), block.shape)


def by_node(function: Callable[..., Any], adjacency: csr_array, values: Any) -> Any:
    """`EdgeBlocks.by_node` for any symmetric adjacency."""
    whole = blocks_of(adjacency)
    return whole.by_node(function, values) if whole else function(adjacency, slice(None), values)


def refuse_blocks(adjacency: Any, wanted: str) -> None:
    if blocks_of(adjacency):
        raise InputError(
            f"Edges that are read in blocks cannot be used with {wanted}. Do without that, or "
            f"{IN_MEMORY}."
        )


def selection(rows: NDArray[Any] | slice, n_rows: int) -> csr_array:
    """The matrix whose product with another takes these of its rows."""
    return sparse.eye_array(n_rows, dtype=np.int8, format="csr")[rows]


def release_memory() -> None:
    """Each of Dask's threads would otherwise hoard what it has freed."""
    import pyarrow as pa

    pa.system_memory_pool().release_unused()
    pa.default_memory_pool().release_unused()


def _stacked(parts: Sequence[Any]) -> Any:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
