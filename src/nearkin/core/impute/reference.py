"""The training rows that a model keeps, from which imputation learns when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.core.rows import unit_rows
from nearkin.data.dataset import Array, Dataset, Matrix, View

KEPT_ROWS = 2000
KEPT_CELLS = 1 << 23
FEWEST_ROWS = 200
# For all views together, so that many views each learn from fewer rows.
ALL_EXAMPLES = 12_000
ALL_TUNING_ROWS = 4200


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


@dataclass(frozen=True)
class Reference:
    views: tuple[View, ...]
    surroundings: Array | None  # In a graph, the mean direction of each row's neighbours.
    ranges: tuple[Array, ...] | None = None  # By view, each column's exact least and greatest.
    settings: ImputeSettings = ImputeSettings()

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        rng: np.random.Generator,
        adjacency: sparse.csr_array | None = None,
        points: Sequence[Array] = (),
    ) -> Self:
        """For each view a bounded sample of its rows, first those that have another view too."""
        present = dataset.presence()
        # All views draw from one order, so that they mostly keep the same rows.
        order = np.lexsort((rng.random(len(dataset)), present.sum(axis=1) < 2))
        chosen = [np.zeros(0, int)]
        for view in dataset.views:
            limit = int(np.clip(KEPT_CELLS // view.values.shape[1], FEWEST_ROWS, KEPT_ROWS))
            chosen.append(order[view.present[order]][:limit])
        rows = np.unique(np.concatenate(chosen))
        kept = [_kept(view, rows) for view in dataset.views]
        n_views = max(len(kept), 1)
        settings = ImputeSettings(
            examples=int(np.clip(ALL_EXAMPLES // n_views, 1000, KEPT_ROWS)),
            example_cells=4 * KEPT_CELLS,
            tuning_rows=int(np.clip(ALL_TUNING_ROWS // n_views, 200, 700)),
            cells_by_edges=adjacency is not None,
            bounded_cells=True,
            whole_batches=True,
        )
        has_graph = adjacency is not None and len(points) > 0
        near = surroundings(adjacency, points, rows) if has_graph else None
        return cls(tuple(v for v, _ in kept), near, tuple(ends for _, ends in kept), settings)

    def dataset(self) -> Dataset:
        return Dataset(pd.RangeIndex(len(self.views[0].present)), self.views)

    def known(self, target: int) -> View:
        return self.views[target].take(np.flatnonzero(self.views[target].present))

    def range_of(self, target: int) -> Array:
        """No guess leaves the range of the values that were seen."""
        return _range(self.known(target).values) if self.ranges is None else self.ranges[target]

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


def _kept(view: View, rows: Array) -> tuple[View, Array]:
    """The rows and their range, without the values of absent rows, which were not meant."""
    view = view.take(rows)
    if isinstance(values := view.values, sparse.csr_array):
        values = sparse.csr_array(sparse.diags_array(view.present.astype(np.float32)) @ values)
        ends = _range(values[view.present])
    else:
        values = np.asarray(values, np.result_type(values.dtype, np.float32))
        values[~view.present] = np.nan  # `take` made a copy.
        ends = _range(values)
    # Single precision halves the model. Only a narrow range far from 0 needs more.
    spans, sizes = ends[1] - ends[0], np.abs(ends).max(axis=0)
    if ((spans == 0) | ((spans > 1e-3 * sizes) & (sizes > 1e-30))).all() and sizes.max() < 1e30:
        values = values.astype(np.float32, copy=False)
    return View(
        view.name, values, view.present, view.columns, dict(view.categories), view.batch
    ), ends


def _range(values: Matrix) -> Array:
    if not values.shape[0]:
        return np.zeros((2, values.shape[1]))
    if isinstance(values, sparse.csr_array):
        return np.array([end(axis=0).toarray().ravel() for end in (values.min, values.max)])
    return np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
