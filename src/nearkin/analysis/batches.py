"""How well batches mix after correction, beside how much of each batch's own structure is left."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, View
from nearkin.numerics.graphs import neighbor_matrix
from nearkin.numerics.linalg import Reduction
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.projection import Projection

JUDGED_ROWS = 2000
JUDGED_WIDTH = 16
NEIGHBORS = 10
LEEWAY = 3


@dataclass(frozen=True)
class BatchEffect:
    """One view before and after its batches were corrected. All figures run from 0 to 1.

    Attributes
    ----------
    mixing_before, mixing : float
        The share of a sample's nearest neighbours that come from other batches, over that share
        among random samples. Batches that hold different types rightly stay below 1.
    structure_kept : float
        The share of a sample's 10 nearest in its own batch that are among its 30 nearest there
        after the correction, beyond chance. Small batches use fewer neighbours.
    """

    mixing_before: float
    mixing: float
    structure_kept: float

    def __str__(self) -> str:
        return (
            f"Batch mixing went from {self.mixing_before:.2f} to {self.mixing:.2f} of 1, and "
            f"{self.structure_kept:.0%} of the neighbourhoods within batches were kept."
        )


def batch_effects(model: Any, dataset: Dataset) -> dict[str, BatchEffect]:
    """The effect of the correction on each view that `model` was fitted on with several batches."""
    views = {view.name: view for view in dataset.views}
    rng = np.random.default_rng(0)
    effects = {}
    for name, projection in zip(model.view_names_, model._model.projections, strict=True):
        if len(projection.batches) > 1 and name in views and views[name].batch is not None:
            rows = sample_rows(np.flatnonzero(views[name].present), JUDGED_ROWS, rng)
            effects[name] = _effect(projection, views[name].take(rows), rng)
    return effects


def _effect(projection: Projection, view: View, rng: np.random.Generator) -> BatchEffect:
    plain = replace(view, batch=None)
    uncorrected = Projection.fit(plain, JUDGED_WIDTH, projection.scaling.preparation, rng)(plain)
    with warnings.catch_warnings(action="ignore"):  # They were given when the model was used.
        corrected = projection(view)
    before, after = (Reduction.fit(p, JUDGED_WIDTH, rng)(p) for p in (uncorrected, corrected))
    batch = pd.factorize(np.asarray(view.batch))[0]
    return BatchEffect(_mixing(before, batch), _mixing(after, batch), _kept(before, after, batch))


def _mixing(points: Array, batch: Array) -> float:
    found = _neighbors(points, int(np.clip(len(points) // 8, 1, NEIGHBORS)))
    chance = np.mean(len(batch) - np.bincount(batch)[batch]) / max(len(batch) - 1, 1)
    return min(1.0, float((batch[found] != batch[:, None]).mean() / chance)) if chance else 1.0


def _kept(before: Array, after: Array, batch: Array) -> float:
    shares = []
    sizes = []
    for rows in pd.Series(batch).groupby(batch).indices.values():
        if k := min(NEIGHBORS, len(rows) // (3 * LEEWAY)):
            old = neighbor_matrix(_neighbors(before[rows], k), len(rows))
            new = neighbor_matrix(_neighbors(after[rows], LEEWAY * k), len(rows))
            chance = LEEWAY * k / (len(rows) - 1)
            shares.append((old.multiply(new).sum() / old.sum() - chance) / (1 - chance))
            sizes.append(len(rows))
    return max(0.0, float(np.average(shares, weights=sizes))) if shares else 1.0


def _neighbors(points: Array, k: int) -> Array:
    return nearest_others(points, np.ones(len(points), bool), k)
