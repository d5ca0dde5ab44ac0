"""Kernel ridge regression between points of length 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from nearkin.core.rows import in_blocks, sample_rows
from nearkin.data.dataset import Array

TUNING_ROWS = 700


@dataclass(frozen=True)
class KernelRidge:
    anchors: Array
    coefficients: Array
    sharpness: float

    @classmethod
    def fit(cls, points: Array, targets: Array, sharpness: float = 1.5, ridge: float = 0.3) -> Self:
        gram = _kernel(points, points, sharpness)
        gram[np.diag_indices_from(gram)] += ridge
        factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
        return cls(points, linalg.cho_solve(factor, targets, check_finite=False), sharpness)

    @classmethod
    def tuned(cls, points: Array, targets: Array) -> Self:
        """With the sharpness and the ridge that have the least leave-one-out error."""
        rng = np.random.default_rng(0)
        rows = sample_rows(len(points), TUNING_ROWS, rng)
        errors, sample, sketch = {}, points[rows], targets[rows]
        if (width := targets.shape[1]) > 256:  # A random projection keeps squared errors.
            sketch = sketch @ rng.standard_normal((width, 256), np.float32)
        for sharpness in (0.5, 1.5, 4.0):
            spectrum, vectors = np.linalg.eigh(_kernel(sample, sample, sharpness))
            rotated = vectors.T @ sketch
            for ridge in (0.03, 0.1, 0.3, 1.0, 3.0, 30.0):
                inverse = vectors / (spectrum.clip(0) + ridge)
                residuals = inverse @ rotated / (inverse * vectors).sum(axis=1, keepdims=True)
                errors[sharpness, ridge] = np.square(residuals).sum()
        return cls.fit(points, targets, *min(errors, key=errors.__getitem__))

    def __call__(self, points: Array) -> Array:
        return in_blocks(
            lambda rows: _kernel(points[rows], self.anchors, self.sharpness) @ self.coefficients,
            len(points),
            len(self.anchors),
        )


def _kernel(points: Array, anchors: Array, sharpness: float) -> Array:
    """The Gaussian kernel, written with the cosine."""
    similarities = (sharpness * points) @ anchors.T
    similarities -= sharpness
    return np.exp(similarities, out=similarities)
