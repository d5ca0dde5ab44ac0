"""Laying one batch over others by their mutual nearest neighbours (Haghverdi et al. 2018).

`Pairing` finds one shift for a whole batch, and `LocalCorrections` a move for each of its groups.

A saved model does both again for a new batch. So the numbers are attributes of these classes, and
one that is not a stored field must become one, with its present value as the default, to change.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isqrt
from typing import Self

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array
from scipy.special import softmax

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.numerics.kmeans import (
    GROUPING_WIDTH,
    assign,
    cluster_means,
    compact,
    kmeans,
    small_groups,
    squared_distances,
)
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import in_blocks, row_shares, sample_rows, unit_rows

CORRECTED_ROWS = 2000  # A model keeps so many corrected points, blurred.
REBUILD_GROWTH = 1.1  # One batch more among many changes a reference little.


@dataclass(frozen=True)
class Cloud:
    """Samples, and each one's neighbourhood in its own batch, which has far less noise.

    Samples are paired by their neighbourhoods, and gaps are measured between the samples.
    """

    points: Array  # Samples by components.
    smooth: Array  # The same, averaged over nearest neighbours.

    @classmethod
    def joined(cls, clouds: Sequence[Self], limit: int, rng: Generator) -> Self:
        """At most `limit` samples of all the clouds."""
        points = np.vstack([cloud.points for cloud in clouds])
        smooth = np.vstack([cloud.smooth for cloud in clouds])
        rows = sample_rows(len(points), limit, rng)
        return cls(points[rows], smooth[rows])

    def blurred(self) -> "Cloud":
        """A cloud of the same shape for a model to keep: means of a few samples, and new noise."""
        members = small_groups(self.smooth[:, :GROUPING_WIDTH])
        rng = default_rng(0)

        def blur(exact: Array) -> Array:
            means = members.T @ (row_shares(members) @ exact)
            return rng.normal(means, (exact - means).std(axis=0)).astype(np.float32)

        return Cloud(blur(self.points), blur(self.smooth))

    def __len__(self) -> int:
        return len(self.points)

    def __add__(self, shift: Array) -> "Cloud":
        return Cloud(*((part + shift).astype(np.float32) for part in (self.points, self.smooth)))


@dataclass(frozen=True)
class Match:
    """A shift that lays a batch over the reference, scored by the reference's own variation."""

    shift: Array
    cost: float  # How far it runs along that variation: about 1 from one kind of sample to another.
    span: float  # How much of that variation the paired samples share.
    variety: float  # How much of it the whole batch has, paired or not.
    misfit: float  # How far apart the pairs remain.

    slight = 0.1  # A span or a misfit below this says little.
    slight_cost = 0.5

    def score(self) -> float:
        """Several kinds of sample that all find their like are evidence; one kind fits anywhere."""
        evidence = (self.slight + max(self.span, 0)) / (self.slight + self.misfit)
        return evidence / (self.slight_cost + self.cost)


