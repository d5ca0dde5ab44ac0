"""Predicting many views from each other, with one regression a view and not one a pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.core.kernel import KernelRidge
from nearkin.core.linalg import principal_axes
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array

WIDTH = 64
ANCHORS = 9000  # For all views together, which bounds the model's size.
ANCHORS_A_VIEW = (300, 1500)


@dataclass(frozen=True)
class Hub:
    """Each view predicts the principal components of all views, and those predict each view."""

    weights: Array
    regressions: tuple[KernelRidge | None, ...]
    axes: Array

    @classmethod
    def fit(
        cls, points: Sequence[Array], present: Array, weights: Array, rng: np.random.Generator
    ) -> "Hub":
        """Takes samples that have at least two of the views that count."""
        limit = int(np.clip(ANCHORS // np.count_nonzero(weights), *ANCHORS_A_VIEW))
        usable = present & (weights > 0)
        anchors = [sample_rows(np.flatnonzero(has), limit, rng) for has in usable.T]

        def fitted_to(joined: Array) -> "Hub":
            axes = principal_axes(joined, WIDTH, rng)[0]
            regressions = (
                KernelRidge.fit_on_means(view[rows], joined[rows] @ axes, view[rows])
                if len(rows)
                else None
                for view, rows in zip(points, anchors, strict=True)
            )
            return cls(weights, tuple(regressions), axes)

        # At first a gap is 0, and the view makes up for that where it is present.
        gains = weights / np.maximum(present.mean(axis=0, dtype=np.float32), 0.5)
        hub = fitted_to(np.hstack([g * view for g, view in zip(gains, points, strict=True) if g]))
        if present[:, weights > 0].all():
            return hub
        return fitted_to(hub.join(points, present, hub.votes(points, present)))

    def votes(self, points: Sequence[Array], present: Array) -> Array:
        """Samples by views by components. A sample that has every view needs none."""
        has_gaps = ~present[:, self.weights > 0].all(axis=1)
        votes = np.zeros((*present.shape, self.axes.shape[1]), np.float32)
        for view, regression in enumerate(self.regressions):
            if regression is not None and (rows := present[:, view] & has_gaps).any():
                votes[rows, view] = regression(points[view][rows])
        return votes

    def join(
        self, points: Sequence[Array], present: Array, votes: Array, leave_out: int = -1
    ) -> Array:
        """The weighted views side by side, each absent one but `leave_out` as the others vote."""
        says = present * self.weights * [r is not None for r in self.regressions]
        says /= np.maximum(says.sum(axis=1, keepdims=True), 1e-12)
        joined = (says[:, None] @ votes)[:, 0] @ self.axes.T
        counted = np.flatnonzero(self.weights).tolist()
        ends = np.cumsum([points[view].shape[1] for view in counted])
        for view, part in zip(counted, np.split(joined, ends[:-1], axis=1), strict=True):
            kept = present[:, view, None] | (view == leave_out)
            np.copyto(part, self.weights[view] * points[view], where=kept)
        return joined
