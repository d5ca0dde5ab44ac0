"""An order of the rows that does not depend on the order in which they were given."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.numerics.rows import dense, in_blocks, row_cells
from nearkin.numerics.statistics import inner_range
from nearkin.preprocessing.scaling import large_offsets, with_cells

# In cells. Up to this size a constant column is looked for, so that it changes no row's place.
SMALL_TABLE = 1 << 22
QUARTER = 0.25
BLURRED = 1e-4  # A column's spread over its size, below which float32 makes many of its values tie.
RARE_ROWS = 4  # Up to one row in so many is added for rare batches and combinations of views.


def by_content(dataset: Dataset, limit: int, rng: Generator) -> Array:
    """About `limit` rows at most, in the order of their hashes.

    Rare batches and combinations of views are kept. Only identical rows tie.
    """
    order = np.lexsort([_hashes(view) for view in reversed(dataset.views)])
    if len(order) <= limit:
        return order
    batches = [view.batch for view in dataset.views if view.batch is not None]
    kinds = pd.DataFrame(dict(enumerate([*dataset.presence().T, *batches])))
    drawn = rng.permutation(len(order))
    groups = kinds.iloc[order[drawn]].groupby(list(kinds.columns), sort=False)
    is_kept = groups.cumcount().to_numpy() < limit // (RARE_ROWS * groups.ngroups)
    is_kept[:limit] = True
    is_kept[dataset.presence()[order[drawn]].argmax(axis=0)] = True
    return order[np.sort(drawn[is_kept])]


def first_copies(dataset: Dataset) -> Array:
    """The rows that repeat no earlier one."""
    hashes = np.transpose([_hashes(view) for view in dataset.views])
    return np.sort(np.unique(hashes, axis=0, return_index=True)[1])


def by_id(ids: pd.Index) -> Array | None:
    """None if the ids are in order already."""
    keys = ids if ids.dtype.kind in "iuf" else ids.map(str)
    return None if keys.is_monotonic_increasing else keys.argsort()


def _hashes(view: View) -> Array:
    """Whole numbers wrap around exactly, so a sparse row hashes as its dense twin does."""
    factors: Any = default_rng(0).integers(2**63, size=view.values.shape[1], dtype=np.uint64)
    origins = _origins(view)
    if np.prod(view.values.shape) <= SMALL_TABLE:
        bits = _bits(dense(view.values[view.present]), origins)
        varies = np.any(bits != bits[:1], axis=0)
        factors = factors[varies.cumsum() - 1] * varies

    def block(rows: slice) -> Array:
        cells = view.values[rows]
        if isinstance(cells, csr_array):
            return with_cells(cells, _bits(cells.data)) @ factors
        return np.einsum("ij,j", _bits(cells, origins), factors)

    hashes = in_blocks(block, len(view.present), row_cells(view.values))
    if view.batch is not None:
        hashes += pd.util.hash_array(np.asarray(view.batch, object))
    return (hashes + 1) * view.present  # A row of constants is not an absent one.


def _origins(view: View) -> Any:
    """The lower quartile of each column whose values float32 could not tell apart, or else 0."""
    if isinstance(view.values, csr_array) or (offsets := large_offsets(view.values)) is None:
        return 0
    # The offsets depend on the order of the rows, so they only say where to look.
    far = np.flatnonzero(offsets)
    low, high = inner_range(view.values[np.ix_(view.present, far)], QUARTER)
    offsets[far] = np.where(high - low < BLURRED * abs(low), low, 0)
    return offsets


def _bits(cells: Array, origins: Any = 0) -> Array:
    """Each cell as a whole number, which is the same for cells that are equal in float32."""
    cells = cells - origins if np.any(origins) else cells
    with np.errstate(over="ignore"):
        rounded = np.add(cells, 0, dtype=np.float32)  # Adding 0 turns -0 into 0.
    bits = rounded.view(np.uint32)
    bits[np.isnan(rounded)] = 1
    return bits
