"""Novelty: how far new rows lie from the fitted ones, in each view and over all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.wording import listing
from nearkin.numerics.kmeans import GROUP_SIZE, assign, assign_to_large, cluster_means, rough_kmeans
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import dense, in_blocks, row_cells, row_lengths, sample_rows
from nearkin.preprocessing.batches import centered
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.scaling import BY_DEPTH

WIDTH = 48
ANCHORS = 256
LEARNED_CELLS = 1 << 22
LEARNED_ROWS = (400, 2000)
FOLDS = 4
ENOUGH_HELD_OUT = 400
SHRINKAGE = 0.1
USUAL_SHARE = 0.99
COMPARED_CELLS = 1 << 20
FEWEST_COMPARED = 5
MOSTLY = 0.75


@dataclass(frozen=True)
class Scaled:
    """Some rows of a view as the fit scales them, with the origin of each row's batch."""

    values: Matrix
    origins: Array
    batches: Array

    @classmethod
    def of(cls, projection: Projection, view: View, rows: Array, reach: float) -> Self:
        """Values are clipped `reach` times the fit's own range further out than the fit does."""
        scaling = projection.scaling
        slack = reach * (scaling.high - scaling.low)
        scaling = replace(
            scaling, low=scaling.low - slack, high=scaling.high + slack, expected=None
        )
        return cls(scaling(view.values[rows]), projection.means, projection.batch_rows(view)[rows])

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], batches=self.batches[rows])

    def centered(self) -> Array:
        return centered(self.values, self.origins, self.batches)

    def n_entries(self) -> Array:
        """Each row's cells that are not 0."""
        if isinstance(self.values, sparse.csr_array):
            return self.values.count_nonzero(axis=1)
        return (abs(self.values) > 0).sum(axis=1)

    def squares(self) -> Array:
        """The squared lengths of sparse rows from their origins."""
        values = sparse.csr_array(self.values, dtype=float)
        products = (values @ self.origins.T)[np.arange(len(self.batches)), self.batches]
        own = np.square(row_lengths(self.origins))[self.batches]
        return values.power(2).sum(axis=1) - 2 * products + own


