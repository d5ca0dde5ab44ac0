"""Why a sample gets no cluster."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.reading import level_columns
from nearkin.numerics.rows import in_blocks
from nearkin.preprocessing.projection import Projection

ASSIGNED, NO_VALUES, ISOLATED, UNTIED, UNLIKE = range(5)
# Each completes "They are unassigned because they".
REASONS = {
    NO_VALUES: "have no value that counts",
    ISOLATED: "have no link, and no feature that counts",
    UNTIED: "lie in small components that nothing ties to a cluster",
    UNLIKE: "are unlike anything fitted",
}


def has_values(projections: Sequence[Projection], dataset: Dataset, counted: Array) -> Array:
    """Whether each sample has something to go by in a view that counts."""
    found = np.zeros(len(dataset), bool)
    for projection, view, counts in zip(projections, dataset.views, counted, strict=True):
        if counts and not found.all():
            found |= view.present & _has_content(view, projection.scaling.preparation)
    return found


def observed_shares(dataset: Dataset, counted: Array) -> Array:
    """Each sample's share of the values that count, as a mean over the views.

    In a graph or a tissue the neighbours stand in for what is missing, so all shares are 1.
    """
    if dataset.adjacency is not None or not counted.any():
        return np.ones(len(dataset), np.float32)
    shares = [
        view.present * _filled_share(view.values) for view in compress(dataset.views, counted)
    ]
    return np.array(shares, np.float32).mean(axis=0)


def _filled_share(values: Matrix) -> Array | float:
    if isinstance(values, sparse.csr_array):
        return 1.0
    return in_blocks(lambda rows: 1 - np.isnan(values[rows]).mean(axis=1), *values.shape)


def _has_content(view: View, preparation: str) -> Array | bool:
    """Counts need one that is not 0, and a table that is mostly of numbers needs a number."""
    values = view.values
    if preparation == "counts":
        if isinstance(values, sparse.csr_array):
            return values.sum(axis=1) != 0
        return in_blocks(lambda rows: np.nansum(values[rows], axis=1) != 0, *values.shape)
    if not view.categories or not isinstance(values, np.ndarray):
        return True
    levels = [level for pair in view.categories.items() for level in level_columns(*pair)]
    numbers = np.flatnonzero(~pd.Index(view.columns).isin(levels))
    if len(numbers) < len(view.categories):
        return True

    def n_gaps(rows: slice) -> Array:
        return np.isnan(values[rows][:, numbers]).sum(axis=1)

    return in_blocks(n_gaps, *values.shape) < len(numbers)


def lacking_evidence(
    described: Array,
    adjacency: sparse.csr_array | None,
    links: sparse.csr_array | None = None,
    is_placed: Array | bool = True,
) -> Array:
    """Each sample's reason, given which have values, and which the edges alone could place.

    What counts as a small component grows with the largest one: under 2 nodes beside 36, and
    under 10 beside 900 or more.
    """
    if adjacency is None or described.all():
        return np.where(described, ASSIGNED, NO_VALUES).astype(np.int8)
    components = connected_components(adjacency > 0, directed=False)[1]
    sizes = np.bincount(components)
    is_tie = described if links is None else described | (links.sum(axis=1) > 0)
    is_tied = np.bincount(components, is_tie) > 0
    stands_alone = sizes >= min(10, np.sqrt(sizes.max()) / 3)
    cases = [is_tied[components], sizes[components] == 1, stands_alone[components] & is_placed]
    return np.select(cases, [ASSIGNED, ISOLATED, ASSIGNED], UNTIED).astype(np.int8)
