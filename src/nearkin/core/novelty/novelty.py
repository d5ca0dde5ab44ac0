"""Novelty over all views, and the columns in which a whole new table differs from the fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.core.novelty.typical import Scaled, Typical
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.scaling import BY_DEPTH
from nearkin.core.rows import dense, sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.wording import listing

COMPARED_CELLS = 1 << 20
FEWEST_COMPARED = 5
MOSTLY = 0.75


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
            view, projection = dataset.views[number], projections[number]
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
