"""Filled views with their clusters as AnnData or MuData files, a block of rows at a time."""

import warnings
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import sparse_dataset, write_elem
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, View
from nearkin.ingest.restore import Blocks, gaps
from nearkin.output.results import column_names

_SPARSE_STORAGE = {"chunks": (1 << 14,), "indptr_dtype": np.int64}  # So that it can grow.


def write_h5ad(path: Path, model: Any, dataset: Dataset, view: View, blocks: Blocks) -> None:
    _annotated(_empty(dataset, view), model, dataset).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        _fill(file, view, blocks)


def write_h5mu(
    path: Path, model: Any, dataset: Dataset, views: dict[str, tuple[View, Blocks]]
) -> None:
    """`views` is by the name of the modality."""
    from mudata import MuData

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "From 0.4")  # It pulls no columns, and there are none.
        warnings.filterwarnings("ignore", ".*var_names are")  # A gene in two views.
        joined = MuData({name: _empty(dataset, view) for name, (view, _) in views.items()})
        _annotated(joined, model, dataset).write_h5mu(path)
    with h5py.File(path, "r+") as file:
        for name, (view, blocks) in views.items():
            _fill(file["mod"][name], view, blocks)


def _empty(dataset: Dataset, view: View) -> AnnData:
    obs = pd.DataFrame(index=pd.Index(map(str, dataset.ids), dtype=object))
    return AnnData(obs=obs, var=pd.DataFrame(index=column_names(view)))


def _annotated(container: Any, model: Any, dataset: Dataset) -> Any:
    """With the results, under the names and in the types that scanpy's plots expect."""
    container.obs["nearkin"] = pd.Categorical.from_codes(model.labels_, model.cluster_names_)
    container.obs["nearkin_confidence"] = model.confidence_
    container.obsm["X_nearkin"] = model.embedding_
    if dataset.coordinates is not None:
        container.obsm["spatial"] = dataset.coordinates
    if dataset.section is not None:
        container.obs["section"] = pd.Categorical(dataset.section)
    return container


def _fill(group: h5py.Group, view: View, blocks: Blocks) -> None:
    """X stays sparse if the view is, and the layer "imputed" marks the filled cells."""
    append = _append_sparse if sparse.issparse(view.values) else _append_dense
    group.pop("X", None)  # MuData writes a placeholder.
    for rows, block in blocks:
        append(group, "X", block)
        _append_sparse(group.require_group("layers"), "imputed", gaps(view, rows))


def _append_sparse(group: h5py.Group, name: str, block: Array) -> None:
    rows = sparse.csr_matrix(block)
    if name in group:
        sparse_dataset(group[name]).append(rows)
    else:
        write_elem(group, name, rows, dataset_kwargs=_SPARSE_STORAGE)


def _append_dense(group: h5py.Group, name: str, block: Array) -> None:
    if name in group:
        group[name].resize(len(group[name]) + len(block), axis=0)
        group[name][-len(block) :] = block
    else:
        write_elem(group, name, block, dataset_kwargs={"maxshape": (None, block.shape[1])})
