"""Plain spaces: the columns only scaled, so that groups which are plain to see stay plain."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from nearkin.core.linalg import principal_axes
from nearkin.core.model.views import Scale
from nearkin.core.preprocessing.categories import even_categories
from nearkin.core.preprocessing.gaps import filling_gaps
from nearkin.core.preprocessing.scaling import BY_DEPTH, Scaling, column_moments
from nearkin.core.preprocessing.views import Overrides, Prepared
from nearkin.core.rows import dense
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.auto.dips import has_dip
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voters import Space


def plain_spaces(
    sample: Dataset,
    dither: Callable[[Dataset], Dataset],
    prepared: Prepared,
    overrides: Overrides,
    rng: np.random.Generator,
) -> Iterator[tuple[Space, Scale | None]]:
    """Each space, and the step that places new samples in it if it has one of its own.

    They learn from the samples that have every view, since an absent view leaves a dip too.
    """
    weights, present = prepared.weights, sample.presence()
    complete = np.asarray(present[:, weights > 0].all(axis=1))
    chosen = [projection.scaling.preparation for projection in prepared.projections]
    counted = {name for name, weight in zip(chosen, weights, strict=True) if weight}
    # A single column of these means little: only a row's direction does.
    is_directional = "embeddings" in counted or any(view.kind == "words" for view in sample.views)
    if is_directional or complete.sum() < 2 * SETTINGS.least_group:
        return
    seen, known = None if complete.all() else complete, sample.take(complete)
    is_skewed = not counted.isdisjoint((*BY_DEPTH, "intensities"))

    def components(name: str, scale: Scale, weight: float) -> tuple[Space, Scale, Array]:
        table = scale.table(dither(sample))
        axes, variances = principal_axes(table[complete], SETTINGS.width, rng, power_steps=2)
        scale = replace(scale, axes=axes, noise_shares=variances[-1] / variances)
        return (
            Space(name, scale.scores(table, present), weight, seen, True, weight == 1),
            scale,
            table,
        )

    # Values that called for a logarithm speak as they are only where nothing else has dips.
    weight = complete.mean() * (0.01 if is_skewed and not overrides.preparations else 1)
    standard = standard_columns(known, weights, overrides.preparations)
    space, scale, table = components("the standardised columns", standard, weight)
    space = replace(space, setting='preparation="standard"')
    yield space, scale
    if (telling := _dipping(table[complete], space.points[complete], scale, rng)) is not None:
        name, points = "the directions with a density dip", table @ telling
        yield replace(space, name=name, points=points, is_whole=False, source=space.points), None
    if np.count_nonzero(weights) > 1:
        return
    if not is_skewed:
        yield _half_whitened(space), None
    if not counted.isdisjoint(BY_DEPTH):  # The voting rows alone are too few for sparse counts.
        at = int(weights.argmax())
        points = prepared.projections[at].components(sample.views[at])[:, : SETTINGS.width]
        yield Space("the principal components", points, 2, seen, is_linear=True), None
    elif not overrides.preparations:
        own_units = _scale(known, weights, chosen, keeps_units=True)
        space, scale, _ = components("the columns in their own units", own_units, 1)
        yield space, scale
        yield _half_whitened(space), None


def standard_columns(
    sample: Dataset, weights: Array, preparations: Mapping[str, str | None], fills: bool = True
) -> Scale:
    """As yet without components."""
    names = [preparations.get(view.name) or "standard" for view in sample.views]
    return _scale(sample, weights, names, keeps_units=False, fills=fills)


def _scale(
    sample: Dataset,
    weights: Array,
    preparations: Sequence[str],
    keeps_units: bool,
    fills: bool = True,
) -> Scale:
    columns, scalings, means, gains = [], [], [], []
    for view, name, weight in zip(sample.views, preparations, weights, strict=True):
        used = _fullest(view, -(-SETTINGS.plain_columns // int(np.count_nonzero(weights))))
        values = dense(view.values[:, used][view.present])
        if not weight:  # One idle column stands in, so that the view costs nothing.
            used, values, name = used[:1], np.zeros((1, 1)), "raw"
        scaling = Scaling.fit(values, "raw" if view.kind == "vectors" else name)
        if keeps_units:
            scaling = replace(scaling, weights=(scaling.weights > 0).astype(float))
        if len(used) == view.values.shape[1] and weight:
            scaling = even_categories(scaling, view)
        scaling = filling_gaps(scaling, values) if fills else scaling
        mean, variances = column_moments(dense(scaling(values)))
        columns.append(used)
        scalings.append(scaling)
        means.append(mean)
        gains.append(np.full(len(used), weight / np.sqrt(variances.sum() or 1)))
    return Scale(tuple(columns), tuple(scalings), np.hstack(means), np.hstack(gains), np.zeros(0))


def _fullest(view: View, limit: int) -> Array:
    """A bounded number of columns: those with the fewest zeros."""
    if (width := view.values.shape[1]) <= limit:
        return np.arange(width)
    filled = np.ravel((abs(view.values[view.present]) > 0).sum(axis=0))
    return np.sort(np.argsort(-filled, kind="stable")[:limit])


def _half_whitened(space: Space) -> Space:
    """A dominant direction is as often a nuisance, such as size, as it is the clusters."""
    points = space.points / np.sqrt(np.maximum(space.points.std(axis=0), 1e-12))
    return replace(space, name=f"{space.name}, partly whitened", points=points)


def _dipping(table: Array, points: Array, scale: Scale, rng: np.random.Generator) -> Array | None:
    """A map to the columns, or else the independent components, that have a dip.

    Independent components show the dips that a shared trend hides in every column. With many
    columns or few samples, some direction has a dip by chance, so they are not tried.
    """
    width = np.count_nonzero(table.any(axis=0))
    if not 1 < width <= SETTINGS.width:
        return None
    if (telling := has_dip(np.where(table == 0, np.nan, table))).any():
        return (
            np.eye(table.shape[1], dtype=np.float32)[:, telling] if telling.sum() < width else None
        )
    if len(table) < 2 * SETTINGS.least_group * width:
        return None
    # Gaussian directions never settle, and are of no interest.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        start = rng.standard_normal((points.shape[1],) * 2)
        whitening, rotation, _ = fastica(points.astype(float), w_init=start, max_iter=50)
    directions = (scale.axes @ (rotation @ whitening).T).astype(np.float32)
    telling = has_dip(table @ directions)
    return directions[:, telling] if telling.any() else None
