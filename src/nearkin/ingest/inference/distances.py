"""Edges whose numbers are distances: noticed, and turned into weights."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.errors import InputError
from nearkin.ingest.names import suggests
from nearkin.ingest.table import Table

KEPT = 30  # Neighbours of a node. The weights of any others would be near 0.
SCALE = 7  # The neighbour whose distance is a node's unit, as in self-tuning spectral clustering.
LOOKED_AT = 300  # Nodes.
SURE = 10  # Nodes. Among fewer, weights may look like distances by chance.
TOUCHING = 1e-30  # A distance of 0, which in a sparse matrix would be no edge.


def weigh(graph: Table) -> None:
    """Under --distances, make the weights. Without, speak up if they seem to be distances."""
    if graph.options.distances:
        graph.values = _weights(graph)
        graph.note("the distances were turned into weights, on the scale of each node's nearest.")
    elif graph.options.distances is None:
        _check(graph)
    probe = np.random.default_rng(0).random(graph.values.shape[0])
    if not np.allclose(graph.values @ probe, probe @ graph.values, rtol=1e-6, atol=0):
        graph.note("the direction of the edges is not used. A pair linked both ways counts twice.")


def _weights(graph: Table) -> csr_array:
    """exp(-d² / (s_i s_j)), where s is a node's distance to its SCALE-th neighbour."""
    if (graph.values.data == 1).all():
        raise InputError(f"{graph} has no distances. Name their column with --weight.")
    edges = graph.values.maximum(graph.values.T).tocoo()
    kept = np.flatnonzero((edges.row != edges.col) & (edges.data > 0))
    kept = kept[np.lexsort((edges.data[kept], edges.row[kept]))]
    rows = edges.row[kept]
    columns = edges.col[kept]
    distances = edges.data[kept].astype(float)
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    units = np.full(edges.shape[0], TOUCHING)
    np.maximum.at(units, rows[ranks < SCALE], distances[ranks < SCALE])
    # A fitted node's own neighbours are not in a file of new edges, so the new end sets the unit.
    is_anchor = np.zeros(len(units), bool)
    if graph.ids is not None and graph.options.fitted_ids is not None:
        is_anchor = graph.ids.isin(graph.options.fitted_ids)
        is_anchor &= not is_anchor.all()
    near = (ranks < KEPT) & ~(is_anchor[rows] & ~is_anchor[columns])
    rows = rows[near]
    columns = columns[near]
    distances = distances[near]
    exponents = distances**2 / (units[rows] * units[np.where(is_anchor[columns], rows, columns)])
    weights = csr_array((np.exp(-exponents.clip(max=30)), (rows, columns)), shape=edges.shape)
    return csr_array(weights.maximum(weights.T))


def _check(graph: Table) -> None:
    cure = "Pass --distances if smaller numbers mean closer nodes, or else --no-distances."
    agreement = _agreement(graph.values)
    said = "it has a number for every pair of nodes and zeros on its diagonal"
    if agreement is not None and agreement > 0.5 and _could_be_metric(graph.values):
        raise InputError(f"{graph}: {said}, and looks like distances. {cure}")
    if suggests(graph.label or graph.part, "distance"):
        graph.warn(f"the weights are named like distances. {cure}")
    elif agreement is not None and agreement > -0.3:
        graph.warn(f"{said}, as distances do. They were read as weights. {cure}")
    elif agreement is not None:
        graph.note("larger numbers are read as stronger links. If not, pass --distances.")


def _could_be_metric(adjacency: csr_array) -> bool:
    """Flows such as trade grow as rows differ too, but a few of them dwarf the rest."""
    return adjacency.shape[0] >= SURE and 2 * np.median(adjacency.data) > adjacency.data.mean()


def _agreement(adjacency: csr_array) -> float | None:
    """For a full matrix with a zero diagonal, how far its numbers grow as two rows differ more.

    Distances do, and similarities fall.
    """
    n_nodes = adjacency.shape[0]
    if n_nodes < 4 or adjacency.nnz < 0.4 * n_nodes * (n_nodes - 1) or adjacency.diagonal().any():
        return None
    from scipy.spatial.distance import pdist, squareform  # Slow to import.
    from scipy.stats import spearmanr

    step = n_nodes // LOOKED_AT + 1
    matrix = adjacency[::step][:, ::step].toarray().astype(float)
    matrix = np.maximum(matrix, matrix.T)
    numbers = squareform(matrix)
    if np.mean(numbers > 0) < 0.8 or len(np.unique(numbers)) < 4:
        return None
    differences = pdist(matrix, "sqeuclidean") - 2 * numbers**2  # Not in their own two columns.
    return float(spearmanr(numbers, differences).statistic)
