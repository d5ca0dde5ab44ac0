"""What only upgraded models use. No fit makes these, and their answers must never change."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.core.preprocessing.batches import Placement
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.data.dataset import Array, Matrix


@dataclass(frozen=True)
class Centering:
    """Format 1's atlas: a new batch's origin is its mean, with the overall mean as one more row."""

    overall: Array

    def place(self, scaled: Matrix, rng: np.random.Generator) -> tuple[Array, Placement]:
        counts = scaled.shape[0] if sparse.issparse(scaled) else (~np.isnan(scaled)).sum(axis=0)
        origin = (counts * column_moments(scaled)[0] + self.overall) / (counts + 1)
        return origin, Placement(np.zeros(0))
