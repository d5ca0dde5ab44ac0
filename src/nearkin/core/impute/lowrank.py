"""Missing cells from the observed cells of the same row, by probabilistic PCA."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.core.impute.reference import ImputeSettings
from nearkin.core.linalg import principal_axes
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array


@dataclass(frozen=True)
class LowRank:
    means: Array
    scales: Array
    loadings: Array
    noise: float
    bounds: tuple[Array, Array] | None  # One wild cell would otherwise drag its whole row along.

    @classmethod
    def fit(cls, examples: Array, settings: ImputeSettings) -> Self:
        means, variances = column_moments(examples)
        scales = np.where(variances > 0, np.sqrt(variances), 1)
        examples = ((examples - means) / scales).astype(np.float32)
        observed = ~np.isnan(examples)
        filled = np.nan_to_num(examples)
        per_row = observed.sum(axis=1).mean()
        rank = int(np.clip(min(per_row / 2, len(examples) / 8), 1, settings.rank))
        freedom = max(1 - rank / max(per_row, 1), 0.5) * max(observed.sum(), 1)
        for rounds_left in reversed(range(1 if observed.all() else settings.rounds)):
            rng = np.random.default_rng(0)
            axes, spreads = principal_axes(filled, rank, rng, power_steps=settings.power_steps)
            residuals = (filled - filled @ axes @ axes.T)[observed]
            noise = max(float(np.square(residuals).sum() / freedom), 1e-3)
            loadings = (axes * np.sqrt(np.maximum(spreads - noise, 0))).astype(np.float32)
            if rounds_left:
                filled = np.where(observed, examples, _expected(examples, loadings, noise))
        bounds = np.fmin.reduce(examples, initial=0), np.fmax.reduce(examples, initial=0)
        return cls(means, scales, loadings, noise, bounds if settings.bounded_cells else None)

    def __call__(self, rows: Array) -> Array:
        """The expected value of each cell, given those of its row that are not NaN."""
        standard = ((rows - self.means) / self.scales).astype(np.float32)
        if self.bounds is not None:
            low, high = self.bounds
            standard[(standard < 2 * low) | (standard > 2 * high)] = np.nan
        return self.means + self.scales * _expected(standard, self.loadings, self.noise)


def _expected(rows: Array, loadings: Array, noise: float) -> Array:
    rank = loadings.shape[1]

    def block(chosen: slice) -> Array:
        observed = ~np.isnan(rows[chosen, :, None])
        precisions = loadings.T @ (observed * loadings) + noise * np.eye(rank)
        factors = np.linalg.solve(precisions, (np.nan_to_num(rows[chosen]) @ loadings)[..., None])
        return factors[..., 0].astype(np.float32) @ loadings.T

    return in_blocks(block, len(rows), loadings.size + rank**2)
