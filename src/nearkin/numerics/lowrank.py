"""Missing cells from the observed cells of the same row, by probabilistic PCA."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.data.dataset import Array
from nearkin.numerics.linalg import column_moments, principal_axes
from nearkin.numerics.rows import in_blocks


@dataclass(frozen=True)
class ImputeSettings:
    """Stored with a model, so that it always imputes alike. The defaults are format 1's."""

    examples: int = 2000  # The most rows in a kernel regression.
    fewest_examples: int = 200
    example_cells: int | None = None  # Beyond this many cells, a wide view has fewer examples.
    tuning_rows: int = 700  # On so many rows a regression's sharpness and ridge are chosen.
    # Neighbours hold each other's features, which would fool a leave-one-out choice of the ridge.
    graph_ridge: float = 3.0
    rank: int = 24  # The most factors behind the cells of a row.
    rounds: int = 4  # Of refitting those factors, when the examples have gaps too.
    power_steps: int = 3
    leading: int = 16  # So many coordinates of each other view help to fill a cell.
    cells_by_edges: bool = False
    bounded_cells: bool = False  # Whether a cell far beyond the examples' range is ignored.
    whole_batches: bool = False  # Whether a new batch is centred on all its samples.
    level_weight: float = 0  # Of the other views' levels, beside their direction.
    tunes_in_units: bool = False  # Whether columns of great variance count more in the tuning.
    narrow: int = 0  # Up to this many columns, the nearest examples help to fill a cell.
    nearest: int = 6
    # A source's say is drawn towards a prior, which counts as so many rows. The factors were
    # fitted on the rows that judge them, which flatters them in a small study.
    nearest_prior: float = 0
    prior_rows: float = 1
    above_noise: bool = False  # Whether a factor must be stronger than any that chance makes.
    kept: tuple[int, int, int] = (1 << 23, 600, 4500)  # A view's cells, and fewest and most rows.


@dataclass(frozen=True)
class LowRank:
    means: Array
    scales: Array
    loadings: Array
    noise: float
    bounds: tuple[Array, Array] | None  # One wild cell would otherwise drag its whole row along.

    @classmethod
    def fit(cls, examples: Array, settings: ImputeSettings, spreads: Array | None = None) -> Self:
        """If the examples are means, `spreads` has each column's variance around them."""
        means, variances = column_moments(examples)
        spreads = np.zeros_like(variances) if spreads is None else spreads
        variances = variances + spreads
        scales = np.where(variances > 0, np.sqrt(variances), 1)
        examples = ((examples - means) / scales).astype(np.float32)
        observed = ~np.isnan(examples)
        filled = np.nan_to_num(examples)
        per_row = observed.sum(axis=1).mean()
        rank = int(np.clip(min(per_row / 2, len(examples) / 8), 1, settings.rank))
        freedom = max(1 - rank / max(per_row, 1), 0.5) * max(observed.sum(), 1)
        for rounds_left in reversed(range(1 if observed.all() else settings.rounds)):
            rng = np.random.default_rng(0)
            axes, strengths = principal_axes(filled, rank, rng, power_steps=settings.power_steps)
            residuals = (filled - filled @ axes @ axes.T)[observed]
            noise = max(float(np.square(residuals).sum() / freedom), 1e-3)
            floor = noise * (_noise_edge(examples) if settings.above_noise else 1)
            loadings = (axes * np.sqrt(np.maximum(strengths - floor, 0))).astype(np.float32)
            noise += float(np.mean(spreads / scales**2))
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


def completed(deviations: Array, scales: Array, rank: int = 8, rounds: int = 3) -> Array:
    """A centred table with its gaps filled, by alternating least squares."""
    if not (gaps := np.isnan(deviations)).any():
        return deviations
    scales = np.where(scales > 0, scales, 1).astype(np.float32)
    table = deviations / scales
    share = 1 - gaps.mean()
    rank = int(np.clip(share * min(table.shape) / 4, 1, rank))
    axes, strengths = principal_axes(np.nan_to_num(table), rank, np.random.default_rng(0))
    strengths = np.maximum(strengths - share * _noise_edge(table), 1e-6)
    loadings = (axes * np.sqrt(strengths) / share).astype(np.float32)
    noise = 1.0
    # Each column's loadings are drawn towards 0, the more so the weaker the factor.
    priors = np.r_[np.square(loadings).mean(axis=0), 1]
    offsets = np.zeros(table.shape[1], np.float32)
    for _ in range(rounds):
        factors = _factors(table - offsets, loadings, np.full(len(priors) - 1, noise))
        factors = np.c_[factors, np.ones(len(table), np.float32)]
        both = _factors(table.T, factors, noise / priors)
        loadings = both[:, :-1]
        offsets = both[:, -1]
        fitted = factors @ both.T
        noise = max(float(np.square((table - fitted)[~gaps]).mean()), 0.05)
    return np.where(gaps, fitted * scales, deviations)


def _noise_edge(table: Array) -> float:
    """The greatest variance that a component of independent columns of variance 1 has."""
    return (1 + np.sqrt(table.shape[1] / len(table))) ** 2


def _factors(rows: Array, loadings: Array, ridges: Array) -> Array:
    """Each row's ridge regression on the loadings of its observed cells."""
    rank = loadings.shape[1]
    products = (loadings[:, :, None] * loadings[:, None]).reshape(-1, rank**2)
    grams = (~np.isnan(rows) @ products).reshape(-1, rank, rank) + np.diag(ridges)
    factors = np.linalg.solve(grams, (np.nan_to_num(rows) @ loadings)[..., None])
    return factors[..., 0].astype(np.float32)


def _expected(rows: Array, loadings: Array, noise: float) -> Array:
    rank = loadings.shape[1]

    def block(chosen: slice) -> Array:
        observed = ~np.isnan(rows[chosen, :, None])
        precisions = loadings.T @ (observed * loadings) + noise * np.eye(rank)
        factors = np.linalg.solve(precisions, (np.nan_to_num(rows[chosen]) @ loadings)[..., None])
        return factors[..., 0].astype(np.float32) @ loadings.T

    return in_blocks(block, len(rows), loadings.size + rank**2)
