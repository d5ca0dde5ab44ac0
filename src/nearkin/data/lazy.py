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
    positions: range | Array  # -1 is a row that the array lacks.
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
        return cls(array.to_delayed().ravel(), bounds, range(array.shape[0]), array.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.n_columns

    def __getitem__(self, rows: slice | Array) -> Self:
        known: Any = self.positions if isinstance(rows, slice) else row_array(self.positions)
        return replace(self, positions=known[rows])

    def spread(self, rows: Array, n_samples: int) -> Self:
        positions = np.full(n_samples, -1)
        positions[rows] = row_array(self.positions)
        return replace(self, positions=positions)

    def pieces(self) -> list[Any]:
        """For each chunk that has some of the rows, a task that gives where they go, and them."""
        from dask import delayed

        positions = row_array(self.positions)
        owners = np.searchsorted(self.bounds, positions, side="right") - 1
        pieces = []
        for chunk in np.unique(owners[owners >= 0]):
            slots = np.flatnonzero(owners == chunk)
            rows = positions[slots] - self.bounds[chunk]
            pieces.append(delayed(_piece)(self.chunks[chunk], _compact(slots), _compact(rows)))
        return pieces


def _piece(chunk: Any, slots: range | Array, rows: range | Array) -> tuple[Any, Any]:
    chunk = chunk.tocsr() if hasattr(chunk, "tocsr") else chunk
    is_whole = isinstance(rows, range) and len(rows) == chunk.shape[0]
    return slots, chunk if is_whole else chunk[row_array(rows)]


def row_array(rows: range | Array) -> Array:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


def _compact(rows: Array) -> range | Array:
    """Consecutive rows as a range, which keeps the graph of tasks small."""
    return range(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows
