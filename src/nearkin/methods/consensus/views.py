"""The default method for one table or several."""

from math import isqrt

import numpy as np
from numpy.random import Generator, default_rng

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import listing
from nearkin.methods.consensus.anchors import anchor
from nearkin.methods.consensus.dips import separated_groups
from nearkin.methods.consensus.spaces import linear_spaces, smoothed_features
from nearkin.methods.consensus.structure import are_cuts, respect_groups, views_structure
from nearkin.methods.consensus.summary import SECOND_GROUPING, result
from nearkin.methods.consensus.ties import Untied, distinct_rows, untie
from nearkin.methods.consensus.vote import Vote, hold_vote
from nearkin.methods.consensus.voters import WIDTH, Space, Voter, space_voters, voting_rows
from nearkin.methods.fitted import Fitted
from nearkin.model.steps import Fuse, Linear, Model
from nearkin.numerics.linalg import Reduction, principal_axes
from nearkin.numerics.rows import unit_rows
from nearkin.numerics.statistics import classify, contingency, discriminants, entropy, information
from nearkin.preprocessing.fusion import JOINED_WIDTH, Fusion
from nearkin.preprocessing.scaling import BY_DEPTH
from nearkin.preprocessing.weighting import Overrides, Prepared, prepare, project

SMOOTHING_ROWS = 5000  # More than vote, so that each has nearer neighbours.
SMOOTHING_NEIGHBORS = 10  # So few rarely reach another cluster.
CURVED = 0.05  # The share of the samples that flat borders between curved groups misplace.
CUT_ACROSS = 0.75  # Clusters that explain less of a grouping's entropy cut across it.
SKEWED = (*BY_DEPTH, "intensities")  # The preparations that take a logarithm.


def fit_views(
    dataset: Dataset, overrides: Overrides, allowed: range, n_neighbors: int | None, seed: int
) -> Fitted:
    """Cluster views into one of the `allowed` numbers of clusters."""
    # With streams of their own, a view that is prepared and then ignored changes no later draw.
    untying, preparing, rng = default_rng(seed).spawn(3)

    # Prepare the views. `features` is samples by components, without ties.
    distinct = distinct_rows(dataset, max(allowed.start, 2))
    trusted = {*overrides.preparations, *overrides.weights}
    untied, unrelated = untie(dataset.take(distinct), trusted, untying)
    prepared = prepare(untied.exact, overrides, preparing)
    fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
    features = fusion(project(prepared.projections, untied.blurred), prepared.present)

    # A larger sample is smoothed, and a part of it votes.
    pool = voting_rows(features, allowed.start, rng, SMOOTHING_ROWS)
    voting = voting_rows(features[pool], allowed.start, rng)
    rows = pool[voting]
    sample = Untied(untied.exact.take(rows), untied.blurred.take(rows))

    # Make the spaces.
    width = max(WIDTH, 2 * allowed.start)
    n_neighbors = n_neighbors or min(isqrt(len(pool) // 2), SMOOTHING_NEIGHBORS)
    smoothed = smoothed_features(prepared, features, pool, n_neighbors)
    centered = features[rows] - features[rows].mean(axis=0)
    axes = Linear(principal_axes(centered, max(width, JOINED_WIDTH), rng)[0])
    linear = list(linear_spaces(*sample, prepared, overrides, rng))
    spaces = [
        Space("the smoothed features", Reduction.fit(smoothed, width, rng)(smoothed[voting])),
        Space("the prepared features", unit_rows(axes(features[rows])), steps=(Fuse(), axes)),
        *linear,
    ]

    # Vote, let separated groups have the last word, and test what was found.
    voters = space_voters(spaces, allowed, rng)
    vote = hold_vote(voters, allowed, rng)
    notes = _left_out(untied.exact, prepared, overrides, unrelated)
    if linear:
        is_skewed = any(one.scaling.preparation in SKEWED for one in prepared.projections)
        vote, second = _separate(vote, linear, voters, is_skewed, allowed, rng)
        notes += second
    structure = views_structure(prepared.projections, sample, vote.labels)

    # The model places samples in whichever space keeps the vote's clusters best.
    models = [Model(prepared.projections, fusion, own.steps) for own in spaces if own.steps]
    best, clusters = anchor(vote, [model.place(sample.exact) for model in models], rng)
    fitted = Fitted(models[best], models[best].place(dataset), clusters, prepared.weights)
    return result(
        fitted, vote, distinct[rows], structure, allowed, notes, {"n_neighbors": n_neighbors}
    )


def _separate(
    vote: Vote,
    linear: list[Space],
    voters: list[Voter],
    is_skewed: bool,
    allowed: range,
    rng: Generator,
) -> tuple[Vote, list[str]]:
    """The vote after the finest separated groups of any linear space, and a note on others."""
    found = [separated_groups(space, voters, rng) for space in linear]
    groups = max(found, key=np.max)
    notes = []
    # Values that called for a logarithm speak as they are only where their logarithms have no dip.
    if is_skewed and found[-1].any():
        groups = found[-1]
        explained = information(contingency(found[0], vote.labels))
        if found[0].any() and explained < CUT_ACROSS * entropy(np.bincount(found[0])):
            notes = [SECOND_GROUPING.format(linear[0].name, 'preparation="standard"')]
    points = linear[-1 if is_skewed else 0].points
    # K-means cannot follow groups that no flat border separates, so the vote is no guide there.
    is_curved = (classify(points, discriminants(points, groups)) != groups).mean() > CURVED

    def is_whole(own: Array) -> bool:
        return is_curved or are_cuts(points[own], vote.labels[own], may_be_even=False)

    return respect_groups(vote, groups, is_whole, allowed), notes


def _left_out(
    dataset: Dataset, prepared: Prepared, overrides: Overrides, unrelated: list[str]
) -> list[str]:
    """Notes on the columns and the views that do not count."""
    notes = []
    if unrelated:
        notes.append(
            f"Left out of the clustering, as categories or codes that relate to no other column: "
            f"{listing(unrelated)}. Give their view a weight in view_weights to keep them."
        )
    unplaced = ~prepared.present[:, prepared.weights > 0].any(axis=1)
    for view, weight in zip(dataset.views, prepared.weights, strict=True):
        if not weight and view.name not in overrides.weights:
            alone = np.count_nonzero(unplaced & view.present)
            notes.append(
                f"View {view.name!r} does not count: its columns relate neither to each other nor "
                "to another view. Give it a weight in view_weights to keep it."
                + (f" {alone} samples have nothing else, and are not placed." if alone else "")
            )
    return notes
