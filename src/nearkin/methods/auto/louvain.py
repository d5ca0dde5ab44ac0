"""Louvain's communities, from fine to coarse."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sknetwork.clustering import Louvain

from nearkin.core.cluster.linkage import compact
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.data.dataset import Array
from nearkin.methods.auto.settings import SETTINGS


def louvain(
    graphs: Sequence[sparse.csr_array],
    count: int | None,
    rng: np.random.Generator,
    resolutions: Sequence[float] = SETTINGS.resolutions,
) -> list[list[Array]]:
    """For each graph, labels at falling resolutions. Each starts from the last one's communities.

    A call has a fixed cost, so the graphs are run side by side as one, each with an equal share of
    its weight. The resolution and the tolerances make up for those shares.
    """
    whole = graph = sparse.block_diag([one / one.sum() for one in graphs], "csr")
    ends, n_graphs = np.cumsum([one.shape[0] for one in graphs])[:-1], len(graphs)
    # One cloud falls into some four communities for each unit of resolution.
    finest = [count / 4] if count and count / 4 > 2 * resolutions[0] else []
    labels, found = rng.permutation(graph.shape[0]), list[list[Array]]()
    merged, tolerance = labels, 1e-3 / n_graphs
    for resolution in [*finest, *resolutions]:
        members = neighbor_matrix(merged[:, None], merged.max() + 1)
        graph = members.T @ graph @ members
        method = Louvain(n_graphs * resolution, "newman", tolerance, tolerance)
        method.return_probs = method.return_aggregate = False
        merged = method.fit_predict(sparse.csr_matrix(graph))
        labels = merged[labels]
        if not found or merged.max() + 1 < len(merged):
            level = [compact(own) for own in np.split(_settled(whole, labels), ends)]
        found.append(level)
    return [list(own) for own in zip(*found, strict=True)]


def _settled(graph: sparse.csr_array, labels: Array) -> Array:
    """Communities merge whole, so each node then moves to the one that it is most linked to."""
    for _ in range(2):
        members = neighbor_matrix(labels[:, None], labels.max() + 1)
        pulls = graph @ members + 1e-20 * members
        strongest = np.maximum.reduceat(pulls.data, pulls.indptr[:-1])
        is_strongest = pulls.data == np.repeat(strongest, np.diff(pulls.indptr))
        labels = np.maximum.reduceat(pulls.indices * is_strongest, pulls.indptr[:-1])
    return labels
