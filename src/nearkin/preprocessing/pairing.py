"""Laying one batch over others by their mutual nearest neighbours (Haghverdi et al. 2018)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.numerics.kmeans import kmeans, small_groups, squared_distances
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import sample_rows


@dataclass(frozen=True)
class Cloud:
    """Samples, and each one's neighbourhood in its own batch, which has far less noise.

    Samples are paired by their neighbourhoods, and gaps are measured between the samples.
    """

    points: Array
    smooth: Array

    @classmethod
    def joined(cls, clouds: Iterable[Self], limit: int, rng: np.random.Generator) -> Self:
        """At most `limit` samples of all the clouds."""
        points, smooth = map(np.vstack, zip(*((c.points, c.smooth) for c in clouds), strict=True))
        rows = sample_rows(len(points), limit, rng)
        return cls(points[rows], smooth[rows])

    def blurred(self) -> Self:
        """A cloud of the same shape for a model to keep: means of a few samples, and new noise."""
        members = small_groups(self.smooth[:, :32])
        rng = np.random.default_rng(0)
        parts = []
        for exact in (self.points, self.smooth):
            means = members.T @ (members @ exact / members.sum(axis=1)[:, None])
            spreads, axes = np.linalg.eigh((exact - means).T @ (exact - means) / len(exact))
            noise = rng.standard_normal(exact.shape) * np.sqrt(spreads.clip(0)) @ axes.T
            parts.append((means + noise).astype(np.float32))
        return type(self)(*parts)

    def __len__(self) -> int:
        return len(self.points)

    def __add__(self, shift: Array) -> Self:
        return type(self)(*((x + shift).astype(np.float32) for x in (self.points, self.smooth)))


@dataclass(frozen=True)
class Match:
    """A shift that lays a batch over the reference, judged by the reference's own variation."""

    shift: Array
    cost: float  # How far it runs along that variation: about 1 from one kind of sample to another.
    span: float  # How much of that variation the paired samples share.
    variety: float  # How much of it the whole batch has, paired or not.
    misfit: float  # How far apart the pairs remain.

    def score(self) -> float:
        """Several kinds of sample that all find their like are evidence; one kind fits anywhere."""
        return (0.1 + max(self.span, 0)) / (0.1 + self.misfit) / (0.5 + self.cost)


