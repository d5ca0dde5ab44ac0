"""Novelty: how far new rows lie from the fitted ones, in each view and over all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.errors import listing
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.numerics.kmeans import GROUP_SIZE, assign, assign_to_large, cluster_means, rough_kmeans
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import dense, in_blocks, row_cells, row_lengths, sample_rows
from nearkin.numerics.statistics import inner_range, whitening
from nearkin.preprocessing.batches import centered
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.scaling import BY_DEPTH

# What is typical of a view.
LEARNED_CELLS = 1 << 22
LEARNED_ROWS = (400, 2000)
WIDTH = 48
ROWS_AN_AXIS = 3
ANCHORS = 256
ROWS_AN_ANCHOR = 4
KMEANS_STEPS = 3
SHRINKAGE = 0.1
LEAST_SPREAD = 1e-3  # Around the anchors, as a share of the variance along the axes.
SHORT_SHARE = 0.05  # Of the fitted texts or cells, the shortest, whose distances are discounted.
# How far is too far.
FOLDS = 4
ENOUGH_HELD_OUT = 400
SCALING_ROWS = 6  # Scaling the columns with n rows draws those in by about this many in n.
USUAL_SHARE = 0.99
# The limit lies beyond the usual distances by a share of their upper half, and so many n-ths more.
MARGIN = 0.1
MARGIN_ROWS = 20
QUANTILES = 200
ACCEPTED_MARGIN = 1.01
# Whether a view differs as a whole.
COMPARED_CELLS = 1 << 20
COMPARED_ROWS = (100, 2000)
FEWEST_COMPARED = 5
FEWEST_IN_RANGE = 20
OUTLYING = 0.01  # A range leaves out this share of the values, at each end.
MOSTLY = 0.75
MOST_SHIFTED = 5
MOST_NAMED = 8


class Scaled(NamedTuple):
    """Some rows of a view as the fit scales them, with the origin of each row's batch."""

    values: Matrix
    origins: Array
    batches: Array

    def take(self, rows: Array) -> "Scaled":
        return Scaled(self.values[rows], self.origins, self.batches[rows])

    def n_entries(self) -> Array:
        """Each row's cells that are not 0."""
        return (abs(self.values) > 0).sum(axis=1)

    def squares(self) -> Array:
        """The squared lengths of sparse rows from their origins."""
        values = csr_array(self.values, dtype=float)
        products = (values @ self.origins.T)[np.arange(len(self.batches)), self.batches]
        return values.power(2).sum(axis=1) - 2 * products + _squares(self.origins)[self.batches]


def _scaled(projection: Projection, view: View, rows: Array, reach: float) -> Scaled:
    """Values are clipped `reach` times the fit's own range further out than the fit does."""
    scaling = projection.scaling
    slack = reach * (scaling.high - scaling.low)
    scaling = replace(scaling, low=scaling.low - slack, high=scaling.high + slack, expected=None)
    return Scaled(scaling(view.values[rows]), projection.means, projection.batch_rows(view)[rows])


def completed_from(rows: Array, gaps: Array, examples: Array) -> Array:
    """With the gaps, which hold 0, filled from the example that is nearest in the other columns."""
    misfits = ~gaps @ np.square(examples).T - 2 * rows @ examples.T
    return np.where(gaps, examples[misfits.argmin(axis=1)], rows)


def _squares(points: Array) -> Array:
    return np.square(row_lengths(points))


