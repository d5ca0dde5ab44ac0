"""Where the samples of a tissue lie."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.containers import as_pandas, is_anndata, is_mudata, named_views
from nearkin.ingest.names import letters
from nearkin.ingest.samples import by_id, labels_by_id

KEYS = ("spatial", "X_spatial")
OVERLAID = "The groups in {!r} lie over each other, so they are taken for sections."
_SECTIONS = re.compile(
    "(library|(tissue)?section|slide|slice|sample|image|fov|roi|batch|donor|patient|subject|mouse"
    "|animal|replicate|origident|bregma)(id|name|key|number)?"
)


def with_positions(dataset: Dataset, X: Any, coordinates: Any, section: Any) -> Dataset:
    """Check and attach the positions. With AnnData or MuData as `X`, either may be a name in it."""
    holders = [h for h in (X, *named_views(X).values()) if is_anndata(h) or is_mudata(h)]
    coordinates = dataset.coordinates if coordinates is None else coordinates
    usual = next((key for key in KEYS if any(key in holder.obsm for holder in holders)), None)
    if isinstance(key := usual if coordinates is None else coordinates, str):
        coordinates = _named(holders, "obsm", key)
        _check_same_spots([h for h in holders if is_anndata(h) and key in h.obsm], key)
    if isinstance(section, str):
        section = _named(holders, "obs", section)
    section = dataset.section if section is None else section
    coordinates = _checked_coordinates(coordinates, dataset.ids)
    if section is None and holders:
        names = section_columns(dict.fromkeys(name for h in holders for name in h.obs))
        columns = {name: by_id(_named(holders, "obs", name), dataset.ids, name) for name in names}
        if name := overlaid_by(pd.DataFrame(columns), coordinates):
            section = columns[name]
            warnings.warn(OVERLAID.format(name), UserWarning, stacklevel=4)
    section = None if section is None else labels_by_id(section, dataset.ids, "section")
    return replace(dataset, coordinates=coordinates, section=section)


def section_columns(names: Iterable[Any]) -> list[Any]:
    """The names under which it is usual to keep each sample's section."""
    return [name for name in names if _SECTIONS.fullmatch(letters(name))]


def overlaid_by(
    sheet: pd.DataFrame | None, coordinates: Array | None, label: str | None = None
) -> str | None:
    """The column, named like sections, whose groups take up the same space."""
    if sheet is None or coordinates is None or not np.isfinite(coordinates).all():
        return None
    groups = {
        name: pd.factorize(sheet[name])[0] for name in section_columns(sheet) if name != label
    }
    groups = {n: g for n, g in groups.items() if g.min() == 0 < g.max() < len(g) / 10}
    if not groups:
        return None
    from scipy.spatial import KDTree

    rows = np.arange(0, len(coordinates), len(coordinates) // 5000 + 1)
    pairs = KDTree(coordinates).query(coordinates[rows], 2)[1].T
    # How often a sample's nearest neighbour is of another group. At borders alone, it seldom is.
    shares = {name: np.mean(own[pairs[0]] != own[pairs[1]]) for name, own in groups.items()}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > 0.2 else None


def warn_of_overlaid(dataset: Dataset) -> None:
    """Sections often share one frame of coordinates, and then their spots coincide."""
    places = pd.DataFrame(dataset.coordinates).assign(section=dataset.section)
    if (share := places.duplicated(keep=False).mean()) > 0.25:
        warnings.warn(
            f"{share:.0%} of the samples lie exactly where another does. If they come from several "
            "sections, name each one's with section= or --section.",
            UserWarning,
            stacklevel=3,
        )


def _named(holders: list[Any], slot: str, name: str) -> Any:
    """From the first holder that has it, and for the samples that this lacks, from the next."""
    parts = [
        pd.DataFrame(np.asarray(getattr(holder, slot)[name]), holder.obs_names)
        for holder in holders
        if name in getattr(holder, slot)
    ]
    if not parts:
        held = listing([key for holder in holders for key in getattr(holder, slot)], 20)
        raise InputError(
            f"X has no {name!r} in .{slot}, which holds {held or 'nothing'}."
            if holders
            else f"{name!r} can only name a part of an AnnData. Pass a value for each sample."
        )
    joined = parts[0]
    for part in parts[1:]:
        joined = pd.concat([joined, part[~part.index.isin(joined.index)]])
    return joined if slot == "obsm" else joined[0]


def _check_same_spots(views: list[Any], key: str) -> None:
    """Every Visium slide has the same barcodes, so two slides would be joined as two views."""
    for first, other in combinations(views, 2):
        if first.var_names.isin(other.var_names).mean() > 0.5:
            here, there = (_named([view], "obsm", key) for view in (first, other))
            common = here.index.intersection(there.index)
            if not np.array_equal(here.loc[common], there.loc[common]):
                raise InputError(
                    "Two views have the same features and ids, at other positions. If they are "
                    'sections, pass anndata.concat(slides, label="section", index_unique="-").'
                )


def _checked_coordinates(coordinates: Any, ids: pd.Index) -> Array:
    if coordinates is None:
        raise InputError(
            "The samples have no positions. Give coordinates= in Python or --coordinates FILE to "
            'the command, or an AnnData with .obsm["spatial"].'
        )
    if isinstance(given := as_pandas(coordinates), pd.DataFrame):
        names = given.select_dtypes(exclude="number")
        if names.shape[1] == 1 and ids.isin(names.iloc[:, 0]).any():
            given = given.set_index(names.columns[0])
    given = by_id(given, ids, "coordinates")
    try:
        values = pd.DataFrame(given).astype(float).to_numpy()
    except (TypeError, ValueError) as error:
        raise InputError(f"The coordinates must be a table of numbers only: {error}.") from error
    if len(values) != len(ids) or values.shape[1] not in (2, 3):
        raise InputError(
            f"The coordinates must have a row for each of the {len(ids):,} samples, and 2 or 3 "
            f"columns. They have shape {values.shape}."
        )
    if (unknown := ~np.isfinite(values).all(axis=1)).any():
        raise InputError(
            f"The coordinates are missing or infinite for {unknown.sum():,} of the {len(ids):,} "
            f"samples: {listing(ids[unknown])}. Give them positions, or leave them out."
        )
    if len(values) > 1 and not np.ptp(values, axis=0).any():
        raise InputError("The coordinates put all samples in one place. Check their columns.")
    return values
