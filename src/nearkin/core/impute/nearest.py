"""Missing cells from the examples that are most like the rest of their row."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array


@dataclass(frozen=True)
class NearestExamples:
    """Distances are over a row's observed cells, each divided by its column's scale."""

    examples: Array  # Centred, and without gaps.
    scales: Array
    count: int

    def __call__(self, rows: Array) -> Array:
        """Any columns beyond the examples' are not used."""
        rows, examples = rows[:, : len(self.scales)], self.examples / self.scales

        def block(chosen: slice) -> Array:
            cells = np.nan_to_num(rows[chosen]) / self.scales
            squares = ~np.isnan(rows[chosen]) @ np.square(examples).T
            squares += np.square(cells).sum(axis=1, keepdims=True)
            distances = squares - 2 * cells @ examples.T
            distances[distances <= 1e-5 * squares] = np.inf  # The row itself.
            nearest = np.argpartition(distances, self.count)[:, : self.count]
            return self.examples[nearest].mean(axis=1) * cells.any(axis=1, keepdims=True)

        return in_blocks(block, len(rows), len(examples))
