"""What is said of the joined samples: which views they have, and their batches."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.wording import as_text, listing
from nearkin.ingest.containers import as_pandas
from nearkin.ingest.frames import is_numbering, lacks_ids
from nearkin.ingest.joining import check_unique


def by_id(values: Any, ids: pd.Index, place: str) -> Any:
    """A Series or a DataFrame with ids is joined on them; anything else goes by position."""
    values = as_pandas(values)
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if len(values) == len(ids) and (is_numbering(ids) or is_numbering(values.index)):
        return values
    has_others = ids.name is not None and not values.index.isin(ids).all()
    if len(values) == len(ids) and lacks_ids(values.index) and has_others:
        return values  # Row numbers left over from a filter, beside ids from a column.
    check_unique(values.index, place)
    return values.reindex(ids)


def with_presence(dataset: Dataset, present: Any, names: list[str]) -> Dataset:
    """`present` is samples by the views in `names`, some of which may have been given as None."""
    present = as_pandas(present)
    if isinstance(present, pd.DataFrame) and set(present.columns) == set(names):
        present = present[names]
    mask = np.asarray(by_id(present, dataset.ids, "present"))
    mask = mask[:, None] if mask.ndim == 1 else mask
    shape = (len(dataset), len(names))
    if mask.shape != shape or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"present must hold True or False for each sample and view, in shape {shape}; "
            f"it has shape {mask.shape} and dtype {mask.dtype}."
        )
    has = dict(zip(names, mask.T.astype(bool), strict=True))
    views = (replace(v, present=v.present & has[v.table or v.name]) for v in dataset.views)
    return replace(dataset, views=tuple(views))


def with_batch(dataset: Dataset, batch: Any) -> Dataset:
    """Give each view its batches: one label a sample, or a dict of such by view name."""
    names = [view.table or view.name for view in dataset.views]
    by_view = batch if isinstance(batch, Mapping) else dict.fromkeys(names, batch)
    by_view = {str(name): labels for name, labels in by_view.items() if labels is not None}
    if unknown := by_view.keys() - set(names):
        raise InputError(f"batch names {listing(unknown)}, but the views are {listing(names, 20)}.")
    views = list(dataset.views)
    for position, (name, view) in enumerate(zip(names, views, strict=True)):
        if name in by_view:
            labels = labels_by_id(by_view[name], dataset.ids, f"batch of {name!r}", view.present)
            views[position] = replace(view, batch=labels)
    return replace(dataset, views=tuple(views))


def labels_by_id(values: Any, ids: pd.Index, place: str, is_needed: Array | bool = True) -> Array:
    """A label for each sample, as text. It may be lacking, and is "", where it is not needed."""
    values = by_id(values, ids, place)
    if np.shape(values) != (len(ids),):
        raise InputError(
            f"{place} must hold one label for each of the {len(ids):,} samples; "
            f"it has shape {np.shape(values)}."
        )
    labels = as_text(values)
    if (lacking := (unknown := pd.isna(labels)) & is_needed).any():
        raise InputError(
            f"{place} has no label for the samples {listing(ids[lacking])}. Give each of them one."
        )
    labels[unknown] = ""
    return labels.astype(str)
