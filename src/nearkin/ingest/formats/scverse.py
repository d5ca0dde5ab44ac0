"""AnnData and MuData in HDF5 files, and Zarr stores.

Only the parts that are used are read. A matrix may come in blocks, as a Dask array of whole rows.
"""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import LONG_LIST, InputError, import_extra, listing
from nearkin.ingest.columns.parsing import as_names
from nearkin.ingest.formats.tenx import chosen_modalities, left_out_tags
from nearkin.ingest.inference.adjacency import matrix_graph
from nearkin.ingest.source import Named, Source, hdf5_bytes, memory
from nearkin.ingest.table import Table
from nearkin.ingest.tissue import DIMENSIONS, KEYS, section_columns

CHUNK_CELLS = 1 << 23
_SPARSE = ("csr_matrix", "csc_matrix")  # By the axis along which each is stored.


def load_hdf5(source: Source) -> list[Table]:
    import h5py  # Slow to import.

    anndata = import_extra("anndata", f"Reading {source}")
    with h5py.File(source.path.resolve()) as file:
        if isinstance(file["obs"], h5py.Group):
            in_blocks = source.options.backed or hdf5_bytes(file) > memory()
            return _annotated(file, source, in_blocks)
    # Before version 0.7 anndata had another layout, which only its reader of whole files knows.
    with h5py.File(io.BytesIO(), "w") as file, warnings.catch_warnings(action="ignore"):
        anndata.io.write_elem(file, "data", anndata.read_h5ad(source.path))
        return _annotated(file["data"], source, in_blocks=False)


def load_zarr(source: Source) -> list[Table]:
    """An AnnData, a MuData, a matrix or a group of matrices, always in blocks."""
    import_extra("dask", f"Reading {source}")
    import zarr

    root = zarr.open(source.path.resolve(), mode="r")
    if isinstance(root, zarr.Group) and "obs" in root:
        import_extra("anndata", f"Reading {source}")
        return _annotated(root, source, in_blocks=True)
    arrays = dict(root.arrays()) if isinstance(root, zarr.Group) else {"": root}
    names = sorted(name for name in arrays if arrays[name].ndim == 2)
    oriented = not source.options.transpose
    return [
        Table(source, _in_blocks(arrays[name], source), name=name, part=name, oriented=oriented)
        for name in chosen_modalities(names, source)
    ]


def _annotated(root: Any, source: Source, in_blocks: bool) -> list[Table]:
    """The views, and for the whole and each modality its sample sheet and any coordinates."""
    modalities = _modalities(root, source)
    slot, key = _wanted_matrix(source)
    offered = {name for group in modalities.values() for name in _paths(group, slot)}
    joint = set(_paths(root, slot)).difference(root.get("mod", ()))
    if key and key not in offered | joint:
        raise InputError(
            f"{source} has no {key!r} in .{slot}, which holds "
            f"{listing(sorted(offered | joint), LONG_LIST) or 'nothing'}. Name one of those, or "
            "leave the flag out to use .X."
        )
    # A MuData's own embedding stands for all its modalities, unless they are named and have it.
    is_joint = key in joint and not (source.options.variables and key in offered)
    fitted = [""] if is_joint or not modalities else modalities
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


def _wanted_matrix(source: Source) -> tuple[str, str | None]:
    options = source.options
    if options.layer and options.obsm:
        raise InputError(f"{source}: --layer and --obsm each choose a matrix. Pass only one.")
    return ("obsm", options.obsm) if options.obsm else ("layers", options.layer)


def _modalities(root: Any, source: Source) -> Named:
    if "mod" not in root:
        return {}
    groups = root["mod"]
    order = dict.fromkeys([*groups.attrs.get("mod-order", ()), *sorted(groups)])
    names = [str(name) for name in order if name in groups]
    # For a graph, --variable may name only the matrix in .obsp.
    if source.role != "graph" or set(names).intersection(source.options.variables):
        names = chosen_modalities(names, source)
    return {name: groups[name] for name in names}


def _read(stored: Any) -> Any:
    from anndata.io import read_elem

    with warnings.catch_warnings(action="ignore"):  # About old layouts.
        return read_elem(stored)


def _ids(obs: pd.DataFrame, source: Source) -> pd.Index:
    """Slides repeat their barcodes, which are then told apart by the section."""
    ids = pd.Index(as_names(obs.index))
    if ids.is_unique:
        return ids
    for column in section_columns(obs.columns):
        qualified = pd.Index(as_names(obs[column])) + ":" + ids
        if qualified.is_unique:
            source.note(f"its ids recur, so each starts with its {column!r}.")
            return qualified
    return ids


