"""Counts, sums and sums of squares of each feature by cluster, in one pass over bounded blocks."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, View

BLOCK_CELLS = 1 << 19
_BLOCK_COLUMNS = 4096  # Tall blocks, because each adds to a row of sums for every cluster.


def membership(labels: Array) -> csr_array:
    """Samples by clusters, with a 1 where the sample is a member. -1 is in none."""
    rows = np.flatnonzero(labels >= 0)
    shape = len(labels), labels.max(initial=0) + 1
    return csr_array((np.ones(len(rows)), (rows, labels[rows])), shape)


def cluster_moments(view: View, labels: Array, scale: Array | None = None) -> Array:
    """The count, sum and sum of squares of the observed values, each as clusters by features.

    Each sample's values are first multiplied by its `scale`.
    """
    members = membership(labels)
    moments = np.zeros((3, members.shape[1], view.values.shape[1]))
    count, sums, squares = moments
    count += (view.present @ members)[:, None]
    values = view.values

    def observed(block: Any, rows: slice) -> tuple[csr_array, Any]:
        present = view.present[rows]
        kept = block if present.all() else block[present]
        kept = kept.astype(float)
        if scale is not None and isinstance(kept, csr_array):
            kept.data *= np.repeat(scale[rows][present], np.diff(kept.indptr))
        elif scale is not None:
            kept *= scale[rows][present, None]
        return csr_array(members[rows][present].T), kept

    if isinstance(values, csr_array):
        for rows in _slices(len(labels), 8 * BLOCK_CELLS * len(labels) // max(1, values.nnz)):
            by_cluster, block = observed(values[rows], rows)
            sums += (by_cluster @ block).toarray()
            block.data **= 2
            squares += (by_cluster @ block).toarray()
        return moments
    for columns in _slices(values.shape[1], _BLOCK_COLUMNS):
        for rows in _slices(len(labels), BLOCK_CELLS // min(values.shape[1], _BLOCK_COLUMNS)):
            by_cluster, block = observed(values[rows, columns], rows)
            if (gaps := np.isnan(block)).any():
                block[gaps] = 0
                count[:, columns] -= by_cluster @ gaps
            sums[:, columns] += by_cluster @ block
            squares[:, columns] += by_cluster @ np.square(block, out=block)
    return moments


def _slices(length: int, step: int) -> list[slice]:
    step = max(1, step)
    return [slice(start, start + step) for start in range(0, length, step)]
