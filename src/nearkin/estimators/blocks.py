"""Data beyond memory: a model learns on a bounded sample, and is applied to each block."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import current_thread, main_thread
from typing import Any

import faiss
import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, View
from nearkin.ingest.align import align
from nearkin.ingest.blocks import is_lazy, load, map_blocks, row_bytes
from nearkin.numerics.rows import sample_rows

SAMPLE_BYTES = 200_000_000
FEWEST_ROWS = 2000
MOST_ROWS = 50_000
GROUP_ROWS = 300


def learning_sample(dataset: Dataset, labelled: pd.Index | None = None) -> Dataset:
    """What a model learns from, in memory: the data set itself, unless it is lazy."""
    if not is_lazy(dataset):
        return dataset
    return load(dataset.take(learning_rows(dataset, labelled)))


def learning_rows(dataset: Dataset, labelled: pd.Index | None = None) -> Array | slice:
    """Random rows that fit in memory, with some of each view and batch, and labelled ids."""
    rng = np.random.default_rng(0)
    limit = int(np.clip(SAMPLE_BYTES // row_bytes(dataset), FEWEST_ROWS, MOST_ROWS))
    chosen = np.zeros(len(dataset), bool)
    chosen[sample_rows(len(dataset), limit, rng)] = True
    if labelled is not None:
        chosen[sample_rows(dataset.ids.get_indexer(labelled), limit, rng)] = True
    for view in dataset.views:
        rows = np.flatnonzero(view.present)
        batches = np.zeros(len(rows)) if view.batch is None else view.batch[rows]
        groups = pd.Series(rows).groupby(batches).indices.values()
        fewest = max(1, min(GROUP_ROWS, limit // max(1, len(groups))))
        for members in (rows[group] for group in groups):
            lacking = max(0, fewest - int(chosen[members].sum()))
            chosen[sample_rows(members[~chosen[members]], lacking, rng)] = True
    return slice(None) if chosen.all() else np.flatnonzero(chosen)


def in_each_block(
    function: Callable[[Dataset], Array], schemas: Sequence[View], dataset: Dataset
) -> Any:
    """`function` of the aligned rows, as a Dask array. One row is tried now, to show a mismatch."""
    aligned = partial(_aligned, function, schemas)
    return map_blocks(aligned, dataset, like=aligned(load(dataset.take(slice(1)))))


def _aligned(
    function: Callable[[Dataset], Array], schemas: Sequence[View], block: Dataset
) -> Array:
    # OpenMP's limit is set for each thread, and Dask's threads already share out the cores.
    if current_thread() is not main_thread():
        faiss.omp_set_num_threads(1)
    return function(align(block, schemas))
