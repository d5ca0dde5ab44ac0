"""Principal components, without centring a sparse matrix.

scikit-learn's `randomized_svd` takes no operator, and twice the time for 128 axes of 5,000 by 500.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Matrix
from nearkin.numerics.rows import dense, in_blocks, one_thread, sample_rows, unit_rows

FIT_ROWS = 20_000
POWER_STEPS = 3


def principal_axes(
    centered: Any, width: int, rng: np.random.Generator, power_steps: int = POWER_STEPS
) -> tuple[Array, Array]:
    """The leading axes (columns by at most `width`) of a matrix or operator, and their variances.

    Exact when the matrix is narrow or flat, and by subspace iteration otherwise.
    """
    n_rows, n_columns = centered.shape
    trial_width = min(width + 16, n_rows)
    is_dense = isinstance(centered, np.ndarray)
    basis = None
    # The columns' own products cost a tall, dense table less than the iteration does.
    if n_columns <= 2 * trial_width or (is_dense and n_columns <= min(n_rows / 4, 6 * trial_width)):
        scores = centered if is_dense else dense(centered @ np.eye(n_columns, dtype=np.float32))
    elif is_dense and 50 * n_rows < n_columns and n_rows <= 8 * trial_width:
        # The rows' own products give the axes in two passes over a very wide table.
        squares, vectors = _eigh(centered @ centered.T)
        kept = np.flatnonzero(squares >= 1e-6 * squares[-1])[-width:]
        lengths = np.sqrt(np.maximum(squares[kept], 1e-30))
        basis = centered.T @ (vectors[:, kept] / lengths).astype(np.float32)
    else:
        basis = _orthonormal(centered.T @ rng.standard_normal((n_rows, trial_width), np.float32))
        for _ in range(power_steps):
            basis = _orthonormal(centered.T @ (centered @ basis))
    if basis is not None:
        scores = dense(centered @ basis)
    variances, rotation = _eigh(scores.T @ scores / n_rows)
    rank = int(np.count_nonzero(variances > max(1e-6 * variances[-1], 1e-12)))
    leading = slice(None, -1 - max(1, min(width, rank)), -1)
    axes = rotation[:, leading].astype(np.float32)
    return axes if basis is None else basis @ axes, np.maximum(variances[leading], 1e-12)


def _orthonormal(vectors: Array) -> Array:
    """Cholesky QR, several times quicker than Householder's. The jitter allows for a low rank."""
    vectors = vectors.astype(float)
    gram = vectors.T @ vectors
    gram[np.diag_indices_from(gram)] += 1e-13 * np.trace(gram) + 1e-30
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
    def fit(cls, points: Array, width: int, rng: np.random.Generator, whitening: float = 0) -> Self:
        """Each component is divided by its variance to the power `whitening`."""
        sample = unit_rows(points[sample_rows(len(points), FIT_ROWS, rng)])
        mean = sample.mean(axis=0)
        axes, variances = principal_axes(sample - mean, width, rng)
        if variances[0] < 1e-10:  # All have one direction. Centred, rounding would give others.
            return cls(0 * mean, mean[:, None])
        return cls(mean, axes * (variances**-whitening).astype(np.float32))

    def __call__(self, points: Array) -> Array:
        def reduce(rows: slice) -> Array:
            reduced = unit_rows((unit_rows(points[rows]) - self.mean) @ self.axes)
            is_known = points[rows].any(axis=1, keepdims=True)
            return reduced * is_known if self.keeps_origin else reduced

        return in_blocks(reduce, *points.shape)


def column_moments(values: Matrix) -> tuple[Array, Array]:
    """Means and variances over the observed cells. Rounding error is not variance."""
    if isinstance(values, sparse.csr_array):
        means = values.sum(axis=0, dtype=float) / values.shape[0]
        squares = np.bincount(values.indices, values.data.astype(float) ** 2, values.shape[1])
        variances = squares / values.shape[0] - means**2
    else:
        means, variances = in_blocks(
            lambda columns: _dense_moments(values[:, columns]), *values.shape[::-1]
        ).T
    return means, np.where(variances > 1e-13 * means**2, variances, 0)


def _dense_moments(values: Array) -> Array:
    gaps = np.isnan(values)
    deviations = values.astype(float)
    np.copyto(deviations, 0, where=gaps)
    counts = np.maximum(len(values) - gaps.sum(axis=0), 1)
    deviations -= (means := deviations.sum(axis=0) / counts)
    np.copyto(deviations, 0, where=gaps)
    return np.c_[means, np.einsum("ij,ij->j", deviations, deviations) / counts]
