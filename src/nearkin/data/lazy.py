"""Rows of a Dask array, which stand in for a view's values until they are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError


@dataclass(frozen=True)
class LazyRows:
    """Some rows of a Dask array, not yet read."""

    chunks: Sequence[Any]  # Delayed matrices, each of whole rows.
    bounds: Array  # Where each chunk starts, and where the last one ends.
    positions: Array  # -1 is a row that the array lacks.
    n_columns: int

    @classmethod
    def of(cls, array: Any, place: str) -> Self:
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()
        if array.ndim != 2 or not array.size:
            raise InputError(f"{place} has shape {array.shape}. It must be samples by features.")
        if array.numblocks[1] > 1:
            array = array.rechunk({0: "auto", 1: -1})
        bounds = np.cumsum([0, *array.chunks[0]])
        return cls(array.to_delayed().ravel(), bounds, np.arange(bounds[-1]), array.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.n_columns

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, positions=self.positions[rows])

    def pieces(self) -> list[Any]:
        """For each chunk that has some of the rows, a task that gives where they go, and them."""
        from dask import delayed

        owners = np.searchsorted(self.bounds, self.positions, side="right") - 1
        pieces = []
        for chunk in np.unique(owners[owners >= 0]):
            slots = np.flatnonzero(owners == chunk)
            rows = self.positions[slots] - self.bounds[chunk]
            pieces.append(delayed(_piece)(self.chunks[chunk], _compact(slots), _compact(rows)))
        return pieces


def _piece(chunk: Any, slots: slice | Array, rows: slice | Array) -> tuple[Array, Any]:
    chunk = chunk.tocsr() if hasattr(chunk, "tocsr") else chunk
    return np.r_[slots], chunk[rows]


def _compact(rows: Array) -> slice | Array:
    """Consecutive rows as a slice, which keeps the graph of tasks small."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if (np.diff(rows) == 1).all() else rows