def _paths(group: Any, slot: str) -> Named:
    """Where each matrix lies that --layer or --obsm can name."""
    paths = {name: f"{slot}/{name}" for name in group.get(slot, ())}
    if slot == "layers" and "raw/X" in group:
        paths.setdefault("raw", "raw/X")
    return paths


def _read_view(view: Table, group: Any, slot: str, key: str | None, in_blocks: bool) -> None:
    paths = _paths(group, slot)
    path = paths.get(key or "", "X")
    stored = group.get(path)
    if stored is not None:
        is_matrix = _is_sparse(stored) or getattr(stored, "ndim", 0) == 2
        view.values = _in_blocks(stored, view.source) if in_blocks and is_matrix else _read(stored)
    if view.values is None:
        raise InputError(f"{view} has no .X. Choose a matrix with --layer or --obsm.")
    others = f" To read one of {listing(paths)}, pass --layer." if paths and not key else ""
    view.note(f"read .{path}.{others}")
    if path.startswith("obsm"):
        view.columns = getattr(view.values, "columns", None)
        return
    features = _read(group["raw/var" if path == "raw/X" else "var"])
    view.columns = features.index
    types = features.get("feature_types")
    if types is not None and view.name not in view.options.variables:
        tags = left_out_tags(list(types.unique()), view.source, are_all=not view.name)
        view.drop(types.isin(tags).to_numpy())


def _coordinates(group: Any, ids: pd.Index, source: Source) -> list[Table]:
    for key in KEYS:
        points = np.asarray(_read(group["obsm"][key]) if key in group.get("obsm", ()) else ())
        if points.ndim == 2 and points.shape[1] in DIMENSIONS:
            frame = pd.DataFrame(dict(zip("xyz", points.T, strict=False)))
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


def _is_sparse(stored: Any) -> bool:
    return stored.attrs.get("encoding-type") in _SPARSE


def _in_blocks(stored: Any, source: Source) -> Any:
    """Each block of an HDF5 file opens it anew, so that another process can read it."""
    import_extra("dask", f"Reading {source} in blocks")
    import dask.array as da

    if _is_sparse(stored):
        from anndata.experimental import read_elem_lazy

        _check_whole(stored["data"], source)
        _check_whole(stored["indices"], source)
        return read_elem_lazy(stored, chunks=_sparse_chunks(stored))
    _check_whole(stored, source)
    n_bytes = CHUNK_CELLS * stored.dtype.itemsize
    chunks = da.core.normalize_chunks(
        ("auto", -1), stored.shape, n_bytes, stored.dtype, stored.chunks
    )
    import h5py  # Slow to import.

    if not isinstance(stored, h5py.Dataset):
        return da.from_zarr(stored, chunks=chunks)
    meta = np.empty((0, 0), stored.dtype)
    return da.map_blocks(_hdf5_rows, source.path.resolve(), stored.name, chunks=chunks, meta=meta)


def _hdf5_rows(path: Path, dataset: str, block_info: Any) -> Array:
    import h5py  # Slow to import.

    with h5py.File(path) as file:
        return file[dataset][slice(*block_info[None]["array-location"][0])]


def _sparse_chunks(stored: Any) -> tuple[int, ...]:
    chunks = list(map(int, stored.attrs["shape"]))
    axis = _SPARSE.index(stored.attrs["encoding-type"])  # Dask has to deal columns out to rows.
    chunks[axis] = max(1, chunks[axis] * CHUNK_CELLS // max(1, 2 * stored["data"].size))
    return tuple(chunks)


def _check_whole(array: Any, source: Source) -> None:
    """Zarr leaves out a chunk of zeros, and so reads a chunk that was lost as zeros too."""
    if source.suffix != ".zarr" or source.options.unlisted == "zero":
        return
    if array.fill_value != array.fill_value:  # What is lost is NaN, and so a gap.
        return
    steps = array.shards or array.chunks
    for place in np.ndindex(*np.ceil(np.divide(array.shape, steps)).astype(int)):
        chunk = source.path / array.path / array.metadata.encode_chunk_key(place)
        if not chunk.is_file():
            raise InputError(
                f"{source} lacks the chunk {chunk}. Copy the store again, or pass --unlisted zero "
                "if it was left out for holding only zeros."
            )