@dataclass(frozen=True)
class Pairing:
    """The search for the shift that lays a batch over a reference."""

    kin: int = 10  # The nearest neighbours over which a sample is smoothed.
    steps: int = 15
    close: float = 0.25  # The misfit of pairs that are surely of one kind.
    reach: float = 0.75  # Kinds of sample are some 2 apart, in the same unit.
    fewest: int = 12  # Fewer samples than this show no groups.
    grouped: float = 0.6  # Groups leave k-means at most this share of a normal cloud's scatter.

    rows_per_neighbor = 8  # A small batch is smoothed less, or its groups would merge.
    surest = 0.3  # The share of the pairs, from the shortest, that are taken to be true.
    leeway = 4  # In squared length, how much longer than those a true pair may be.
    tolerance = 1e-3  # A squared step below this share of the pairs' ends the search.
    trials = ((2, 3), (4, 6))  # Components and groups: a few groups show best in few components.

    def cloud(self, points: Array) -> Cloud:
        """One batch's points, smoothed by two hops among their nearest neighbours."""
        k = min(self.kin, len(points) // self.rows_per_neighbor + 1)
        near = _among_nearest(squared_distances(points, points), k)
        walk = csr_array(near / near.sum(axis=1, keepdims=True, dtype=np.float32))
        return Cloud(points, walk @ (walk @ points))

    def has_groups(self, cloud: Cloud) -> bool:
        """Whether k-means fits far better than it fits a normal cloud of the same shape."""
        if len(cloud) < self.fewest:
            return False
        rng = default_rng(0)
        spread = cloud.points - cloud.points.mean(axis=0)
        leading = spread @ principal_axes(spread, self.trials[-1][0], rng)[0]
        normal = rng.standard_normal(leading.shape)
        normal *= leading.std(axis=0) / normal.std(axis=0)

        def scatter(points: Array, count: int) -> float:
            centers = kmeans(points, count, rng, restarts=3)
            return squared_distances(points, centers).min(axis=1).mean()

        return any(
            scatter(leading[:, :width], count) < self.grouped * scatter(normal[:, :width], count)
            for width, count in self.trials
        )

    def match(self, batch: Cloud, reference: Cloud) -> Match:
        """The better of two searches: from where the batch lies, and from the reference's centre.

        The first suits a batch that lacks some kinds of sample, and the second a large shift.
        """
        centering = reference.points.mean(axis=0) - batch.points.mean(axis=0)
        shift = np.zeros_like(centering)
        for _ in range(2):  # From afar, false pairs are hardly longer than true ones.
            rows, partners, lengths = _mutual_pairs(batch.smooth + shift, reference.smooth)
            is_sure = lengths <= np.quantile(lengths, self.surest)
            shift = (reference.smooth[partners] - batch.smooth[rows])[is_sure].mean(axis=0)
        matches = (
            self._settled(batch, reference, start, centering) for start in (shift, centering)
        )
        return max(matches, key=Match.score)

    def true_pairs(self, points: Array, reference: Array) -> tuple[Array, Array, Array]:
        """The mutual pairs that are about as short as the shortest, or short beside the spread."""
        rows, partners, lengths = _mutual_pairs(points, reference)
        spread = reference.var(axis=0).sum()
        kept = lengths <= max(self.leeway * np.quantile(lengths, self.surest), self.reach * spread)
        return rows[kept], partners[kept], lengths[kept]

    def _settled(self, batch: Cloud, reference: Cloud, shift: Array, centering: Array) -> Match:
        """The match that is reached from `shift`, by pairing and moving in turn."""
        for _ in range(self.steps):
            rows, partners, lengths = self.true_pairs(batch.smooth + shift, reference.smooth)
            step = (reference.smooth[partners] - batch.smooth[rows]).mean(axis=0) - shift
            shift = shift + step
            if step @ step <= self.tolerance * lengths.mean():
                break
        # Means are more exact than pairs, so they decide unless the make-up clearly differs.
        shift, error = _mean_gap(batch, reference, rows, partners)
        shift = centering + shrunk(shift - centering, 2 * error)

        variation = _covariance(reference.smooth, reference.smooth)
        whole = np.sum(variation**2) or TINY
        shared = _covariance(batch.smooth[rows], reference.smooth[partners])
        return Match(
            shift,
            cost=shift @ variation @ shift / whole,
            span=np.sum(shared * variation) / whole,
            variety=np.sum(_covariance(batch.smooth, batch.smooth) * variation) / whole,
            misfit=lengths.mean() / (variation.trace() or TINY),
        )


def _mutual_pairs(points: Array, reference: Array) -> tuple[Array, Array, Array]:
    """The rows of each that are among the other's nearest, and their squared distances.

    A kind of sample that only one side has finds no partner, or only a distant one.
    """
    distances = squared_distances(points, reference)
    forward = _among_nearest(distances, isqrt(len(reference)))
    back = _among_nearest(distances.T, isqrt(len(points)))
    rows, partners = np.nonzero(forward & back.T)
    return rows, partners, distances[rows, partners].clip(0)


def _mean_gap(batch: Cloud, reference: Cloud, rows: Array, partners: Array) -> tuple[Array, float]:
    """The mean way from these rows to their partners, and its squared standard error."""
    gaps = reference.points[partners] - batch.points[rows]
    # A sample in many pairs is still one sample.
    repeats = np.mean([np.square(np.bincount(ends) / len(ends)).sum() for ends in (rows, partners)])
    return gaps.mean(axis=0), float(gaps.var(axis=0).sum() * repeats / max(1 - repeats, 0.1))


def shrunk(offset: Array, error: float) -> Array:
    """An estimate less the share of it that its squared standard `error` explains (James-Stein)."""
    return offset * max(0.0, 1 - error / (float(offset @ offset) or TINY))


def _among_nearest(distances: Array, k: int) -> Array:
    return distances <= np.partition(distances, k - 1, axis=1)[:, k - 1, None]


def _covariance(first: Array, second: Array) -> Array:
    return (first - first.mean(axis=0)).T.astype(float) @ second / len(first)


@dataclass(frozen=True)
class LocalCorrection:
    """Moves each point of one batch as the groups near it move."""

    centers: Array  # Groups by components.
    moves: Array  # The same shape.
    temperature: float

    def __call__(self, points: Array) -> Array:
        def block(rows: slice) -> Array:
            shares = softmax(-squared_distances(points[rows], self.centers) / self.temperature, 1)
            return unit_rows(points[rows] + shares @ self.moves)

        return in_blocks(block, *points.shape)


@dataclass(frozen=True)
class LocalCorrections:
    """What is left of each batch's effect after its shift. Points have length 1."""

    by_batch: dict[str, LocalCorrection]
    reference: Cloud  # Some corrected points of all batches, for a new batch to be drawn to.
    pairing: Pairing = field(default_factory=Pairing)
    paired_rows: int = 1500
    group_size: int = 20
    max_groups: int = 30
    # Groups over 60 degrees apart, seen from the centre of the data, are not of one kind.
    least_cosine: float = 0.5

    softness = 4  # How far a group's move reaches, in variances of the groups.

    @classmethod
    def fit(cls, points: Mapping[str, Array], unmatched: Container[str], rng: Generator) -> Self:
        """Each batch is drawn to those before it, so `points` are in the order of laying."""
        fitted = cls({}, Cloud(np.zeros(0), np.zeros(0)))
        n_held = 0
        laid: list[Cloud] = []
        for batch, own in points.items():
            cloud = fitted._cloud(own, rng)
            if laid and batch not in unmatched and (correction := fitted._correction(cloud, rng)):
                fitted.by_batch[batch] = correction
                cloud += correction(cloud.points) - cloud.points
            laid.append(cloud)
            if len(laid) > REBUILD_GROWTH * n_held or len(laid) == len(points):
                fitted = replace(fitted, reference=Cloud.joined(laid, CORRECTED_ROWS, rng))
                n_held = len(laid)
        return replace(fitted, reference=fitted.reference.blurred())

    def with_batch(self, batch: str, points: Array, rng: Generator) -> Self:
        """These corrections, and that of a batch which the fit never saw."""
        correction = self._correction(self._cloud(points, rng), rng)
        return replace(self, by_batch=self.by_batch | {batch: correction}) if correction else self

    def _cloud(self, points: Array, rng: Generator) -> Cloud:
        return self.pairing.cloud(points[sample_rows(len(points), self.paired_rows, rng)])

    def _correction(self, batch: Cloud, rng: Generator) -> LocalCorrection | None:
        """None for a batch that is too small to have groups."""
        n_groups = min(len(batch) // self.group_size, self.max_groups)
        if not n_groups:
            return None
        groups = compact(assign(batch.smooth, kmeans(batch.smooth, n_groups, rng, restarts=1)))
        centers = cluster_means(batch.points, groups)
        moves = np.zeros_like(centers)
        rows, partners, _ = self.pairing.true_pairs(batch.smooth, self.reference.smooth)
        for group in np.unique(groups[rows]):
            own = groups[rows] == group
            moves[group] = shrunk(*_mean_gap(batch, self.reference, rows[own], partners[own]))
        cosines = np.sum(unit_rows(centers) * unit_rows(centers + moves), axis=1)
        moves[cosines < self.least_cosine] = 0
        scatter = float(np.square(batch.points - centers[groups]).mean())
        return LocalCorrection(centers, moves, max(self.softness * scatter, ROUNDING))
