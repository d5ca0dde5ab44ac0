"""The spaces in which the voters look at tables. No one way to scale suits every table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator, default_rng
from scipy.linalg import polar
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.dips import LEAST_GROUP, has_dip
from nearkin.methods.consensus.voters import WIDTH, Space
from nearkin.model.steps import Scale
from nearkin.numerics.graphs import Walk, neighbor_matrix
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import dense
from nearkin.numerics.statistics import column_moments
from nearkin.preprocessing.fusion import PAIRWISE_VIEWS
from nearkin.preprocessing.projection import WIDEST, filling_gaps
from nearkin.preprocessing.scaling import BY_DEPTH, Scaling, even_categories
from nearkin.preprocessing.weighting import Overrides, Prepared, fullest_columns

DECAY = 0.9  # With it, the last hop carries 12% of the first.
HOPS = 20
ICA_STEPS = 50  # A direction with a dip settles in far fewer.


def smoothed_features(prepared: Prepared, features: Array, rows: Array, k: int) -> Array:
    """These rows' features, diffused among their `k` nearest by all views, and by each view."""

    def neighbors(points: Array, present: Array) -> csr_array:
        return neighbor_matrix(nearest_others(points[rows], present[rows], k), len(rows))

    graph = neighbors(features, np.ones(len(features), bool))
    shares = prepared.weights / prepared.weights.sum()
    # One of many views adds little to what they say together.
    if 1 < np.count_nonzero(shares) <= PAIRWISE_VIEWS:
        for view in np.flatnonzero(shares):
            graph += 2 * shares[view] * neighbors(prepared.points[view], prepared.present[:, view])
    return Walk(graph + graph.T, balance=1).diffuse(features[rows], DECAY, HOPS)


def linear_spaces(
    exact: Dataset,
    blurred: Dataset,
    prepared: Prepared,
    overrides: Overrides,
    rng: Generator,
) -> Iterator[Space]:
    """The voting samples with their columns only scaled, so that plain groups stay plain.

    These spaces learn from the samples that have every view, since an absent view leaves a dip.
    """
    weights = prepared.weights
    present = exact.presence()
    complete = present[:, weights > 0].min(axis=1)
    chosen = np.array([projection.scaling.preparation for projection in prepared.projections])
    # Plain columns keep batch effects. In prose and embeddings only a row's direction has meaning.
    is_unfit = any(view.batch is not None or view.kind == "words" for view in exact.views)
    if is_unfit or "embeddings" in chosen[weights > 0] or complete.sum() < 2 * LEAST_GROUP:
        return

    def space(name: str, preparations: Sequence[str], keeps_units: bool) -> Space:
        scale = _scale(exact.take(complete), weights, preparations, keeps_units)
        table = scale.table(blurred)
        axes, variances = principal_axes(table[complete], WIDTH, rng, power_steps=2)
        scale = replace(scale, axes=axes, noise_shares=variances[-1] / variances)
        return Space(name, scale.scores(table, present), complete, (scale,))

    preparations = [overrides.preparations.get(view.name) or "measurements" for view in exact.views]
    standard = space("the standardised columns", preparations, keeps_units=False)
    yield standard
    yield from dipping_directions(standard, blurred)
    if np.count_nonzero(weights) > 1:
        return
    only = weights.argmax()
    if chosen[only] in BY_DEPTH:  # The voting rows alone are too few to fit sparse counts.
        points = prepared.projections[only].components(blurred.views[only])
        yield Space("the principal components", points[:, :WIDTH], complete)
    elif not overrides.preparations:
        yield space("the columns in their own units", list(chosen), keeps_units=True)


def dipping_directions(standard: Space, blurred: Dataset) -> Iterator[Space]:
    """The columns of a narrow table that have a dip, or else its independent components that do.

    Independent components show the dips that a shared trend hides in every column.
    """
    table = cast(Scale, standard.steps[0]).table(blurred)
    own = table[standard.seen]
    width = np.count_nonzero(own.any(axis=0))
    if not 1 < width <= WIDTH:
        return
    points = table[:, [has_dip(column[column != 0]) for column in own.T]]  # 0 is a gap.
    # With few samples for each column, some direction has a dip by chance.
    if not points.size and len(own) >= 2 * LEAST_GROUP * width:
        points = standard.points @ _independent_axes(standard.own)
        points = points[:, list(map(has_dip, points[standard.seen].T))]
    if points.size:
        yield Space("the directions with a density dip", points, standard.seen)


def _independent_axes(components: Array) -> Array:
    """FastICA (Hyvärinen 1999), from principal components. Gaussian directions never settle."""
    scales = 1 / np.maximum(components.std(axis=0, dtype=float), TINY)
    white = (components - components.mean(axis=0)) * scales
    rotation = default_rng(0).standard_normal((len(scales), len(scales)))
    for _ in range(ICA_STEPS):
        bent = np.tanh(white @ rotation)
        rotation = polar(white.T @ bent - rotation * (1 - bent**2).sum(axis=0))[0]
    return scales[:, None] * rotation


def _scale(
    sample: Dataset, weights: Array, preparations: Sequence[str], keeps_units: bool
) -> Scale:
    """The step that sets the scaled views side by side, as yet without components."""
    parts = []
    for view, preparation, weight in zip(sample.views, preparations, weights, strict=True):
        # One column stands in for a view without weight, so that it costs nothing.
        used = fullest_columns(view, WIDEST // sum(weights > 0) + 1 if weight else 1)
        values = dense(view.values[:, used]) if weight else np.zeros((1, 1))
        scaling = Scaling.fit(
            values, "raw" if view.kind == "vectors" or not weight else preparation
        )
        if keeps_units:
            scaling = replace(scaling, weights=np.sign(scaling.weights))
        if weight and len(used) == view.values.shape[1]:
            scaling = even_categories(scaling, view)
        scaling = filling_gaps(scaling, values)
        means, variances = column_moments(dense(scaling(values)))
        gains = np.full(len(used), weight / np.sqrt(variances.sum() or 1))
        parts.append((used, scaling, means, gains))
    columns, scalings, means, gains = zip(*parts, strict=True)
    return Scale(columns, scalings, np.hstack(means), np.hstack(gains), np.zeros(0))
