"""Simulate missing views, in the two ways that the literature does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, issparse

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import ROUNDING
from nearkin.ingest.convert import as_dataset


def simulate_missing(
    views: Any,
    *,
    paired: float | None = None,
    removed: float | None = None,
    random_state: int | None = None,
) -> tuple[Any, Array]:
    """Hide whole rows of some views. Give exactly one of the two shares.

    Parameters
    ----------
    views : list or dict of arrays, sparse matrices or DataFrames
        Two or more views. Gaps that they already have stay.
    paired : float, optional
        The share of the complete samples that stay complete. The others keep one view, in equal
        numbers for each view.
    removed : float, optional
        The share of its samples that each view loses. Every sample keeps a view, so with V
        complete views it is at most 1 - 1/V.
    random_state : int, optional
        The seed.

    Returns
    -------
    views : list or dict
        Copies, whose hidden rows are NaN, or empty in a sparse view. DataFrames come back on
        their joined index.
    present : ndarray of bool of shape (n_samples, n_views)
        The mask that ``fit`` takes, and needs for sparse views.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.evaluation import simulate_missing
    >>> views, present = simulate_missing([np.ones((10, 3)), np.ones((10, 2))], paired=0.4)
    >>> present.sum(axis=0)
    array([7, 7])
    """
    if not isinstance(views, list | tuple | Mapping):
        raise InputError("Pass the views as a list or a dict of two or more tables.")
    dataset = as_dataset(views)
    present = draw_presence(dataset.presence(), random_state, paired, removed)
    tables = views.values() if isinstance(views, Mapping) else views
    hidden = [
        blank(table.reindex(dataset.ids) if isinstance(table, pd.DataFrame) else table, kept)
        for table, kept in zip(tables, present.T, strict=True)
    ]
    return dict(zip(views, hidden, strict=True)) if isinstance(views, Mapping) else hidden, present


def hide_views(dataset: Dataset, *, random_state: int | None = None, **share: Any) -> Dataset:
    """`simulate_missing` for a data set. Hidden values are erased, so that no method sees them.

    The nodes of a graph keep their edges, so `removed` may take all the views of a node.
    """
    keep_one = dataset.adjacency is None
    present = draw_presence(dataset.presence(), random_state, keep_one=keep_one, **share)
    views = tuple(
        replace(view, values=blank(view.values, kept), present=kept.copy())
        for view, kept in zip(dataset.views, present.T, strict=True)
    )
    return replace(dataset, views=views)


def draw_presence(
    present: Array,
    random_state: int | np.random.Generator | None,
    paired: float | None = None,
    removed: float | None = None,
    keep_one: bool = True,
) -> Array:
    """What is left of a mask of samples by views. With `keep_one`, every sample keeps a view."""
    if (paired is None) == (removed is None):
        raise InputError("Give exactly one of paired= and removed=.")
    name, share = ("paired", paired) if removed is None else ("removed", removed)
    if share is None or not 0 <= share <= 1:
        raise InputError(f"{name} is a share from 0 to 1, not {share}. For 50% give 0.5.")
    if present.shape[1] < 2 and (keep_one or removed is None):
        raise InputError(f"{name} hides samples from some of their views, so it needs two or more.")
    rng = np.random.default_rng(random_state)
    if removed is None:
        return _keep_paired(present, share, rng)
    reserved = _reserve_views(present, rng) if keep_one else np.full(len(present), -1)
    return _remove_from_each(present, share, reserved, rng)


def _keep_paired(present: Array, share: float, rng: np.random.Generator) -> Array:
    complete = rng.permutation(np.flatnonzero(present.all(axis=1)))
    single = complete[round(share * len(complete)) :]
    kept = present.copy()
    kept[single] = False
    kept[single, np.arange(len(single)) % present.shape[1]] = True
    return kept


def _reserve_views(present: Array, rng: np.random.Generator) -> Array:
    """The view that each sample is sure to keep, dealt evenly so that no draw is repeated."""
    turn = rng.permutation(len(present)) % np.maximum(present.sum(axis=1), 1)
    return np.argmax(present.cumsum(axis=1) > turn[:, None], axis=1)


def _remove_from_each(
    present: Array, share: float, reserved: Array, rng: np.random.Generator
) -> Array:
    kept = present.copy()
    for view, has_view in enumerate(present.T):
        spare = np.flatnonzero(has_view & (reserved != view))
        n_removed = int(share * has_view.sum() + ROUNDING)
        if n_removed > len(spare):
            raise InputError(
                f"removed={share:g} is too much, for every sample must keep a view: view number "
                f"{view + 1} can spare {len(spare):,} of its {has_view.sum():,} samples. "
                "Give a smaller share."
            )
        kept[rng.choice(spare, n_removed, replace=False), view] = False
    return kept


def blank(table: Any, kept: Array) -> Any:
    """A copy whose other rows are NaN, or empty if it is sparse."""
    if isinstance(table, pd.DataFrame):
        return table[kept].reindex(table.index)
    if issparse(table):
        return csr_array(diags_array(kept, dtype=table.dtype) @ table).sorted_indices()
    return np.where(kept[:, None], table, np.nan)
