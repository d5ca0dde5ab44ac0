"""Missing cells from the observed cells of the same row, by probabilistic PCA."""

import numpy as np

from nearkin.core.linalg import principal_axes
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array

RANK = 24
ROUNDS = 4


def fill_cells(rows: Array, examples: Array) -> Array:
    """`rows` with each NaN replaced by its expected value under a model of `examples`."""
    means, variances = column_moments(examples)
    scales = np.where(variances > 0, np.sqrt(variances), 1)
    examples = ((examples - means) / scales).astype(np.float32)
    observed = ~np.isnan(examples)
    filled = np.nan_to_num(examples)
    rank = int(np.clip(min(observed.sum(axis=1).mean() / 2, len(examples) / 8), 1, RANK))
    for _ in range(1 if observed.all() else ROUNDS):
        axes, spreads = principal_axes(filled, rank, np.random.default_rng(0))
        residuals = (filled - filled @ axes @ axes.T)[observed]
        freedom = max(1 - rank / max(observed.sum(axis=1).mean(), 1), 0.5)
        noise = max(float(np.square(residuals).sum()) / max(len(residuals), 1) / freedom, 1e-3)
        loadings = (axes * np.sqrt(np.maximum(spreads - noise, 0))).astype(np.float32)
        filled = np.where(observed, examples, _expected(examples, loadings, noise))
    guess = _expected(((rows - means) / scales).astype(np.float32), loadings, noise)
    return np.where(np.isnan(rows), means + scales * guess, rows)


def _expected(rows: Array, loadings: Array, noise: float) -> Array:
    n_columns, rank = loadings.shape
    outer_products = np.einsum("jr,js->jrs", loadings, loadings).reshape(n_columns, -1)

    def block(chosen: slice) -> Array:
        observed = (~np.isnan(rows[chosen])).astype(np.float32)
        precisions = (observed @ outer_products).reshape(-1, rank, rank) + noise * np.eye(rank)
        factors = np.linalg.solve(precisions, (np.nan_to_num(rows[chosen]) @ loadings)[..., None])
        return factors[..., 0].astype(np.float32) @ loadings.T

    return in_blocks(block, len(rows), n_columns + rank**2)
