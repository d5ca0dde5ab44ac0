"""Filled views with their clusters as AnnData or MuData files, a block of rows at a time."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, View
from nearkin.data.errors import import_extra
from nearkin.ingest.columns.filling import Blocks, gaps


def write_h5ad(
    path: Path, obs: pd.DataFrame, obsm: Mapping[str, Array], view: View, blocks: Blocks
) -> None:
    path.parent.mkdir(exist_ok=True)
    _empty(obs, view, obsm=dict(obsm)).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        _fill(file, view, blocks)


def write_h5mu(
    path: Path,
    obs: pd.DataFrame,
    obsm: Mapping[str, Array],
    views: Mapping[str, tuple[View, Blocks]],
) -> None:
    """`views` is by the name of the modality."""
    mudata = import_extra("mudata", "Writing .h5mu")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "From 0.4")  # It pulls no columns, and there are none.
        warnings.filterwarnings("ignore", ".*var_names are")  # A gene in two views.
        joined = mudata.MuData({name: _empty(obs[[]], view) for name, (view, _) in views.items()})
        joined.obs = obs
        joined.obsm.update(obsm)
        joined.write_h5mu(path)
    with h5py.File(path, "r+") as file:
        for name, (view, blocks) in views.items():
            _fill(file["mod"][name], view, blocks)


def _empty(obs: pd.DataFrame, view: View, **parts: Any) -> Any:
    names = view.columns or [str(number) for number in range(view.values.shape[1])]
    anndata = import_extra("anndata", "Writing .h5ad")
    return anndata.AnnData(obs=obs, var=pd.DataFrame(index=list(names)), **parts)


def _fill(group: h5py.Group, view: View, blocks: Blocks) -> None:
    """X stays sparse if the view is, and the layer "imputed" marks the filled cells."""
    layers = group.require_group("layers")
    is_sparse = sparse.issparse(view.values)
    group.pop("X", None)  # MuData writes a placeholder.
    for rows, block in blocks:
        if is_sparse:
            _append_sparse(group, "X", block)
        else:
            _append_dense(group, "X", block)
        _append_sparse(layers, "imputed", gaps(view, rows))


def _append_sparse(group: h5py.Group, name: str, block: Array) -> None:
    from anndata.io import sparse_dataset, write_elem

    rows = sparse.csr_matrix(block)
    if name in group:
        sparse_dataset(group[name]).append(rows)
    else:
        options = {"chunks": (1 << 14,), "indptr_dtype": np.int64}
        write_elem(group, name, rows, dataset_kwargs=options)


def _append_dense(group: h5py.Group, name: str, block: Array) -> None:
    from anndata.io import write_elem

    if name in group:
        group[name].resize(len(group[name]) + len(block), axis=0)
        group[name][-len(block) :] = block
    else:
        write_elem(group, name, block, dataset_kwargs={"maxshape": (None, block.shape[1])})
