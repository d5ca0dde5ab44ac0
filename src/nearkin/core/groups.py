"""Samples in small groups of like ones, whose means a model keeps in place of their rows."""

import numpy as np
from scipy import sparse

from nearkin.core.rows import unit_rows
from nearkin.data.dataset import Array

GROUP_SIZE = 3


def small_groups(
    points: Array, size: int | Array = GROUP_SIZE, strata: Array | None = None
) -> sparse.csr_array:
    """Groups by samples, 1 for a member. Members lie close together, and are of one stratum.

    Each stratum is halved across its longest axis until its parts have from `size` to under twice
    as many members. `size` may be given for each sample, if it is the same within a stratum.
    """
    rng = np.random.default_rng(0)
    labels = np.zeros(len(points), int) if strata is None else strata
    while True:
        labels = np.unique(labels, return_inverse=True)[1]
        counts = np.bincount(labels)
        ones, samples = np.ones(len(labels), np.float32), np.arange(len(labels))
        members = sparse.csr_array((ones, (labels, samples)))
        if not (first_half := counts[labels] // size // 2 * size).any():
            return members
        centered = points - (members @ points / counts[:, None])[labels]
        scores = rng.standard_normal(len(points))
        for _ in range(3):  # Power iteration, in every group at once.
            axes = unit_rows(members @ (centered * scores[:, None]))
            scores = np.einsum("ij,ij->i", centered, axes[labels])
        ranks = np.argsort(np.lexsort((scores, labels))) - (counts.cumsum() - counts)[labels]
        labels = 2 * labels + (ranks < first_half)
