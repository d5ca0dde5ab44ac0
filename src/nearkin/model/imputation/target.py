"""The view that is to be filled, and the guess that knows nothing of a sample but its batch."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.model.imputation.reference import Reference
from nearkin.numerics.rows import dense, in_blocks


class Target:
    """View `index`, or some of its columns: `view` in the data set, `known` in the reference."""

    def __init__(
        self, reference: Reference, dataset: Dataset, index: int, columns: Array | None = None
    ) -> None:
        self.index = index
        self.range = reference.range_of(index)
        self.view = dataset.views[index]
        self.known = reference.views[index]
        facts = None if reference.columns is None else reference.columns[index]
        chosen = slice(None) if columns is None else columns
        self.is_whole = False if facts is None else facts.is_whole[chosen]
        self.spreads = None if facts is None else facts.spreads[chosen]
        if columns is not None:
            self.range = self.range[:, columns]
            self.view, self.known = (
                replace(view, values=view.values[:, columns], columns=None, categories={})
                for view in (self.view, self.known)
            )
        self.width = self.view.values.shape[1]
        values = self.known.values
        batch = self.known.batch
        present = self.known.present
        means = column_means(values[present]) if facts is None else facts.means[chosen]
        self.overall = np.nan_to_num(means)
        self._batches = pd.Index([] if batch is None else np.unique(batch[present]))
        own = (column_means(values[present & (batch == name)]) for name in self._batches)
        self._means = np.array(
            [*(np.where(np.isnan(m), self.overall, m) for m in own), self.overall]
        )

    def means(self, view: View, rows: Array) -> Array:
        """The column means of each row's batch, or one row of means that holds for all."""
        if view.batch is None or self._batches.empty:
            return self._means[-1:]
        return self._means[self._batches.get_indexer(view.batch[rows])]

    def residuals(self, view: View, rows: Array) -> Array:
        """These rows less their means, with NaN for an empty cell."""

        def block(at: slice) -> Array:
            return (dense(view.values[rows[at]]) - self.means(view, rows[at])).astype(np.float32)

        return in_blocks(block, len(rows), self.width)

    def restored(self, residuals: Array, rows: Array) -> Array:
        """Guesses for these rows of `view`, in the range that was seen, and whole if that was."""
        guesses = np.clip(residuals + self.means(self.view, rows), *self.range)
        return np.rint(guesses, out=guesses, where=self.is_whole)


def column_means(values: Matrix) -> Array:
    """Over the observed cells, and NaN for a column without any."""
    if isinstance(values, sparse.csr_array):
        return values.sum(axis=0, dtype=float) / values.shape[0]
    observed = ~np.isnan(values)
    counts = np.count_nonzero(observed, axis=0)
    return np.sum(values, axis=0, dtype=float, where=observed) / np.where(counts, counts, np.nan)
