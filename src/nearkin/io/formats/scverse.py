"""AnnData and MuData, in HDF5 files or Zarr stores. Only the parts that are used are read."""

import io
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import h5py
import numpy as np
import pandas as pd

from nearkin.data.cells import as_names
from nearkin.data.errors import InputError, import_extra
from nearkin.data.graphs import as_graph
from nearkin.data.tissue import KEYS, section_columns
from nearkin.data.wording import listing
from nearkin.io.formats.lazy import is_matrix, lazy_matrix
from nearkin.io.formats.tenx import TAGS, chosen_modalities, note_tags
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits, hdf5_cells
from nearkin.io.table import Table


@dataclass(eq=False)
class Stored:
    """An AnnData, a MuData or one of its modalities. With `in_blocks`, matrices are Dask's."""

    group: Any
    source: Source
    in_blocks: bool
    name: str = ""

    def names(self, slot: str) -> list[str]:
        return list(self.group[slot]) if slot in self.group else []

    def read(self, path: str) -> Any:
        with warnings.catch_warnings(action="ignore"):  # About old layouts.
            return import_extra("anndata", f"Reading {self.source}").io.read_elem(self.group[path])

    def matrix(self, path: str) -> Any:
        stored = self.group[path]
        if self.in_blocks and is_matrix(stored):
            return lazy_matrix(stored, self.source)
        if isinstance(stored, h5py.HLObject):
            n_cells = stored.size or 0 if isinstance(stored, h5py.Dataset) else hdf5_cells(stored)
            check_fits(n_cells * BYTES_PER_CELL / 2, self.source)
        return self.read(path)

    @cached_property
    def obs(self) -> pd.DataFrame:
        return self.read("obs")

    @cached_property
    def ids(self) -> pd.Index:
        """Slides repeat their barcodes, which are then told apart by the section."""
        ids = pd.Index(as_names(self.obs.index))
        for column in section_columns(self.obs.columns) if ids.has_duplicates else ():
            if (qualified := pd.Index(as_names(self.obs[column])) + ":" + ids).is_unique:
                self.source.note(f"its ids recur, so each starts with its {column!r}.")
                return qualified
        return ids


def load_annotated(source: Source, in_blocks: bool = False) -> list[Table]:
    with h5py.File(source.path.resolve()) as file:
        if isinstance(file["obs"], h5py.Group):
            return annotated_tables(Stored(file, source, in_blocks))
    # Before version 0.7 anndata had another layout, which only its reader of whole files knows.
    anndata = import_extra("anndata", f"Reading {source}")
    with h5py.File(io.BytesIO(), "w") as file, warnings.catch_warnings(action="ignore"):
        anndata.io.write_elem(file, "data", anndata.read_h5ad(source.path))
        return annotated_tables(Stored(file["data"], source, False))


def annotated_tables(whole: Stored) -> list[Table]:
    source, options = whole.source, whole.source.options
    if options.layer and options.obsm:
        raise InputError(f"{source}: --layer and --obsm each choose a matrix. Pass only one.")
    parts = _modalities(whole) or [whole]
    slot, key = ("obsm", options.obsm) if options.obsm else ("layers", options.layer)
    # A MuData's own embedding stands for all its modalities. Their own come first, if named.
    joint = [n for n in whole.names("obsm") if n not in whole.names("mod")] * (slot == "obsm")
    offered = {*joint, *(name for part in parts for name in _offered(part, slot))}
    if key and key not in offered:
        raise InputError(
            f"{source} has no {key!r} in .{slot}, which holds "
            f"{listing(sorted(offered), 20) or 'nothing'}. Name one of those, or leave the flag "
            "out to use .X."
        )
    is_own = options.variables and any(key in part.names(slot) for part in parts)
    fitted = [whole] if key in joint and not is_own else parts
    tables = [_graph(whole)] if source.role == "graph" else []
    for data in dict.fromkeys([whole, *parts]):
        part = data.name and f"modality {data.name!r}"
        if data in fitted and source.role in ("features", "graph"):
            tables += _view(
                Table(source, None, data.ids, name=data.name, part=part), data, slot, key
            )
        tables += [Table(source, data.obs, data.ids, role="sheet", part=part), *_coordinates(data)]
    return tables


def _modalities(whole: Stored) -> list[Stored]:
    if not (names := whole.names("mod")):
        return []
    source, group = whole.source, whole.group["mod"]
    order = [str(name) for name in group.attrs.get("mod-order", ()) if name in names]
    names = list(dict.fromkeys([*order, *sorted(names)]))
    names_graph = source.role == "graph" and not set(names) & set(source.options.variables)
    chosen = names if names_graph else chosen_modalities(names, source)
    return [Stored(group[name], source, whole.in_blocks, name) for name in chosen]


def _offered(data: Stored, slot: str) -> list[str]:
    return data.names(slot) + ["raw"] * (slot == "layers" and "raw/X" in data.group)


def _view(table: Table, data: Stored, slot: str, key: str | None) -> list[Table]:
    path, var, said = "X", "var", ".X"
    if key in data.names(slot):
        path, said = f"{slot}/{key}", f".{slot}[{key!r}]"
    elif key in _offered(data, slot):
        path, var, said = "raw/X", "raw/var", ".raw"
    elif key:
        said = f".X, since it has no {key!r} in .{slot}"
    table.values = data.matrix(path) if path in data.group else None
    if table.values is None:
        raise InputError(f"{table} has no .X. Choose a matrix with --layer or --obsm.")
    others = _offered(data, "layers")
    offer = f" To read one of {listing(others)}, pass --layer." if others and not key else ""
    table.note(f"read {said}.{offer}")
    if path.startswith("obsm"):
        table.columns = getattr(table.values, "columns", None)
        return [table]
    features = data.read(var)
    table.columns, types = features.index, features.get("feature_types", pd.Series())
    if (are_tags := types.isin(TAGS).to_numpy()).any() and data.name not in table.options.variables:
        if are_tags.all() and not data.name:
            return [table]
        note_tags(types[are_tags].unique(), table.source)
        table.drop(are_tags)
    return [table] if len(table.columns) else []


def _coordinates(data: Stored) -> list[Table]:
    for key in (key for key in KEYS if key in data.names("obsm")):
        if (points := np.asarray(data.read(f"obsm/{key}"))).shape[1:] in ((2,), (3,)):
            frame, part = (
                pd.DataFrame(points).rename(columns=dict(enumerate("xyz"))),
                f".obsm[{key!r}]",
            )
            return [Table(data.source, frame, data.ids, role="coordinates", part=part)]
    return []


def _graph(data: Stored) -> Table:
    source, names = data.source, data.names("obsp")
    chosen = [name for name in (*source.options.variables, "connectivities") if name in names]
    if not chosen and len(names) != 1:
        raise InputError(
            f"{source}: .obsp holds {listing(names) or 'no graph'}. Choose one with "
            "--variable, or pass this file with --features beside an edge list."
        )
    name = (chosen or names)[0]
    graph = Table(
        source, data.matrix(f"obsp/{name}"), data.ids, role="graph", part=f".obsp[{name!r}]"
    )
    edges = graph.values.compute() if data.in_blocks else graph.values
    graph.values = as_graph(edges, str(graph)).adjacency
    return graph
