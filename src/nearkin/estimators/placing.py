"""The way from any samples to their clusters, which `fit` and `predict` share."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Dataset
from nearkin.model.clusters import Clusters
from nearkin.model.novelty import Novelty
from nearkin.model.steps import Model
from nearkin.model.unassigned import (
    ASSIGNED,
    UNLIKE,
    has_values,
    lacking_evidence,
    observed_shares,
)


class Placed(NamedTuple):
    positions: Array
    measures: Array  # Those of `Novelty`.
    lacking: Array  # Why a sample has no evidence, or `ASSIGNED`.
    observed: Array  # The share of its values that were not guessed.

    def packed(self) -> Array:
        """As one array, so that data in blocks is read once."""
        parts = (
            self.positions,
            self.measures.reshape(len(self.lacking), -1),
            self.lacking[:, None],
            self.observed[:, None],
        )
        return np.hstack(parts, dtype=self.positions.dtype)

    @classmethod
    def unpacked(cls, packed: Array, n_views: int) -> "Placed":
        width = packed.shape[1] - 2 * n_views - 2
        measures = np.reshape(packed[:, width:-2], (len(packed), n_views, 2))
        return cls(
            packed[:, :width],
            measures,
            np.array(packed[:, -2], np.int8),
            np.array(packed[:, -1], np.float32),
        )


@dataclass(frozen=True)
class Predictor:
    """A fitted model without its samples, and so light enough to send to workers.

    It takes data sets that are aligned and in memory.
    """

    model: Model
    clusters: Clusters
    novelty: Novelty
    counted: Array  # Whether each view has weight.
    heeds_gaps: bool  # Whether guessed values lower the confidence.

    def place(
        self,
        dataset: Dataset,
        links: sparse.csr_array | None = None,
        positions: Array | None = None,
    ) -> Placed:
        positions = self.model.place(dataset, links) if positions is None else positions
        described = has_values(self.model.projections, dataset, self.counted)
        is_placed = described if described.all() else np.count_nonzero(positions, axis=1) > 0
        lacking = lacking_evidence(described, dataset.adjacency, links, is_placed)
        measures = self.novelty.measure(self.model.projections, dataset)
        observed = observed_shares(dataset, self.counted & self.heeds_gaps)
        return Placed(positions, measures, lacking, observed)

    def reasons(self, placed: Placed) -> Array:
        is_unlike = (placed.lacking == ASSIGNED) & self.novelty.is_unlike(placed.measures)
        return np.where(is_unlike, UNLIKE, placed.lacking).astype(np.int8)

    def probabilities(self, placed: Placed) -> Array:
        probabilities = self.clusters.probabilities(placed.positions, placed.observed)
        probabilities[self.reasons(placed) != ASSIGNED] = 0
        return probabilities

    def labels(self, placed: Placed) -> Array:
        labels = self.clusters.labels(placed.positions)
        return np.where(self.reasons(placed) == ASSIGNED, labels, -1)

    def ranks(self, placed: Placed, fitted_confidence: Array) -> Array:
        """Novelty from 0 to 1. A node that has only edges is as novel as it is unsure."""
        ranks = np.where(placed.lacking == ASSIGNED, self.novelty.ranks(placed.measures), 1.0)
        if len(rows := np.flatnonzero(np.isnan(ranks))):
            confidence = self.clusters.likeliest(placed.positions[rows])[1]
            fitted = np.sort(fitted_confidence[fitted_confidence > 0])
            steps = np.linspace(0, 1, 1001)  # Or rounding would rank those that are all but sure.
            surer = 1 - fitted.searchsorted(steps, "right") / max(len(fitted), 1)
            ranks[rows] = np.interp(confidence, steps, surer)
        return ranks

    def warn_of_differences(self, dataset: Dataset, placed: Placed) -> None:
        for message in self.novelty.differences(self.model.projections, dataset, placed.measures):
            warnings.warn(message, UserWarning, stacklevel=4)
