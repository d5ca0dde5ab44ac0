"""Filling the rows that a view lacks, in its original units."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from nearkin.data.dataset import Array
from nearkin.model.imputation.evidence import Evidence
from nearkin.model.imputation.target import Target
from nearkin.numerics.ridge import KernelRidge, smoother, tune
from nearkin.numerics.rows import sample_rows

# Takes the numbers of some rows of the data set, and gives their guessed values.
Guess: TypeAlias = Callable[[Array], Array]
# Takes the points of all views, which of them are present, and a view; gives that view's points.
Decoder: TypeAlias = Callable[[Sequence[Array], Array, int], Array]


def regress_rows(evidence: Evidence, target: Target, n_rows: int) -> Guess:
    """Kernel ridge regression of a view on the other views and on the graph neighbourhood.

    `n_rows` is how many rows will be asked about. It only chooses the quicker order of work.
    """
    reference = evidence.reference
    index = target.index
    known = target.known
    settings = reference.settings
    near = reference.surroundings
    rows = np.flatnonzero(known.present)
    given = evidence.direction(evidence.examples(rows, index), None if near is None else near[rows])
    usable = np.flatnonzero(given.any(axis=1))
    usable = reference.examples(usable, target.width)[: settings.examples]
    if len(usable) < 2:
        return lambda rows: target.restored(np.zeros((len(rows), 1)), rows)
    given = given[usable]
    residuals = _without_gaps(target.residuals(known, rows[usable]))
    if near is None:
        rng = np.random.default_rng(0)
        tried = sample_rows(len(given), settings.tuning_rows, rng)
        standard = residuals[tried]
        standard /= np.maximum(residuals.std(axis=None if settings.tunes_in_units else 0), 1e-12)
        sharpness, ridge = tune(given[tried], standard, rng)
    else:
        sharpness = 1.5
        ridge = settings.graph_ridge
    is_wide = target.width > n_rows
    regression = (
        smoother(given, sharpness, ridge)
        if is_wide
        else KernelRidge.fit(given, residuals, sharpness, ridge)
    )

    def guess(rows: Array) -> Array:
        asked = evidence.direction(evidence.others(rows, index), evidence.near(rows))
        predicted = regression(asked) * asked.any(axis=1, keepdims=True)
        return target.restored(predicted @ residuals if is_wide else predicted, rows)

    return guess


def decode_rows(evidence: Evidence, target: Target, decoder: Decoder) -> Guess:
    """A network's output, taken back to the original units by least squares."""
    known = target.known
    index = target.index
    rows = evidence.reference.examples(np.flatnonzero(known.present), target.width)
    points = evidence.reference_points[index][rows]
    center = points.mean(axis=0)
    inverse = np.linalg.pinv(points - center, 1e-3) @ _without_gaps(target.residuals(known, rows))

    def guess(rows: Array) -> Array:
        others = evidence.others(rows, index)
        decoded = decoder(others.points, others.present, index)
        return target.restored((decoded - center) @ inverse, rows)

    return guess


def _without_gaps(residuals: Array) -> Array:
    residuals[np.isnan(residuals)] = 0
    return residuals
