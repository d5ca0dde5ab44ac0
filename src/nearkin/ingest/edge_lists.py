"""A list of edges in Dask's blocks, as a graph that is never whole in memory.

One pass finds the nodes. A second sorts the edges into blocks of the adjacency's rows, which stay
with the cluster's workers, or else in temporary files. Every later pass reads those.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.edge_blocks import (
    IN_MEMORY,
    LARGE_GRAPH_EDGES,
    EdgeBlocks,
    sampled,
    selection,
)
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import is_dask, is_instance, row_slices
from nearkin.ingest.containers import named_views
from nearkin.ingest.graphs import EDGES, Graph, from_edges
from nearkin.ingest.inference.adjacency import EDGE_WIDTH
from nearkin.ingest.names import suggest
from nearkin.ingest.source import BYTES_PER_NAME, check_fits

BLOCK_EDGES = 1 << 20  # About so many are one task's.
MERGED_AT_ONCE = 8  # Lists of nodes.


def dask_graph(data: Any, X: Any, place: str = "adjacency") -> Graph | None:
    """Of a Dask frame or array with a row for each edge, or a square array of sparse blocks.

    An array's ends are row numbers, and so are a frame's whole numbers beside a matrix in `X`.
    """
    from_frame = is_instance("dask.dataframe", "DataFrame", data)
    if not (frames := _frame_edges(data, place) if from_frame else _array_edges(data)):
        return None
    ends, lengths = survey(frames)
    if ends.hasnans:
        raise InputError(f"{place}: an edge has only one end, or none. Complete or remove it.")
    tables = [own for own in named_views(X).values() if not (from_frame and hasattr(own, "index"))]
    sizes = [size for table in tables for size in np.shape(table)[:1]]
    nodes, ids = pd.factorize(ends, sort=True)
    n_nodes = len(ids)
    if not from_frame or (sizes and ends.dtype.kind in "iu"):
        if (ends < 0).any() or (ends % 1 > 0).any():
            raise InputError(f"{place}: the ends of the edges must be row numbers, from 0.")
        nodes = ends.to_numpy(int)
        ids = None
        sizes += data.shape[:1] if _is_sparse_array(data) else []
        n_nodes = max(nodes.max(initial=0) + 1, *sizes, 0)
        check_fits(n_nodes * BYTES_PER_NAME, place)
    if lengths.sum() > LARGE_GRAPH_EDGES:
        edges = in_blocks(frames, lengths, ends, nodes, n_nodes, place)
    else:
        from dask import compute

        edges = from_edges(*_numbered(ends, nodes, pd.concat(compute(*frames))), n_nodes, place)
    return Graph({EDGES: edges}, ids, place)


def _frame_edges(frame: Any, place: str) -> list[Any]:
    is_weight = suggest(frame.columns.astype(str), "weight")
    if sum(~is_weight) == 2 and sum(is_weight) < 2:
        return frame[[*frame.columns[~is_weight], *frame.columns[is_weight]]].to_delayed()
    if len(frame) != len(frame.columns):
        raise InputError(
            f"{place} has the columns {listing(frame.columns)}. Keep the two that hold the ends of "
            "the edges, and any weights under the name 'weight'."
        )
    return []


def _array_edges(array: Any) -> list[Any]:
    if not is_dask(array) or array.ndim != 2:
        return []
    from dask import delayed

    n_rows, n_columns = array.shape
    if n_rows == n_columns and _is_sparse_array(array):
        tops, lefts = (np.cumsum([0, *sizes]) for sizes in array.chunks)
        blocks = np.ndenumerate(array.to_delayed())
        return [delayed(_entries)(block, tops[i], lefts[j]) for (i, j), block in blocks]
    array = array.T if n_rows == 2 else array  # As PyTorch Geometric lists them.
    if n_rows == n_columns or array.shape[1] not in (2, EDGE_WIDTH):
        return []
    return list(map(delayed(pd.DataFrame), array.rechunk({1: -1}).to_delayed().ravel()))


def _is_sparse_array(array: Any) -> bool:
    from dask.array.utils import meta_from_array

    return is_dask(array) and sparse.issparse(meta_from_array(array))


def _entries(block: Any, top: int, left: int) -> pd.DataFrame:
    cells = block.tocoo()
    return pd.DataFrame({0: cells.row + top, 1: cells.col + left, 2: cells.data})


def survey(frames: Sequence[Any]) -> tuple[pd.Index, Array]:
    """Each distinct end, and the edges in each frame.

    A frame is a Dask task. Its columns are the two ends and, if there is a third, the weight.
    """
    from dask import compute, delayed

    found = [delayed(_ends)(frame) for frame in frames]
    while len(found) > 1:
        runs = row_slices(len(found), 1, MERGED_AT_ONCE)
        found = [delayed(_distinct)(found[run]) for run in runs]
    ends, lengths = compute(found[0], [delayed(len)(frame) for frame in frames])
    return pd.Index(ends), np.array(lengths)


def in_blocks(
    frames: Sequence[Any], lengths: Array, ends: pd.Index, nodes: Array, n_nodes: int, place: str
) -> csr_array:
    """The sample that stands for these edges. `nodes` has the number of each of the `ends`."""
    from dask import delayed

    # In a random order, equal runs of rows hold about equally many edges.
    order = np.random.default_rng(0).permutation(n_nodes).astype(np.int32)
    rows_of = delayed((ends, order[nodes]), traverse=False)
    batches = pd.Series(lengths).groupby(lengths.cumsum() // BLOCK_EDGES).indices.values()
    folder = TemporaryDirectory(prefix="nearkin")
    with TemporaryDirectory(prefix="nearkin") as scratch:
        symmetric = partial(delayed(_symmetric), rows_of, n_nodes, place)
        pieces = _kept([symmetric([frames[at] for at in batch]) for batch in batches], scratch)
        runs = row_slices(n_nodes, int(lengths.sum()), n_nodes * BLOCK_EDGES)
        tasks = [delayed(_summed)([piece[rows] for piece in pieces]) for rows in runs]
        blocks = list(zip(runs, _kept(tasks, folder.name), strict=True))
    return sampled(EdgeBlocks(blocks, selection(order, n_nodes), folder))


def _ends(frame: pd.DataFrame) -> Any:
    return pd.unique(frame.iloc[:, :2].to_numpy().ravel())


def _distinct(columns: Sequence[Any]) -> Array:
    return pd.unique(np.concatenate(columns))


def _numbered(ends: pd.Index, nodes: Array, frame: pd.DataFrame) -> tuple[Array, Array, Array]:
    """The edges' sources, targets and weights."""
    own = pd.Index(ends.to_numpy())  # Threads would race to build a shared index's table.
    sources, targets = (nodes[own.get_indexer(frame.iloc[:, end])] for end in (0, 1))
    weights = np.ones(len(frame))
    if frame.shape[1] == EDGE_WIDTH:
        weights = pd.to_numeric(frame.iloc[:, 2], errors="coerce").to_numpy(float, na_value=np.nan)
    return sources, targets, weights


