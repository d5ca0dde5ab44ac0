"""Maps of points: principal components, without centring a sparse matrix, and dense networks.

scikit-learn's `randomized_svd` takes no operator, and twice the time for 128 axes of 5,000 by 500.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.numerics.rows import dense, in_blocks, one_thread, sample_rows, unit_rows

FIT_ROWS = 20_000  # More rows hardly move the axes.
LEAST_VARIANCE = 1e-10  # Points of length 1 that vary less have one direction.


def principal_axes(
    centered: Any, width: int, rng: Generator, power_steps: int = 3, spare: int = 16
) -> tuple[Array, Array]:
    """The leading axes (columns by at most `width`) of a matrix or operator, and their variances.

    Exact when the matrix is narrow or flat, and otherwise by subspace iteration with `spare` more
    axes than are asked for.
    """
    n_rows, n_columns = centered.shape
    trial_width = min(width + spare, n_rows)
    is_dense = isinstance(centered, np.ndarray)
    # Within these shapes, the columns' or the rows' own products cost less than the iteration.
    is_tall = is_dense and n_columns <= min(n_rows / 4, 6 * trial_width)
    is_flat = is_dense and 50 * n_rows < n_columns and n_rows <= 8 * trial_width
    if is_tall or n_columns <= 2 * trial_width:
        return _exact_axes(dense(centered), width)
    if is_flat:
        squares, vectors = _eigh(centered @ centered.T)
        kept = np.flatnonzero(squares >= ROUNDING * squares[-1])[-width:]
        lengths = np.sqrt(np.maximum(squares[kept], TINY))
        basis = centered.T @ (vectors[:, kept] / lengths).astype(np.float32)
    else:
        basis = _orthonormal(centered.T @ rng.standard_normal((n_rows, trial_width), np.float32))
        for _ in range(power_steps):
            basis = _orthonormal(centered.T @ (centered @ basis))
    rotation, variances = _exact_axes(dense(centered @ basis), width)
    return basis @ rotation, variances


def _exact_axes(table: Array, width: int) -> tuple[Array, Array]:
    """At least one axis, and none beyond the table's rank."""
    variances, axes = _eigh(table.T @ table / len(table))
    rank = sum(variances > max(ROUNDING * variances[-1], TINY))
    leading = slice(None, -1 - max(1, min(width, rank)), -1)
    return axes[:, leading].astype(np.float32), np.maximum(variances[leading], TINY)


def _orthonormal(vectors: Array, jitter: float = 1e-13) -> Array:
    """Cholesky QR, several times quicker than Householder's. The jitter allows for a low rank."""
    vectors = vectors.astype(float)
    gram = vectors.T @ vectors
    gram[np.diag_indices_from(gram)] += jitter * np.trace(gram) or TINY
    with one_thread():
        inverse = np.linalg.inv(np.linalg.cholesky(gram))
    return (vectors @ inverse.T).astype(np.float32)


@one_thread()
def _eigh(products: Array) -> tuple[Array, Array]:
    return np.linalg.eigh(products.astype(float))


@dataclass(frozen=True)
class Reduction:
    """Maps points to the directions of their leading principal components."""

    mean: Array
    axes: Array
    keeps_origin: bool = False  # Whether a point of zeros, which has no direction, stays one.

    @classmethod
    def fit(cls, points: Array, width: int, rng: Generator, whitening: float = 0) -> Self:
        """Each component is divided by its variance to the power `whitening`."""
        sample = unit_rows(points[sample_rows(len(points), FIT_ROWS, rng)])
        mean = sample.mean(axis=0)
        axes, variances = principal_axes(sample - mean, width, rng)
        if variances[0] < LEAST_VARIANCE:  # Centred, they would show only rounding.
            return cls(0 * mean, mean[:, None])
        return cls(mean, axes * (variances**-whitening).astype(np.float32))

    def __call__(self, points: Array) -> Array:
        def reduce(rows: slice) -> Array:
            reduced = unit_rows((unit_rows(points[rows]) - self.mean) @ self.axes)
            is_known = points[rows].any(axis=1, keepdims=True)
            return reduced * is_known if self.keeps_origin else reduced

        return in_blocks(reduce, *points.shape)


def forward(layers: Sequence[Any], values: Any) -> Any:
    """A dense network, for NumPy or PyTorch. `layers` are weights and biases in turn.

    There is a ReLU between the layers, and none after the last.
    """
    for position in range(0, len(layers), 2):
        if position:
            values = values.clip(0) if isinstance(values, np.ndarray) else values.relu()
        values = values @ layers[position] + layers[position + 1]
    return values