@dataclass(frozen=True)
class Pairing:
    """The settings of the search. A model keeps them, since a new batch is paired in `predict`."""

    kin: int = 10
    steps: int = 15
    close: float = 0.25  # The misfit of pairs that are surely of one kind.
    reach: float = 0.75  # Kinds of sample are some 2 apart, in the same unit.
    fewest: int = 12  # Fewer samples than this show no groups.
    grouped: float = 0.6

    def cloud(self, points: Array) -> Cloud:
        distances = squared_distances(points, points)
        near = _among_nearest(distances, min(self.kin, len(points) // 8 + 1))
        walk = sparse.csr_array(near / near.sum(axis=1, keepdims=True, dtype=np.float32))
        return Cloud(points, walk @ (walk @ points))

    def has_groups(self, cloud: Cloud) -> bool:
        """Whether k-means fits far better than it fits a normal cloud of the same shape."""
        if len(cloud) < self.fewest:
            return False
        rng = np.random.default_rng(0)
        spread = cloud.points - cloud.points.mean(axis=0)
        leading = spread @ principal_axes(spread, 4, rng)[0]
        normal = rng.standard_normal(leading.shape)
        normal *= leading.std(axis=0) / normal.std(axis=0)

        def scatter(points: Array, count: int) -> float:
            return squared_distances(points, kmeans(points, count, rng, 3)).min(axis=1).mean()

        # A few groups show best in few components.
        return any(
            scatter(leading[:, :width], count) < self.grouped * scatter(normal[:, :width], count)
            for width, count in ((2, 3), (4, 6))
        )

    def match(self, batch: Cloud, reference: Cloud) -> Match:
        """The better of two searches: from where the batch lies, and from the reference's centre.

        The first suits a batch that lacks some kinds of sample, and the second a large shift.
        """
        centering = reference.points.mean(axis=0) - batch.points.mean(axis=0)
        shift = np.zeros_like(centering)
        for _ in range(2):  # From afar, false pairs are hardly longer than true ones.
            rows, partners, lengths = mutual_pairs(batch.smooth + shift, reference.smooth)
            shortest = lengths <= np.quantile(lengths, 0.3)
            shift = (reference.smooth[partners] - batch.smooth[rows])[shortest].mean(axis=0)
        matches = (
            self._settled(batch, reference, start, centering) for start in (shift, centering)
        )
        return max(matches, key=Match.score)

    def are_alike(self, lengths: Array, reference: Cloud) -> Array:
        """Which pairs are about as short as the shortest, or short beside the whole spread."""
        spread = reference.smooth.var(axis=0).sum()
        return lengths <= max(4 * np.quantile(lengths, 0.3), self.reach * spread)

    def _settled(self, batch: Cloud, reference: Cloud, shift: Array, centering: Array) -> Match:
        variation = _covariance(reference.smooth, reference.smooth)
        total, structure = (float(x) + 1e-30 for x in (variation.trace(), np.sum(variation**2)))
        for _ in range(self.steps):
            rows, partners, lengths = mutual_pairs(batch.smooth + shift, reference.smooth)
            kept = self.are_alike(lengths, reference)
            step = (reference.smooth[partners] - batch.smooth[rows])[kept].mean(axis=0) - shift
            shift = shift + step
            if step @ step <= 1e-3 * lengths[kept].mean():
                break
        # Means are more exact than pairs, so they decide unless the make-up clearly differs.
        shift, error = mean_gap(batch, reference, rows[kept], partners[kept])
        shift = centering + shrunk(shift - centering, 2 * error)
        shared = _covariance(batch.smooth[rows[kept]], reference.smooth[partners[kept]])
        return Match(
            shift,
            cost=float(shift @ variation @ shift) / structure,
            span=float(np.sum(shared * variation)) / structure,
            variety=float(np.sum(_covariance(batch.smooth, batch.smooth) * variation)) / structure,
            misfit=float(lengths[kept].mean()) / total,
        )


def mutual_pairs(points: Array, reference: Array) -> tuple[Array, Array, Array]:
    """The rows of each that are among the other's nearest, and their squared distances.

    A kind of sample that only one side has finds no partner, or only a distant one.
    """
    distances = squared_distances(points, reference)
    forward, back = (_among_nearest(d, int(np.sqrt(d.shape[1]))) for d in (distances, distances.T))
    rows, partners = np.nonzero(forward & back.T)
    return rows, partners, distances[rows, partners].clip(0)


def mean_gap(batch: Cloud, reference: Cloud, rows: Array, partners: Array) -> tuple[Array, float]:
    """The mean way from these rows to their partners, and its squared standard error."""
    gaps = reference.points[partners] - batch.points[rows]
    # A sample in many pairs is still one sample.
    repeats = np.mean([np.square(np.bincount(ends) / len(ends)).sum() for ends in (rows, partners)])
    return gaps.mean(axis=0), float(gaps.var(axis=0).sum() * repeats / max(1 - repeats, 0.1))


def shrunk(offset: Array, error: float) -> Array:
    """An estimate less the share of it that its squared standard `error` explains (James-Stein)."""
    return offset * max(0.0, 1 - error / max(float(offset @ offset), 1e-30))


def _among_nearest(distances: Array, k: int) -> Array:
    return distances <= np.partition(distances, k - 1, axis=1)[:, k - 1, None]


def _covariance(first: Array, second: Array) -> Array:
    return (first - first.mean(axis=0)).T.astype(float) @ second / len(first)
