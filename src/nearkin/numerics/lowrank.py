"""Missing cells from the observed cells of the same row, by probabilistic PCA."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import default_rng

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import in_blocks
from nearkin.numerics.statistics import column_moments

# Saved models depend on all these, since they learn to impute when they are asked to.
LEAST_FREEDOM = 0.5  # The factors are taken to use up at most this share of the observed cells.
ROWS_A_FACTOR = 8
LEAST_CELL_NOISE = 1e-3
# For `completed`.
ALS_RANK = 8
ALS_ROUNDS = 3
ALS_CELLS_A_FACTOR = 4
ALS_LEAST_NOISE = 0.05


@dataclass(frozen=True)
class LowRank:
    means: Array
    scales: Array
    loadings: Array  # Columns by factors.
    noise: float
    bounds: tuple[Array, Array] | None  # One wild cell would otherwise drag its whole row along.

    @classmethod
    def fit(
        cls,
        examples: Array,
        rank: int = 24,
        *,
        rounds: int = 4,
        power_steps: int = 3,
        above_noise: bool = False,
        bounded: bool = False,
        spreads: Array | float = 0,
    ) -> Self:
        """At most `rank` factors, refitted in so many `rounds` if the examples have gaps too.

        `above_noise` keeps only factors that are stronger than any that chance makes. A `bounded`
        model ignores a cell far beyond the examples' range. If the examples are means, `spreads`
        has each column's variance around them.
        """
        means, variances = column_moments(examples)
        variances = variances + spreads
        scales = np.where(variances > 0, np.sqrt(variances), 1)
        examples = ((examples - means) / scales).astype(np.float32)
        observed = ~np.isnan(examples)
        filled = np.nan_to_num(examples)
        per_row = observed.sum(axis=1).mean()
        rank = int(np.clip(min(per_row / 2, len(examples) / ROWS_A_FACTOR), 1, rank))
        freedom = max(1 - rank / max(per_row, 1), LEAST_FREEDOM) * max(observed.sum(), 1)
        for rounds_left in reversed(range(1 if observed.all() else rounds)):
            axes, strengths = principal_axes(filled, rank, default_rng(0), power_steps)
            residuals = (filled - filled @ axes @ axes.T)[observed]
            noise = max(float(np.square(residuals).sum() / freedom), LEAST_CELL_NOISE)
            floor = noise * (_noise_edge(examples) if above_noise else 1)
            loadings = (axes * np.sqrt(np.maximum(strengths - floor, 0))).astype(np.float32)
            noise += float(np.mean(spreads / scales**2))
            if rounds_left:
                filled = np.where(
                    observed, examples, _factors(examples, loadings, noise) @ loadings.T
                )
        bounds = np.fmin.reduce(examples, initial=0), np.fmax.reduce(examples, initial=0)
        return cls(means, scales, loadings, noise, bounds if bounded else None)

    def __call__(self, rows: Array) -> Array:
        """The expected value of each cell, given those of its row that are not NaN."""
        standard = ((rows - self.means) / self.scales).astype(np.float32)
        if self.bounds is not None:
            low, high = self.bounds
            standard[(standard < 2 * low) | (standard > 2 * high)] = np.nan
        factors = _factors(standard, self.loadings, self.noise)
        return self.means + self.scales * (factors @ self.loadings.T)


def completed(deviations: Array, scales: Array) -> Array:
    """A centred table with its gaps filled, by alternating least squares."""
    gaps = np.isnan(deviations)
    if not gaps.any():
        return deviations
    scales = np.where(scales > 0, scales, 1).astype(np.float32)
    table = deviations / scales
    share = 1 - gaps.mean()
    rank = int(np.clip(share * min(table.shape) / ALS_CELLS_A_FACTOR, 1, ALS_RANK))
    axes, strengths = principal_axes(np.nan_to_num(table), rank, default_rng(0))
    strengths = np.maximum(strengths - share * _noise_edge(table), ROUNDING)
    loadings = (axes * np.sqrt(strengths) / share).astype(np.float32)
    noise = 1.0
    # Each column's loadings are drawn towards 0, the more so the weaker the factor.
    priors = np.r_[np.square(loadings).mean(axis=0), 1]
    offsets: Array | int = 0
    for _ in range(ALS_ROUNDS):
        factors = _factors(table - offsets, loadings, noise)
        factors = np.c_[factors, np.ones(len(table), np.float32)]
        both = _factors(table.T, factors, noise / priors)
        loadings = both[:, :-1]
        offsets = both[:, -1]
        fitted = factors @ both.T
        noise = max(float(np.square((table - fitted)[~gaps]).mean()), ALS_LEAST_NOISE)
    return np.where(gaps, fitted * scales, deviations)


def _noise_edge(table: Array) -> float:
    """The greatest variance that a component of independent columns of variance 1 has."""
    return (1 + np.sqrt(table.shape[1] / len(table))) ** 2


def _factors(rows: Array, loadings: Array, ridges: Array | float) -> Array:
    """Each row's ridge regression on the loadings of its observed cells."""
    rank = loadings.shape[1]
    products = np.einsum("ij,ik->ijk", loadings, loadings).reshape(-1, rank**2)

    def block(at: slice) -> Array:
        grams = (~np.isnan(rows[at]) @ products).reshape(-1, rank, rank) + ridges * np.eye(rank)
        factors = np.linalg.solve(grams, (np.nan_to_num(rows[at]) @ loadings)[..., None])
        return factors[..., 0].astype(np.float32)

    return in_blocks(block, len(rows), len(loadings) + rank**2)
