"""AnnData and MuData in HDF5 files, and Zarr stores. Only the parts that are used are read."""

import io
import warnings
from typing import Any

import h5py
import numpy as np
import pandas as pd

from nearkin.data.errors import InputError, import_extra
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_names
from nearkin.ingest.formats.lazy import is_matrix, lazy_matrix
from nearkin.ingest.formats.tenx import chosen_modalities, left_out_tags
from nearkin.ingest.inference.adjacency import matrix_graph
from nearkin.ingest.source import BYTES_PER_CELL, Source, hdf5_cells, memory
from nearkin.ingest.table import Table
from nearkin.ingest.tissue import KEYS, section_columns


def load_hdf5(source: Source) -> list[Table]:
    anndata = import_extra("anndata", f"Reading {source}")
    with h5py.File(source.path.resolve()) as file:
        if isinstance(file["obs"], h5py.Group):
            is_large = hdf5_cells(file) * BYTES_PER_CELL > memory()
            return _annotated(file, source, in_blocks=source.options.backed or is_large)
    # Before version 0.7 anndata had another layout, which only its reader of whole files knows.
    with h5py.File(io.BytesIO(), "w") as file, warnings.catch_warnings(action="ignore"):
        anndata.io.write_elem(file, "data", anndata.read_h5ad(source.path))
        return _annotated(file["data"], source, in_blocks=False)


def load_zarr(source: Source) -> list[Table]:
    """An AnnData, a MuData, a matrix or a group of matrices, always in blocks."""
    import_extra("dask", f"Reading {source}")
    import zarr

    root: Any = zarr.open(source.path.resolve(), mode="r")
    if hasattr(root, "arrays") and "obs" in root:
        import_extra("anndata", f"Reading {source}")
        return _annotated(root, source, in_blocks=True)
    arrays = dict(sorted(root.arrays())) if hasattr(root, "arrays") else {"": root}
    names = chosen_modalities([name for name, array in arrays.items() if array.ndim == 2], source)
    oriented = not source.options.transpose
    return [
        Table(source, lazy_matrix(arrays[name], source), name=name, part=name, oriented=oriented)
        for name in names
    ]


def _annotated(root: Any, source: Source, in_blocks: bool) -> list[Table]:
    options = source.options
    modalities = _modalities(root, source)
    if options.layer and options.obsm:
        raise InputError(f"{source}: --layer and --obsm each choose a matrix. Pass only one.")
    slot, key = ("obsm", options.obsm) if options.obsm else ("layers", options.layer)
    offered = {name for group in modalities.values() for name in _paths(group, slot)}
    joint = set(_paths(root, slot)) - set(root.get("mod", ()))
    if key and key not in offered | joint:
        raise InputError(
            f"{source} has no {key!r} in .{slot}, which holds "
            f"{listing(sorted(offered | joint), 20) or 'nothing'}. Name one of those, or leave "
            "the flag out to use .X."
        )
    # A MuData's own embedding stands for all its modalities, unless they are named and have it.
    is_joint = key in joint and not (options.variables and key in offered)
    fitted = [""] if is_joint or not modalities else list(modalities)
    tables = []
    for name, group in {"": root, **modalities}.items():
        obs = _read(group["obs"])
        ids = _ids(obs, source)
        part = name and f"modality {name!r}"
        if source.role == "graph" and not name:
            tables.append(_graph(group, ids, source))
        if source.role in ("features", "graph") and name in fitted:
            view = Table(source, None, ids, name=name, part=part)
            _read_view(view, group, slot, key, in_blocks)
            tables.append(view)
        tables.append(Table(source, obs, ids, role="sheet", part=part))
        tables += _coordinates(group, ids, source)
    return tables


def _modalities(root: Any, source: Source) -> dict[str, Any]:
    if "mod" not in root:
        return {}
    groups = root["mod"]
    order = [str(name) for name in groups.attrs.get("mod-order", ()) if name in groups]
    names = list(dict.fromkeys([*order, *sorted(groups)]))
    names_graph = source.role == "graph" and set(names).isdisjoint(source.options.variables)
    return {n: groups[n] for n in (names if names_graph else chosen_modalities(names, source))}


def _read(stored: Any) -> Any:
    from anndata.io import read_elem

    with warnings.catch_warnings(action="ignore"):  # About old layouts.
        return read_elem(stored)


def _ids(obs: pd.DataFrame, source: Source) -> pd.Index:
    """Slides repeat their barcodes, which are then told apart by the section."""
    ids = pd.Index(as_names(obs.index))
    for column in section_columns(obs.columns) if ids.has_duplicates else ():
        if (qualified := pd.Index(as_names(obs[column])) + ":" + ids).is_unique:
            source.note(f"its ids recur, so each starts with its {column!r}.")
            return qualified
    return ids


def _paths(group: Any, slot: str) -> dict[str, str]:
    """Where each matrix lies that --layer or --obsm can name."""
    paths = {name: f"{slot}/{name}" for name in group.get(slot, ())}
    if slot == "layers" and "raw/X" in group:
        paths.setdefault("raw", "raw/X")
    return paths


def _read_view(view: Table, group: Any, slot: str, key: str | None, in_blocks: bool) -> None:
    paths = _paths(group, slot)
    path = paths.get(key or "", "X")
    if path in group and in_blocks and is_matrix(group[path]):
        view.values = lazy_matrix(group[path], view.source)
    elif path in group:
        view.values = _read(group[path])
    if view.values is None:
        raise InputError(f"{view} has no .X. Choose a matrix with --layer or --obsm.")
    if path != "X":
        view.note("read .raw." if path == "raw/X" else f"read .{slot}[{key!r}].")
    elif key:
        view.note(f"read .X, since it has no {key!r} in .{slot}.")
    else:
        view.note("read .X." + f" To read one of {listing(paths)}, pass --layer." * bool(paths))
    if path.startswith("obsm"):
        view.columns = getattr(view.values, "columns", None)
        return
    features = _read(group["raw/var" if path == "raw/X" else "var"])
    view.columns = features.index
    types = features.get("feature_types", pd.Series())
    if view.name not in view.options.variables:
        tags = left_out_tags(list(types.unique()), view.source, are_all=not view.name)
        view.drop(types.isin(tags).to_numpy())


def _coordinates(group: Any, ids: pd.Index, source: Source) -> list[Table]:
    for key in (key for key in KEYS if key in group.get("obsm", ())):
        if (points := np.asarray(_read(group["obsm"][key]))).shape[1:] in ((2,), (3,)):
            frame = pd.DataFrame(points, columns=list("xyz")[: points.shape[1]])
            return [Table(source, frame, ids, role="coordinates", part=f".obsm[{key!r}]")]
    return []


def _graph(root: Any, ids: pd.Index, source: Source) -> Table:
    names = list(root.get("obsp", ()))
    chosen = [name for name in (*source.options.variables, "connectivities") if name in names]
    if not chosen and len(names) != 1:
        raise InputError(
            f"{source}: .obsp holds {listing(names) or 'no graph'}. Choose one with "
            "--variable, or pass this file with --features beside an edge list."
        )
    name = (chosen or names)[0]
    return matrix_graph(Table(source, _read(root["obsp"][name]), ids, part=f".obsp[{name!r}]"))
