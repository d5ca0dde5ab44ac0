"""Filled views with their clusters as AnnData or MuData files, a block of rows at a time."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import sparse_dataset, write_elem
from scipy import sparse

from nearkin.analysis.profiles import column_names
from nearkin.data.dataset import Array, Dataset, View
from nearkin.ingest.restore import Blocks, gaps

_DENSE_ENCODING = {"encoding-type": "array", "encoding-version": "0.2.0"}  # AnnData's format.
_SPARSE_STORAGE = {"chunks": (1 << 14,), "indptr_dtype": np.int64}  # So that it can grow.


def write_annotated(
    path: Path, model: Any, dataset: Dataset, views: dict[str, tuple[View, Blocks]]
) -> None:
    """An .h5mu file of the views, which are by the name of their modality, or an .h5ad of one."""
    is_joined = path.suffix == ".h5mu"
    empty = {name: _empty(dataset, view) for name, (view, _) in views.items()}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "From 0.4")  # It pulls no columns, and there are none.
        warnings.filterwarnings("ignore", ".*var_names are")  # A gene in two views.
        container = import_module("mudata").MuData(empty) if is_joined else empty.popitem()[1]
        _annotate(container, model, dataset)
        container.write(path)
    with h5py.File(path, "r+") as file:
        for name, (view, blocks) in views.items():
            _fill(file["mod"][name] if is_joined else file, view, blocks)


def _empty(dataset: Dataset, view: View) -> AnnData:
    obs = pd.DataFrame(index=pd.Index(map(str, dataset.ids), dtype=object))
    return AnnData(obs=obs, var=pd.DataFrame(index=column_names(view)))


def _annotate(container: Any, model: Any, dataset: Dataset) -> None:
    """Add the results, under the names and in the types that scanpy's plots expect."""
    container.obs["nearkin"] = pd.Categorical.from_codes(model.labels_, model.cluster_names_)
    container.obs["nearkin_confidence"] = model.confidence_
    container.obsm["X_nearkin"] = model.embedding_
    if dataset.coordinates is not None:
        container.obsm["spatial"] = dataset.coordinates
    if dataset.section is not None:
        container.obs["section"] = pd.Categorical(dataset.section)


def _fill(group: h5py.Group, view: View, blocks: Blocks) -> None:
    """X stays sparse if the view is, and the layer "imputed" marks the filled cells."""
    group.pop("X", None)  # MuData writes a placeholder.
    for rows, block in blocks:
        if sparse.issparse(view.values):
            _append_sparse(group, "X", block)
        else:
            dense = group.require_dataset("X", view.values.shape, block.dtype)
            dense.attrs.update(_DENSE_ENCODING)
            dense[rows] = block
        _append_sparse(group.require_group("layers"), "imputed", gaps(view, rows))


def _append_sparse(group: h5py.Group, name: str, block: Array) -> None:
    rows = sparse.csr_matrix(block)
    if name in group:
        sparse_dataset(group[name]).append(rows)
    else:
        write_elem(group, name, rows, dataset_kwargs=_SPARSE_STORAGE)
