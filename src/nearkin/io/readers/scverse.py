"""AnnData (.h5ad) and MuData (.h5mu) files."""

import warnings
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

from nearkin.data.errors import InputError, import_extra
from nearkin.data.graphs import as_graph as graph_of
from nearkin.data.joining import Graph
from nearkin.data.wording import listing
from nearkin.io.readers.cells import as_names
from nearkin.io.readers.contents import Block, Contents, Sheet
from nearkin.io.readers.files import BYTES_PER_CELL, check_fits, hdf5_cells, name_of
from nearkin.io.readers.options import ReadOptions


def read_h5ad(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    data = _load(path, "anndata", "read_h5ad")
    return _contents(data, {name_of(path): data}, path, options, as_graph)


def read_h5mu(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    data = _load(path, "mudata", "read_h5mu")
    is_for_graph = as_graph and not data.mod.keys() & options.variables  # It names the .obsp.
    names = data.mod if is_for_graph else chosen_modalities(list(data.mod), path, options)
    contents = _contents(data, {name: data.mod[name] for name in names}, path, options, as_graph)
    contents.sheets.append(Sheet(data.obs, _ids(data), str(path)))
    return contents


def chosen_modalities(names: list[str], path: Path, options: ReadOptions) -> list[str]:
    chosen = [name for name in names if name in options.variables]
    if options.variables and not chosen:
        raise InputError(
            f"{path} has no modality {listing(options.variables)}. Give --variable one of "
            f"{listing(names, 20)}."
        )
    return chosen or names


def _load(path: Path, package: str, function: str) -> Any:
    with h5py.File(path) as file:
        check_fits(hdf5_cells(file) * BYTES_PER_CELL / 2, path)
    with warnings.catch_warnings(action="ignore"):  # About old layouts and repeated names.
        return getattr(import_extra(package, f"Reading {path}"), function)(path)


def _ids(data: Any) -> pd.Index:
    return pd.Index(as_names(data.obs_names))


def _contents(
    data: Any, parts: dict[str, Any], path: Path, options: ReadOptions, as_graph: bool
) -> Contents:
    if options.layer and options.obsm:
        raise InputError(f"{path}: --layer and --obsm each choose a matrix. Pass only one.")
    slot, key = ("obsm", options.obsm) if options.obsm else ("layers", options.layer)
    offered = {name for part in parts.values() for name in getattr(part, slot) if name}
    if key and key not in offered:
        held = listing(sorted(offered), 20) or "nothing"
        raise InputError(
            f"{path} has no {key!r} in .{slot}, which holds {held}. Name one of those, or leave "
            "the flag out to use .X."
        )
    contents = Contents(graph=_graph(data, path, options) if as_graph else None)
    for name, part in parts.items():
        place = str(path) if part is data else f"{path}, modality {name!r}"
        values, columns = part.X, part.var_names
        if key in offered and key in getattr(part, slot):
            values = getattr(part, slot)[key]
            columns = getattr(values, "columns", None) if options.obsm else columns
        elif key:
            contents.notes.append(f"{place} has no {key!r} in .{slot}, so its .X is used.")
        if values is None:
            raise InputError(f"{place} has no .X. Choose a matrix with --layer or --obsm.")
        block = Block(name, place, values, _ids(part), columns, sheet=part.obs, oriented=True)
        contents.blocks.append(block)
    return contents


def _graph(data: Any, path: Path, options: ReadOptions) -> Graph:
    chosen = [name for name in (*options.variables, "connectivities") if name in data.obsp]
    if not chosen and len(data.obsp) != 1:
        raise InputError(
            f"{path}: .obsp holds {listing(data.obsp) or 'no graph'}. Choose one with --variable, "
            "or pass this file with --features beside an edge list."
        )
    name = (chosen or list(data.obsp))[0]
    place = f"{path}, .obsp[{name!r}]"
    return Graph(graph_of(data.obsp[name], place).adjacency, _ids(data), place)
