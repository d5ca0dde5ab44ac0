"""AnnData (.h5ad) and MuData (.h5mu) files."""

import warnings
from typing import Any

import h5py
import numpy as np
import pandas as pd

from nearkin.data.cells import as_names
from nearkin.data.errors import InputError, import_extra
from nearkin.data.graphs import as_graph
from nearkin.data.wording import listing
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits, hdf5_cells
from nearkin.io.table import Table


def load_h5ad(source: Source) -> list[Table]:
    return annotated_tables(_load(source, "anndata", "read_h5ad"), source)


def load_h5mu(source: Source) -> list[Table]:
    return annotated_tables(_load(source, "mudata", "read_h5mu"), source)


def annotated_tables(data: Any, source: Source) -> list[Table]:
    """Of an AnnData or a MuData, whose matrices may be Dask arrays."""
    if not hasattr(data, "mod"):
        return _tables(data, {"": data}, source)
    names_graph = source.role == "graph" and not data.mod.keys() & source.options.variables
    names = data.mod if names_graph else chosen_modalities(list(data.mod), source)
    shared = Table(source, data.obs, _ids(data), role="sheet")
    modalities = {name: data.mod[name] for name in names}
    return [shared, *_coordinates(data, source), *_tables(data, modalities, source)]


def chosen_modalities(names: list[str], source: Source) -> list[str]:
    wanted = source.options.variables
    chosen = [name for name in names if name in wanted]
    if wanted and not chosen:
        raise InputError(
            f"{source} has no modality {listing(wanted)}. Give --variable one of "
            f"{listing(names, 20)}."
        )
    return chosen or names


def _load(source: Source, package: str, function: str) -> Any:
    with h5py.File(source.path) as file:
        check_fits(hdf5_cells(file) * BYTES_PER_CELL / 2, source)
    with warnings.catch_warnings(action="ignore"):  # About old layouts and repeated names.
        return getattr(import_extra(package, f"Reading {source}"), function)(source.path)


def _ids(data: Any) -> pd.Index:
    return pd.Index(as_names(data.obs_names))


def _tables(whole: Any, modalities: dict[str, Any], source: Source) -> list[Table]:
    options = source.options
    if options.layer and options.obsm:
        raise InputError(f"{source}: --layer and --obsm each choose a matrix. Pass only one.")
    slot, key = ("obsm", options.obsm) if options.obsm else ("layers", options.layer)
    offered = {name for data in modalities.values() for name in getattr(data, slot) if name}
    has_raw = any(data.raw is not None for data in modalities.values())
    offered |= {"raw"} if has_raw and slot == "layers" else set()
    if key and key not in offered:
        raise InputError(
            f"{source} has no {key!r} in .{slot}, which holds "
            f"{listing(sorted(offered), 20) or 'nothing'}. Name one of those, or leave the flag "
            "out to use .X."
        )
    tables = [_graph(whole, source)] if source.role == "graph" else []
    for name, data in modalities.items():
        part = name and f"modality {name!r}"
        table = Table(source, None, _ids(data), name=name, part=part)
        _choose_matrix(table, data, slot, key)
        tables += [table, Table(source, data.obs, table.ids, role="sheet", part=part)]
        tables += _coordinates(data, source)
    return tables


def _choose_matrix(table: Table, data: Any, slot: str, key: str | None) -> None:
    table.values, table.columns, read = data.X, data.var_names, ".X"
    if key and key in getattr(data, slot):
        table.values, read = getattr(data, slot)[key], f".{slot}[{key!r}]"
        table.columns = getattr(table.values, "columns", None) if slot == "obsm" else table.columns
    elif (slot, key) == ("layers", "raw") and data.raw is not None:
        table.values, table.columns, read = data.raw.X, data.raw.var_names, ".raw"
    elif key:
        read = f".X, since it has no {key!r} in .{slot}"
    if table.values is None:
        raise InputError(f"{table} has no .X. Choose a matrix with --layer or --obsm.")
    others = [*filter(None, data.layers), *["raw"] * (data.raw is not None)]
    offer = f" To read one of {listing(others)}, pass --layer." if others and not key else ""
    if table.source.role != "sheet":
        table.note(f"read {read}.{offer}")


def _coordinates(data: Any, source: Source) -> list[Table]:
    for key in ("spatial", "X_spatial"):
        if key in data.obsm and data.obsm[key].shape[1:] in ((2,), (3,)):
            points = pd.DataFrame(np.asarray(data.obsm[key])).rename(columns=dict(enumerate("xyz")))
            return [Table(source, points, _ids(data), role="coordinates", part=f".obsm[{key!r}]")]
    return []


def _graph(data: Any, source: Source) -> Table:
    chosen = [name for name in (*source.options.variables, "connectivities") if name in data.obsp]
    if not chosen and len(data.obsp) != 1:
        raise InputError(
            f"{source}: .obsp holds {listing(data.obsp) or 'no graph'}. Choose one with "
            "--variable, or pass this file with --features beside an edge list."
        )
    name = (chosen or list(data.obsp))[0]
    graph = Table(source, data.obsp[name], _ids(data), role="graph", part=f".obsp[{name!r}]")
    graph.values = as_graph(graph.values, str(graph)).adjacency
    return graph
