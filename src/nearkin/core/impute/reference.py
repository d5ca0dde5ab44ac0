"""The examples that a model keeps, from which imputation learns when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.core.rows import in_blocks, unit_rows
from nearkin.data.dataset import Array, Dataset, Matrix, View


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
class Columns:
    """What the means of groups do not show of a view's columns."""

    means: Array
    spreads: Array  # The variance inside a group.
    is_whole: Array
    gains: Array  # They give each column the same say in a row's level, and the levels variance 1.

    def levels(self, values: Matrix) -> Array:
        """How high each row is as a whole, as with a cell's depth. A projection drops that."""
        if isinstance(values, sparse.csr_array):
            return (values @ self.gains - self.means @ self.gains) / len(self.gains)

        def block(rows: slice) -> Array:
            counts = np.maximum(np.count_nonzero(~np.isnan(values[rows]), axis=1), 1)
            return np.nan_to_num(values[rows] - self.means) @ self.gains / counts

        return in_blocks(block, *values.shape)


@dataclass(frozen=True)
class Reference:
    """Each row is the mean of a group of samples. In formats 1 and 2 it is one sample."""

    views: tuple[View, ...]
    surroundings: Array | None  # In a graph, the mean direction of each row's neighbours.
    ranges: tuple[Array, ...] | None = None  # By view, each column's exact least and greatest.
    settings: ImputeSettings = ImputeSettings()
    points: tuple[Array, ...] | None = None  # By view, the means of the projected rows.
    columns: tuple[Columns, ...] | None = None

    def dataset(self) -> Dataset:
        return Dataset(pd.RangeIndex(len(self.views[0].present)), self.views)

    def range_of(self, target: int) -> Array:
        """No guess leaves the range of the values that were seen."""
        if self.ranges is not None:
            return self.ranges[target]
        view = self.views[target]
        return np.nan_to_num(column_range(view.values[view.present]))

    def examples(self, rows: Array, n_columns: int) -> Array:
        """As many of these rows as a view of this width may use, spread evenly."""
        if self.settings.example_cells is None:
            return rows
        limit = max(self.settings.fewest_examples, self.settings.example_cells // n_columns)
        limit = min(limit, self.settings.examples, len(rows))
        return rows[np.linspace(0, len(rows) - 1, limit).round().astype(int)]


def surroundings(adjacency: sparse.csr_array, points: Sequence[Array], rows: Array) -> Array:
    near = adjacency[rows]
    near = (near / near.max() if near.nnz else near).astype(np.float32)
    return unit_rows(np.hstack([near @ view for view in points]))


def column_range(values: Matrix) -> Array:
    """The least and the greatest of each column, and NaN for one without a value."""
    if not values.shape[0]:
        return np.full((2, values.shape[1]), np.nan)
    if isinstance(values, sparse.csr_array):
        return np.array([end(axis=0).toarray().ravel() for end in (values.min, values.max)])
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