@dataclass(frozen=True)
class Typical:
    axes: Array  # Orthonormal.
    anchors: Array  # Means of several rows, along the axes.
    whitening: Array
    remainder_weight: float
    usual: Array  # Quantiles of the distances of rows that were held out.
    limits: Array  # For each anchor, the distance beyond which a row is unlike anything fitted.
    reach: float = 3.0
    fewest: float = 0.0  # Nearly every fitted row of counts or words has so many that are not 0.

    @classmethod
    def fit(cls, projection: Projection, view: View, rng: np.random.Generator) -> Self:
        values = view.values
        cells = values.nnz // len(view.present) + 1 if hasattr(values, "nnz") else values.shape[1]
        limit = int(np.clip(LEARNED_CELLS // cells, *LEARNED_ROWS))
        rows = sample_rows(np.flatnonzero(view.present), limit, rng)
        scaled = Scaled.of(projection, view, rows, cls.reach)
        folds = rng.permutation(len(rows)) % FOLDS
        held_out = list[float]()
        # A row lies nearer to what was learned with it than any new row will.
        for fold in range(FOLDS if len(rows) >= 2 * FOLDS else 0):
            fitted = cls._learn(scaled.take(np.flatnonzero(folds != fold)), rng)
            measures = fitted._measure(scaled.take(np.flatnonzero(folds == fold)))
            # Each fit has a unit of its own, which shrinks as it has more rows.
            held_out += (measures[:, 0] / fitted.remainder_weight).tolist()
            if len(held_out) >= ENOUGH_HELD_OUT:
                break
        else:
            fitted = cls._learn(scaled, rng)
        if not held_out:
            return fitted
        # The columns were scaled with the held-out rows, which drew those in a little too.
        distances = np.array(held_out) * fitted.remainder_weight * (1 + 6 / len(rows))
        middle, edge = np.quantile(distances, [0.5, USUAL_SHARE])
        # The fewer the rows, the less surely their edge is known.
        farthest = edge + (edge - middle) * (0.1 + 20 / len(held_out))
        usual = np.quantile(distances, np.linspace(0, 1, min(len(held_out), 200)))
        limits = np.full(len(fitted.anchors), max(farthest, 1.0))
        fewest = (
            np.quantile(scaled.n_entries(), 0.05)
            if projection.scaling.preparation in BY_DEPTH
            else 0
        )
        return replace(fitted, usual=usual, limits=limits, fewest=float(fewest))

    @classmethod
    def _learn(cls, scaled: Scaled, rng: np.random.Generator) -> Self:
        rows = scaled.centered()
        n_rows = len(scaled.batches)
        axes, variances = principal_axes(rows, int(np.clip(n_rows // 3, 1, WIDTH)), rng, 1)
        points = rows @ axes
        centers = rough_kmeans(points, int(np.clip(n_rows // 4, 1, ANCHORS)), rng, steps=3)
        labels = assign_to_large(points, centers, GROUP_SIZE)
        anchors = cluster_means(points, labels, labels.max() + 1)
        within = (points - anchors[labels]).astype(float)
        spreads, directions = np.linalg.eigh(within.T @ within / n_rows)
        typical = spreads.mean() + 1e-3 * variances.mean()
        whitening = directions / np.sqrt(spreads.clip(0) + SHRINKAGE * typical)
        no_limits = np.full(len(anchors), np.inf)
        return cls(axes, anchors, whitening.astype(np.float32), 1 / typical, np.ones(1), no_limits)

    def measure(self, projection: Projection, view: View) -> Array:
        """Samples by 2: the squared distance and the nearest anchor. NaN for an absent sample."""
        rows = np.flatnonzero(view.present)
        found = np.full((len(view.present), 2), np.nan)
        if len(rows):
            found[rows] = in_blocks(
                lambda part: self._measure(Scaled.of(projection, view, rows[part], self.reach)),
                len(rows),
                len(self.anchors) + row_cells(view.values),
            )
        return found

    def _measure(self, scaled: Scaled) -> Array:
        rows = scaled.centered()
        seen = np.ones(len(scaled.batches))
        if isinstance(scaled.values, np.ndarray):
            gaps = np.isnan(scaled.values)
            if len(holed := np.flatnonzero(gaps.any(axis=1))):
                rows[holed] = self._completed(rows[holed], gaps[holed])
                seen[holed] = 1 - gaps[holed].mean(axis=1)  # A guess must not make a row novel.
        squares = np.square(row_lengths(rows)) if isinstance(rows, np.ndarray) else scaled.squares()
        if self.fewest:  # A short text or a shallow cell lies far out by its noise alone.
            seen *= np.minimum(scaled.n_entries() / self.fewest, 1)
        points = rows @ self.axes
        remainders = (squares - np.square(row_lengths(points))).clip(0) * self.remainder_weight
        points = points @ self.whitening
        anchors = self.anchors @ self.whitening
        nearest = assign(points, anchors)
        distances = np.square(row_lengths(points - anchors[nearest]))
        return np.c_[(distances + remainders) * seen, nearest]

    def _completed(self, rows: Array, gaps: Array) -> Array:
        """With the gaps filled from the anchor that is nearest in the other columns."""
        anchors = self.anchors @ self.axes.T
        misfits = (~gaps).astype(np.float32) @ np.square(anchors).T - 2 * rows @ anchors.T
        return np.where(gaps, anchors[misfits.argmin(axis=1)], rows)

    def accepting(self, measures: Array) -> Self:
        """With the limits so wide that none of these samples is unlike."""
        limits, (distances, anchors) = self.limits.copy(), measures[~np.isnan(measures[:, 0])].T
        np.maximum.at(limits, anchors.astype(int), 1.01 * distances)
        return replace(self, limits=limits)

    def is_unlike(self, measures: Array) -> Array:
        return measures[:, 0] > self.limits[np.nan_to_num(measures[:, 1]).astype(int)]

    def ranks(self, measures: Array) -> Array:
        """The share of fitted samples that are more typical. Beyond them all it still rises."""
        distances = measures[:, 0]
        top = 1 - 0.5 / len(self.usual)
        within = np.interp(distances, self.usual, np.linspace(0, top, len(self.usual)))
        beyond = 1 - (1 - top) * self.usual[-1] / np.maximum(distances, 1e-30)
        return np.where(distances > self.usual[-1], beyond, within)


@dataclass(frozen=True)
class Novelty:
    """By view, or None for one that does not count. `measures` are samples by views by 2."""

    typical: tuple[Typical | None, ...]
    ranges: tuple[Array | None, ...]  # Where nearly all of each column's values but 0 lie.

    @classmethod
    def fit(cls, projections: Sequence[Projection], dataset: Dataset, counted: Array) -> Self:
        rng = np.random.default_rng(0)
        views = list(zip(projections, dataset.views, counted, strict=True))
        return cls(
            tuple(Typical.fit(p, view, rng) if counts else None for p, view, counts in views),
            tuple(_usual_ranges(p, view) if counts else None for p, view, counts in views),
        )

    def measure(self, projections: Sequence[Projection], dataset: Dataset) -> Array:
        measures = np.full((len(dataset), len(self.typical), 2), np.nan, np.float32)
        for view, typical in self._counted():
            own = dataset.views[view]
            measures[:, view] = typical.measure(projections[view].adapted(own), own)
        return measures

    def accepting(self, measures: Array) -> Self:
        """So that none of these samples is unlike."""
        views = enumerate(self.typical)
        return replace(self, typical=tuple(t and t.accepting(measures[:, v]) for v, t in views))

    def is_unlike(self, measures: Array) -> Array:
        found = [typical.is_unlike(measures[:, view]) for view, typical in self._counted()]
        return np.any([np.zeros(len(measures), bool), *found], axis=0)

    def ranks(self, measures: Array) -> Array:
        """By a sample's least typical view, allowing for how many it has. NaN if it has none."""
        found = [typical.ranks(measures[:, view]) for view, typical in self._counted()]
        ranks = np.array([np.full(len(measures), np.nan), *found])
        return np.fmax.reduce(ranks) ** np.count_nonzero(~np.isnan(ranks), axis=0).clip(1)

    def differences(
        self, projections: Sequence[Projection], dataset: Dataset, measures: Array
    ) -> Iterator[str]:
        """A sentence for each view that as a whole differs from the fitted one."""
        for number, typical in self._counted():
            view = dataset.views[number]
            projection = projections[number]
            if (n_rows := np.count_nonzero(view.present)) < FEWEST_COMPARED:
                continue
            is_corrected = view.batch is not None and bool(projection.batches)
            ranges = None if is_corrected else self.ranges[number]
            if columns := [] if ranges is None else _out_of_range(view, ranges):
                cure = "Check their units."
            elif typical.is_unlike(measures[:, number]).sum() > MOSTLY * n_rows:
                columns = _most_shifted(projection, view, typical.reach)
                cure = "Check that it was measured and normalised as the fitted data was."
            else:
                continue
            yield (
                f"View {view.name!r} as a whole differs from the fitted data, in the columns "
                f"{listing(columns, 8)}. {cure}"
            )

    def _counted(self) -> list[tuple[int, Typical]]:
        return [(view, typical) for view, typical in enumerate(self.typical) if typical]


def _compared_rows(view: View) -> Array:
    limit = int(np.clip(COMPARED_CELLS // view.values.shape[1], 100, 2000))
    return sample_rows(np.flatnonzero(view.present), limit, np.random.default_rng(0))


def _usual_ranges(projection: Projection, view: View) -> Array | None:
    """Counts and words have none, since their depth is divided out. Each end is a mean of 3."""
    if projection.scaling.preparation in BY_DEPTH:
        return None
    cells = dense(view.values[_compared_rows(view)]).astype(float)
    cells = np.sort(np.where(cells == 0, np.nan, cells), axis=0)
    counts = np.count_nonzero(~np.isnan(cells), axis=0)
    inward = counts // 100 + np.arange(3)[:, None]
    ends = [inward.clip(0, len(cells) - 1), (counts - 1 - inward).clip(0)]
    low, high = (np.take_along_axis(cells, rows, 0).mean(axis=0) for rows in ends)
    slack = 1e-6 * np.abs([low, high]).max(axis=0)
    return np.where(counts >= 4 * FEWEST_COMPARED, [low - slack, high + slack], np.nan)


def _out_of_range(view: View, ranges: Array) -> list[str]:
    """The columns in which most values lie to one side of nearly all the fitted ones."""
    cells = dense(view.values[_compared_rows(view)])
    cells = np.where(cells == 0, np.nan, cells)
    counts = np.count_nonzero(~np.isnan(cells), axis=0)
    beyond = np.maximum((cells < ranges[0]).sum(axis=0), (cells > ranges[1]).sum(axis=0))
    # Among many columns, a few samples fall to one side of some by chance.
    is_out = (beyond > MOSTLY * counts) & (beyond >= FEWEST_COMPARED + np.log10(len(counts)) // 1)
    return _names(view, np.flatnonzero(is_out))


def _most_shifted(projection: Projection, view: View, reach: float) -> list[str]:
    rows = _compared_rows(view)
    shifts = Scaled.of(projection.adapted(view), view, rows, reach).centered().T @ np.ones(
        len(rows)
    )
    largest = np.argsort(-np.abs(shifts))[:5]
    return _names(view, largest[np.abs(shifts[largest]) >= np.abs(shifts).max() / 2])


def _names(view: View, columns: Array) -> list[str]:
    return [view.columns[column] if view.columns else str(column) for column in columns.tolist()]