@dataclass(frozen=True)
class Typical:
    """Where one view's fitted rows lie.

    A row's `measures` are its squared distance and its nearest anchor. The distance is whitened
    along the axes, and the remainder outside them is added with a weight of its own.
    """

    axes: Array  # Orthonormal.
    anchors: Array  # Means of several rows, along the axes.
    whitening: Array
    remainder_weight: float
    usual: Array  # Quantiles of the distances of rows that were held out.
    limits: Array  # For each anchor, the distance beyond which a row is unlike anything fitted.
    reach: float = 3.0
    fewest: float = 0.0  # Nearly every fitted row of counts or words has so many that are not 0.

    @classmethod
    def fit(cls, projection: Projection, view: View, rng: Generator) -> Self:
        cells = max(view.values.size // len(view.present), 1)  # In a sparse row, those stored.
        limit = int(np.clip(LEARNED_CELLS // cells, *LEARNED_ROWS))
        rows = sample_rows(np.flatnonzero(view.present), limit, rng)
        scaled = _scaled(projection, view, rows, cls.reach)
        folds = rng.permutation(len(rows)) % FOLDS
        if len(rows) < 2 * FOLDS:
            return cls._learn(scaled, rng)
        held_out = list[float]()
        # A row lies nearer to what was learned with it than any new row will.
        for fold in range(FOLDS):
            fitted = cls._learn(scaled.take(folds != fold), rng)
            measures = fitted._measure(scaled.take(folds == fold))
            # Each fit has a unit of its own, which shrinks as it has more rows.
            held_out += (measures[:, 0] / fitted.remainder_weight).tolist()
            if len(held_out) >= ENOUGH_HELD_OUT:
                break
        else:
            fitted = cls._learn(scaled, rng)
        distances = np.array(held_out) * fitted.remainder_weight * (1 + SCALING_ROWS / len(rows))
        middle, edge = np.quantile(distances, [0.5, USUAL_SHARE])
        farthest = edge + (edge - middle) * (MARGIN + MARGIN_ROWS / len(held_out))
        by_depth = projection.scaling.preparation in BY_DEPTH
        return replace(
            fitted,
            usual=np.quantile(distances, np.linspace(0, 1, min(len(held_out), QUANTILES))),
            limits=np.full_like(fitted.limits, max(farthest, 1)),
            fewest=float(np.quantile(scaled.n_entries(), SHORT_SHARE)) if by_depth else 0.0,
        )

    @classmethod
    def _learn(cls, scaled: Scaled, rng: Generator) -> Self:
        """Without limits."""
        rows = centered(*scaled)
        n_rows = len(scaled.batches)
        axes, variances = principal_axes(rows, min(n_rows // ROWS_AN_AXIS, WIDTH) or 1, rng, 1)
        points = rows @ axes
        n_anchors = min(n_rows // ROWS_AN_ANCHOR, ANCHORS) or 1
        centers = rough_kmeans(points, n_anchors, rng, KMEANS_STEPS)
        labels = assign_to_large(points, centers, GROUP_SIZE)
        anchors = cluster_means(points, labels)
        within = (points - anchors[labels]).astype(float)
        covariance = within.T @ within / n_rows
        least = LEAST_SPREAD * variances.mean()
        metric = whitening(covariance, SHRINKAGE, SHRINKAGE * least).astype(np.float32)
        weight = 1 / (covariance.diagonal().mean() + least)
        no_limits = np.full(len(anchors), np.inf)
        return cls(axes, anchors, metric, weight, np.ones(1), no_limits)

    def measure(self, projection: Projection, view: View) -> Array:
        """The present rows by 2."""
        rows = np.flatnonzero(view.present)
        return in_blocks(
            lambda part: self._measure(_scaled(projection, view, rows[part], self.reach)),
            len(rows),
            len(self.anchors) + row_cells(view.values),
        )

    def _measure(self, scaled: Scaled) -> Array:
        rows = centered(*scaled)
        seen = np.ones(len(scaled.batches))
        if isinstance(scaled.values, np.ndarray):
            gaps = np.isnan(scaled.values)
            is_holed = gaps.any(axis=1)
            if is_holed.any():
                anchors = self.anchors @ self.axes.T
                rows[is_holed] = completed_from(rows[is_holed], gaps[is_holed], anchors)
                seen -= gaps.mean(axis=1)  # A guess must not make a row novel.
        squares = _squares(rows) if isinstance(rows, np.ndarray) else scaled.squares()
        if self.fewest:  # A short text or a shallow cell lies far out by its noise alone.
            seen *= np.minimum(scaled.n_entries() / self.fewest, 1)
        points = rows @ self.axes
        remainders = (squares - _squares(points)).clip(0) * self.remainder_weight
        points = points @ self.whitening
        anchors = self.anchors @ self.whitening
        nearest = assign(points, anchors)
        return np.c_[(_squares(points - anchors[nearest]) + remainders) * seen, nearest]

    def accepting(self, measures: Array) -> Self:
        """With the limits so wide that none of these samples is unlike."""
        distances, anchors = measures[~np.isnan(measures[:, 0])].T
        limits = self.limits.copy()
        np.maximum.at(limits, anchors.astype(int), ACCEPTED_MARGIN * distances)
        return replace(self, limits=limits)

    def is_unlike(self, measures: Array) -> Array:
        distances, anchors = measures.T
        return distances > self.limits[np.nan_to_num(anchors).astype(int)]

    def ranks(self, distances: Array) -> Array:
        """The share of fitted samples that are more typical. Beyond them all it still rises."""
        usual = self.usual
        top = 1 - 0.5 / len(usual)
        within = np.interp(distances, usual, np.linspace(0, top, len(usual)))
        beyond = 1 - (1 - top) * usual[-1] / distances.clip(TINY)
        return np.where(distances > usual[-1], beyond, within)


@dataclass(frozen=True)
class Novelty:
    """By view, or None for one that does not count.

    `measures` are samples by views by 2: those of `Typical`, and NaN for an absent view.
    """

    typical: tuple[Typical | None, ...]
    ranges: tuple[Array | None, ...]  # Where nearly all of each column's values but 0 lie.

    @classmethod
    def fit(cls, projections: Sequence[Projection], dataset: Dataset, counted: Array) -> Self:
        rng = default_rng(0)
        views = list(zip(projections, dataset.views, counted, strict=True))
        return cls(
            tuple(Typical.fit(p, view, rng) if counts else None for p, view, counts in views),
            tuple(_usual_ranges(p, view) if counts else None for p, view, counts in views),
        )

    def measure(self, projections: Sequence[Projection], dataset: Dataset) -> Array:
        measures = np.full((len(dataset), len(self.typical), 2), np.nan, np.float32)
        for index, typical in self._counted():
            view = dataset.views[index]
            if view.present.any():
                projection = projections[index].adapted(view)
                measures[view.present, index] = typical.measure(projection, view)
        return measures

    def accepting(self, measures: Array) -> Self:
        """So that none of these samples is unlike."""
        views = enumerate(self.typical)
        widened = (typical and typical.accepting(measures[:, index]) for index, typical in views)
        return replace(self, typical=tuple(widened))

    def is_unlike(self, measures: Array) -> Array:
        found = np.zeros(len(measures), bool)
        for index, typical in self._counted():
            found |= typical.is_unlike(measures[:, index])
        return found

    def ranks(self, measures: Array) -> Array:
        """By a sample's least typical view, allowing for how many it has. NaN if it has none."""
        found = [typical.ranks(measures[:, index, 0]) for index, typical in self._counted()]
        ranks = np.array([np.full(len(measures), np.nan), *found])
        return np.fmax.reduce(ranks) ** np.isfinite(ranks).sum(axis=0).clip(1)

    def differences(
        self, projections: Sequence[Projection], dataset: Dataset, measures: Array
    ) -> Iterator[str]:
        """A sentence for each view that as a whole differs from the fitted one."""
        for index, typical in self._counted():
            view = dataset.views[index]
            projection = projections[index]
            ranges = self.ranges[index]
            n_rows = view.present.sum()
            if n_rows < FEWEST_COMPARED:
                continue
            is_corrected = view.batch is not None and projection.batches
            columns = [] if ranges is None or is_corrected else _out_of_range(view, ranges)
            if columns:
                cure = "Check their units."
            elif typical.is_unlike(measures[:, index]).sum() > MOSTLY * n_rows:
                columns = _most_shifted(projection, view, typical.reach)
                cure = "Check that it was measured and normalised as the fitted data was."
            else:
                continue
            names = [view.columns[column] if view.columns else str(column) for column in columns]
            yield (
                f"View {view.name!r} as a whole differs from the fitted data, in the columns "
                f"{listing(names, MOST_NAMED)}. {cure}"
            )

    def _counted(self) -> list[tuple[int, Typical]]:
        return [(index, typical) for index, typical in enumerate(self.typical) if typical]


def _compared_rows(view: View) -> Array:
    limit = int(np.clip(COMPARED_CELLS // view.values.shape[1], *COMPARED_ROWS))
    return sample_rows(np.flatnonzero(view.present), limit, default_rng(0))


def _compared_cells(view: View) -> tuple[Array, Array]:
    """Some rows with NaN for 0, and how many values each column has left."""
    cells = dense(view.values[_compared_rows(view)])
    cells = np.where(cells, cells, np.nan)
    return cells, np.isfinite(cells).sum(axis=0)


def _usual_ranges(projection: Projection, view: View) -> Array | None:
    """2 by columns. Counts and words have none, since their depth is divided out."""
    if projection.scaling.preparation in BY_DEPTH:
        return None
    cells, counts = _compared_cells(view)
    ends = inner_range(cells.astype(float), OUTLYING)
    return np.where(counts >= FEWEST_IN_RANGE, ends + ROUNDING * abs(ends) * [[-1], [1]], np.nan)


def _out_of_range(view: View, ranges: Array) -> list[int]:
    """The columns in which most values lie to one side of nearly all the fitted ones."""
    cells, counts = _compared_cells(view)
    beyond = np.maximum((cells < ranges[0]).sum(axis=0), (cells > ranges[1]).sum(axis=0))
    # Among many columns, a few samples fall to one side of some by chance.
    fewest = FEWEST_COMPARED + int(np.log10(len(counts)))
    return np.flatnonzero((beyond > MOSTLY * counts) & (beyond >= fewest)).tolist()


def _most_shifted(projection: Projection, view: View, reach: float) -> list[int]:
    rows = _compared_rows(view)
    scaled = _scaled(projection.adapted(view), view, rows, reach)
    shifts = np.abs(centered(*scaled).T @ np.ones(len(rows)))
    largest = np.argsort(-shifts)[:MOST_SHIFTED]
    return largest[shifts[largest] >= shifts.max() / 2].tolist()
