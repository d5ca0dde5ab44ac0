"""Who lies next to whom in a tissue."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from nearkin.data.dataset import Array


def tissue_graph(coordinates: Array, section: Array | None, k: int) -> sparse.csr_array:
    """Each sample is joined to its `k` nearest in its section, and to any that tie with the last.

    Ties keep a grid regular: 6 gives a hexagonal grid 6 neighbours, a square one 8 and a cubic one
    6. Only ranks of distances count, so the unit does not.
    """
    n_samples = len(coordinates)
    sections = np.zeros(n_samples) if section is None else section
    ends = []
    for rows in pd.Series(sections).groupby(sections).indices.values():
        ranks = np.arange(min(3 * k, len(rows) - 1) + 1)
        distances, found = KDTree(coordinates[rows]).query(coordinates[rows], ranks + 1)
        sources, at = np.nonzero(distances <= 1.001 * distances[:, min(k, ranks[-1]), None])
        ends.append(rows[np.array([sources, found[sources, at]])])
    sources, targets = np.hstack(ends)
    weights = (sources != targets).astype(np.float32)
    graph = sparse.csr_array((weights, (sources, targets)), shape=(n_samples, n_samples))
    return graph.maximum(graph.T)