def _symmetric(
    rows_of: tuple[pd.Index, Array], n_nodes: int, place: str, frames: Sequence[pd.DataFrame]
) -> csr_array:
    frame = pd.concat(frames)
    sources, targets, weights = _numbered(*rows_of, frame)
    are_wrong = ~np.isfinite(weights) | (weights < 0)
    if are_wrong.any():
        raise InputError(
            f"{place}: the weight of the edge ({listing(frame.iloc[are_wrong.argmax()])}) is "
            "missing, infinite or negative, and edges in blocks can have no sign. Remove such "
            f"edges, or {IN_MEMORY}."
        )
    weights = (weights * (sources != targets)).astype(np.float32)
    edges = csr_array((weights, (sources, targets)), (n_nodes, n_nodes))
    return edges + edges.T


def _summed(parts: Sequence[csr_array]) -> csr_array:
    height = parts[0].shape[0]
    entries = sparse.vstack(parts, "csr").tocoo()
    return csr_array((entries.data, (entries.row % height, entries.col)), parts[0].shape)


class _Stored:
    """A matrix in a temporary file, of which only the rows that are asked for are read."""

    def __init__(self, folder: str, matrix: csr_array) -> None:
        self.path = Path(mkdtemp(dir=folder), "block")
        joblib.dump(matrix, self.path)

    def __getitem__(self, rows: slice) -> csr_array:
        return joblib.load(self.path, mmap_mode="r")[rows]


def _kept(tasks: Sequence[Any], folder: str) -> Sequence[Any]:
    """Computed once. A cluster spills them to its own disks, and remakes what a worker loses."""
    from dask import delayed, persist
    from dask.base import get_scheduler

    if hasattr(get_scheduler(), "__self__"):  # A method of a client.
        return persist(*tasks)
    return persist(*(delayed(_Stored)(folder, task) for task in tasks))
