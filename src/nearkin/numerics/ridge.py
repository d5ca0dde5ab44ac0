"""Kernel ridge regression between points of length 1.

scikit-learn's keeps the samples, which a saved model must not, and takes 1.6 times as long.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import linalg

from nearkin.data.dataset import Array
from nearkin.numerics.kmeans import GROUPING_WIDTH, small_groups
from nearkin.numerics.rows import in_blocks, unit_rows

JITTER = 1e-3  # As a share of the ridge. Anchors may coincide.


@dataclass(frozen=True)
class KernelRidge:
    """A weighted sum of Gaussian kernels about the anchors."""

    anchors: Array
    coefficients: Array  # Anchors by targets.
    sharpness: float

    @classmethod
    def fit(cls, points: Array, targets: Array, sharpness: float, ridge: float) -> Self:
        return cls(points, _solve(_kernel(points, points, sharpness), ridge, targets), sharpness)

    @classmethod
    def fit_on_means(
        cls, points: Array, targets: Array, pool: Array, sharpness: float = 1.5, ridge: float = 0.3
    ) -> Self:
        """The same regression, with means of a few rows of `pool` as its anchors.

        It holds no sample, so a model may keep it. The pool's rows need no targets.
        """
        members = small_groups(pool[:, :GROUPING_WIDTH])
        anchors = unit_rows(members @ pool)
        basis = _kernel(points, anchors, sharpness).astype(float)
        gram = basis.T @ basis + ridge * _kernel(anchors, anchors, sharpness)
        coefficients = _solve(gram, JITTER * ridge, basis.T @ targets)
        return cls(anchors, coefficients.astype(np.float32), sharpness)

    def __call__(self, points: Array) -> Array:
        return in_blocks(
            lambda rows: _kernel(points[rows], self.anchors, self.sharpness) @ self.coefficients,
            len(points),
            len(self.anchors),
        )


def tune(
    points: Array,
    targets: Array,
    rng: Generator,
    sharpnesses: Sequence[float] = (0.5, 1.5, 4.0),
    ridges: Sequence[float] = (0.03, 0.1, 0.3, 1.0, 3.0, 30.0),
    widest: int = 256,
) -> tuple[float, float]:
    """The sharpness and the ridge that have the least leave-one-out error."""
    if targets.shape[1] > widest:  # A random projection keeps squared errors.
        targets = targets @ rng.standard_normal((targets.shape[1], widest), np.float32)
    errors = {}
    for sharpness in sharpnesses:
        spectrum, vectors = linalg.eigh(_kernel(points, points, sharpness), driver="evd")
        rotated = vectors.T @ targets
        squares = np.square(vectors)
        for ridge in ridges:
            gains = 1 / (spectrum.clip(0) + ridge)[:, None]
            residuals = vectors @ (gains * rotated) / (squares @ gains)
            errors[sharpness, ridge] = np.square(residuals).sum()
    return min(errors, key=errors.__getitem__)


def _solve(gram: Array, ridge: float, targets: Array) -> Array:
    """It overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += ridge
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, targets, check_finite=False)


def _kernel(points: Array, anchors: Array, sharpness: float) -> Array:
    """The Gaussian kernel, written with the cosine."""
    similarities = (sharpness * points) @ anchors.T
    similarities -= sharpness
    return np.exp(similarities, out=similarities)
