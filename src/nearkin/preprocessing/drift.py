"""What is left of a batch's effect after its shift: a move for each group of like samples."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from nearkin.data.dataset import Array
from nearkin.numerics.kmeans import assign, cluster_means, kmeans, squared_distances
from nearkin.numerics.rows import in_blocks, sample_rows, unit_rows
from nearkin.preprocessing.pairing import Cloud, Pairing, mean_gap, mutual_pairs, shrunk

REFERENCE_ROWS = 2000


@dataclass(frozen=True)
class Drift:
    """Moves each point of one batch as the groups near it move."""

    centers: Array
    moves: Array
    temperature: float

    def __call__(self, points: Array) -> Array:
        def block(rows: slice) -> Array:
            shares = softmax(-squared_distances(points[rows], self.centers) / self.temperature, 1)
            return unit_rows(points[rows] + shares @ self.moves)

        return in_blocks(block, *points.shape)


@dataclass(frozen=True)
class Drifts:
    """Each batch's drift towards the batches before it. Points have length 1."""

    by_batch: dict[str, Drift]
    reference: Cloud  # Some corrected points of all batches, for a new batch to be drawn to.
    pairing: Pairing = field(default_factory=Pairing)
    paired_rows: int = 1500
    group_size: int = 20
    max_groups: int = 30
    # Groups over 60 degrees apart, seen from the centre of the data, are not of one kind.
    least_cosine: float = 0.5

    @classmethod
    def fit(
        cls, points: Mapping[str, Array], unmatched: Container[str], rng: np.random.Generator
    ) -> Self:
        """Takes each batch's points, in the order in which the batches were laid."""
        drifts = cls({}, Cloud(np.zeros(0), np.zeros(0)))
        held = 0
        laid: list[Cloud] = []
        for batch, own in points.items():
            cloud = drifts._cloud(own, rng)
            if laid and batch not in unmatched and (drift := drifts._drift(cloud, rng)):
                drifts.by_batch[batch] = drift
                cloud += drift(cloud.points) - cloud.points
            laid.append(cloud)
            if len(laid) > 1.1 * held or len(laid) == len(points):
                reference = Cloud.joined(laid, REFERENCE_ROWS, rng)
                held = len(laid)
                drifts = replace(drifts, reference=reference)
        return replace(drifts, reference=drifts.reference.blurred())

    def with_batch(self, batch: str, points: Array, rng: np.random.Generator) -> Self:
        drift = self._drift(self._cloud(points, rng), rng)
        return replace(self, by_batch={**self.by_batch, batch: drift}) if drift else self

    def _cloud(self, points: Array, rng: np.random.Generator) -> Cloud:
        return self.pairing.cloud(points[sample_rows(len(points), self.paired_rows, rng)])

    def _drift(self, batch: Cloud, rng: np.random.Generator) -> Drift | None:
        n_groups = min(len(batch) // self.group_size, self.max_groups)
        if not n_groups:
            return None
        groups = assign(batch.smooth, kmeans(batch.smooth, n_groups, rng, restarts=1))
        groups = np.unique(groups, return_inverse=True)[1]
        centers = cluster_means(batch.points, groups, groups.max() + 1)
        moves = np.zeros_like(centers)
        rows, partners, lengths = mutual_pairs(batch.smooth, self.reference.smooth)
        kept = self.pairing.are_alike(lengths, self.reference)
        rows = rows[kept]
        partners = partners[kept]
        for group in np.unique(groups[rows]):
            own = groups[rows] == group
            moves[group] = shrunk(*mean_gap(batch, self.reference, rows[own], partners[own]))
        cosines = np.sum(unit_rows(centers) * unit_rows(centers + moves), axis=1)
        moves[cosines < self.least_cosine] = 0
        scatter = float(np.square(batch.points - centers[groups]).mean())
        return Drift(centers, moves, max(4 * scatter, 1e-6))
