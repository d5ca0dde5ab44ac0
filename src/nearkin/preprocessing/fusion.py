"""Several views with gaps, as one complete table of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Self

import numpy as np
from numpy.random import Generator

from nearkin.data.dataset import Array
from nearkin.numerics.linalg import FIT_ROWS, Reduction, principal_axes
from nearkin.numerics.ridge import KernelRidge
from nearkin.numerics.rows import in_blocks, row_shares, sample_rows

PAIRWISE_VIEWS = 6  # A regression for each pair is a little better, but more views need a `Hub`.
REGRESSION_ANCHORS = 1500  # The samples with both views from which a pair's regression learns.
POOLED_ROWS = 2100  # So many that have its source view make its anchors.
HUB_WIDTH = 64
HUB_ANCHORS = 9000  # For all views together, which bounds the model's size.
ANCHORS_A_VIEW = (300, 1500)
JOINED_WIDTH = 64
WHITENING = 0.2  # Joining adds up what the views share, which would drown the finer differences.


@dataclass(frozen=True)
class Hub:
    """Each view predicts the principal components of all views, and those predict each view."""

    weights: Array
    regressions: tuple[KernelRidge | None, ...]
    axes: Array  # The joined views' columns by components.

    @classmethod
    def fit(cls, points: Sequence[Array], present: Array, weights: Array, rng: Generator) -> "Hub":
        """Takes samples that have at least two of the views that count."""
        limit = int(np.clip(HUB_ANCHORS // np.count_nonzero(weights), *ANCHORS_A_VIEW))
        usable = present & (weights > 0)
        anchors = [sample_rows(np.flatnonzero(has), limit, rng) for has in usable.T]

        def fitted_to(joined: Array) -> "Hub":
            axes = principal_axes(joined, HUB_WIDTH, rng)[0]
            regressions = (
                KernelRidge.fit_on_means(view[rows], joined[rows] @ axes, view[rows])
                if len(rows)
                else None
                for view, rows in zip(points, anchors, strict=True)
            )
            return cls(weights, tuple(regressions), axes)

        # At first a gap is 0, and the view makes up for that where it is present.
        gains = weights / np.maximum(present.mean(axis=0, dtype=np.float32), 1 / 2)
        hub = fitted_to(_side_by_side(points, gains))
        if present[:, weights > 0].all():
            return hub
        return fitted_to(hub.join(points, present, hub.votes(points, present)))

    def votes(self, points: Sequence[Array], present: Array) -> Array:
        """Samples by views by components. A sample that has every view needs none."""
        has_gaps = ~present[:, self.weights > 0].all(axis=1)
        votes = np.zeros((*present.shape, self.axes.shape[1]), np.float32)
        for view, regression in enumerate(self.regressions):
            rows = present[:, view] & has_gaps
            if regression and rows.any():
                votes[rows, view] = regression(points[view][rows])
        return votes

    def join(
        self, points: Sequence[Array], present: Array, votes: Array, leave_out: int = -1
    ) -> Array:
        """The weighted views side by side, each absent one but `leave_out` as the others vote."""
        says = row_shares(present * self.weights * [own is not None for own in self.regressions])
        joined = (says[:, None] @ votes)[:, 0] @ self.axes.T
        counted = np.flatnonzero(self.weights).tolist()
        ends = np.cumsum([points[view].shape[1] for view in counted])
        for view, part in zip(counted, np.split(joined, ends[:-1], axis=1), strict=True):
            kept = present[:, view, None] | (view == leave_out)
            np.copyto(part, self.weights[view] * points[view], where=kept)
        return joined


@dataclass(frozen=True)
class ViewRegression:
    """Predicts one view's points from another's, as learned from samples that have both."""

    source: int
    target: int
    ridge: KernelRidge


@dataclass(frozen=True)
class Fusion:
    """Takes each view's points, and `present` (samples by views)."""

    weights: Array
    regressions: tuple[ViewRegression, ...]
    reduction: Reduction | None
    hub: Hub | None = None

    @classmethod
    def fit(cls, points: Sequence[Array], present: Array, weights: Array, rng: Generator) -> Self:
        counted = np.flatnonzero(weights).tolist()
        fusion = cls(weights.astype(np.float32), (), None)
        if len(counted) < 2:
            return fusion
        n_present = present[:, counted].sum(axis=1)
        if len(counted) <= PAIRWISE_VIEWS:
            fusion = replace(fusion, regressions=_pairwise(points, present, counted, rng))
        elif n_present.max() > 1:
            rows = sample_rows(np.flatnonzero(n_present > 1), FIT_ROWS, rng)
            hub = Hub.fit([view[rows] for view in points], present[rows], fusion.weights, rng)
            fusion = replace(fusion, hub=hub)
        rows = sample_rows(np.flatnonzero(n_present), FIT_ROWS, rng)
        joined = fusion.join([view[rows] for view in points], present[rows])
        return replace(fusion, reduction=Reduction.fit(joined, JOINED_WIDTH, rng, WHITENING))

    def __call__(self, points: Sequence[Array], present: Array) -> Array:
        """Features of length 1, and zeros for a sample that has no view that counts."""
        reduction = self.reduction
        if reduction is None:
            return points[int(self.weights.argmax())]

        def fuse(rows: slice) -> Array:
            joined = self.join([view[rows] for view in points], present[rows])
            return reduction(joined) * joined.any(axis=1, keepdims=True)

        return in_blocks(fuse, len(present), sum(view.shape[1] for view in points))

    def join(self, points: Sequence[Array], present: Array, leave_out: int = -1) -> Array:
        """The weighted views side by side, each absent one but `leave_out` predicted."""
        if self.hub is not None:
            return self.hub.join(points, present, self.hub.votes(points, present), leave_out)
        points = [view.copy() for view in points]
        known = present.copy()
        regressions = [link for link in self.regressions if link.target != leave_out]
        # Later rounds reach views that share no sample with those that a sample has.
        for _ in points[1:]:
            votes = np.zeros(known.shape, np.float32)
            for link in regressions:
                rows = known[:, link.source] & ~known[:, link.target]
                if rows.any():
                    weight = self.weights[link.source]
                    guess = link.ridge(points[link.source][rows])
                    points[link.target][rows] += weight * guess
                    votes[rows, link.target] += weight
            for view, total in zip(points, votes.T, strict=True):
                view[total > 0] /= total[total > 0, None]
            known |= votes > 0
        return _side_by_side(points, self.weights)


def _side_by_side(points: Sequence[Array], weights: Array) -> Array:
    """The views that have a weight, times that weight."""
    return np.hstack(
        [weight * view for weight, view in zip(weights, points, strict=True) if weight]
    )


def _pairwise(
    points: Sequence[Array], present: Array, views: Sequence[int], rng: Generator
) -> tuple[ViewRegression, ...]:
    regressions = []
    for source, target in permutations(views, 2):
        both = np.flatnonzero(present[:, source] & present[:, target])
        if len(both):
            rows = sample_rows(both, REGRESSION_ANCHORS, rng)
            pool = points[source][sample_rows(np.flatnonzero(present[:, source]), POOLED_ROWS, rng)]
            ridge = KernelRidge.fit_on_means(points[source][rows], points[target][rows], pool)
            regressions.append(ViewRegression(source, target, ridge))
    return tuple(regressions)
