"""Whether the views have enough samples in common to be compared."""

import warnings

import numpy as np
from scipy.sparse.csgraph import connected_components

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.wording import listing

THIN_OVERLAP = 20


def check_overlap(dataset: Dataset) -> None:
    """Refuse views that nothing connects, and warn where only a few samples do."""
    if len(dataset.views) < 2:
        return
    names = np.array([view.name for view in dataset.views])
    present = dataset.presence().astype(np.float32)
    shared = present.T @ present
    sizes = np.diag(shared).copy()
    needed = np.minimum(THIN_OVERLAP, np.minimum.outer(sizes, sizes) / 2)
    if dataset.adjacency is not None and _split(shared >= needed).any():
        components = connected_components(dataset.adjacency > 0, directed=False)[1]
        counts = np.array([np.bincount(components, column) for column in present.T])
        shared = np.array([np.minimum(count, counts).sum(axis=1) for count in counts])
    if (apart := _split(shared > 0)).any():
        raise InputError(
            f"No sample or edge connects the views {listing(names[~apart])} with "
            f"{listing(names[apart])}, so their clusters cannot be matched. Check that the ids "
            "agree, or cluster them separately."
        )
    if (apart := _split(shared >= needed)).any():
        warnings.warn(
            f"The overlap is thin: at most {shared[apart][:, ~apart].max():.0f} samples connect "
            f"the views {listing(names[~apart])} with {listing(names[apart])}. Clusters may be "
            "matched wrongly between them.",
            UserWarning,
            stacklevel=4,
        )


def _split(connected: Array) -> Array:
    """The views that no chain of connections joins to the first."""
    groups = connected_components(connected, directed=False)[1]
    return groups != groups[0]
