"""From a fit without labels to one whose clusters are the labels' classes."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.methods.fitted import Fitted
from nearkin.methods.guide.spreading import (
    FIRM,
    LOOSE,
    Labels,
    by_graph,
    by_kernel,
    discriminating,
    neighbor_graph,
    spread,
)
from nearkin.methods.nodes import is_large
from nearkin.model.assignment import Anchors
from nearkin.model.clusters import LEAVES, Clusters, Tree, rising_levels
from nearkin.model.drivers import link_weights
from nearkin.model.steps import Fuse, Linear, NodePositions, Scale, Step
from nearkin.numerics.graphs import Walk, strongest_edges
from nearkin.numerics.kmeans import GROUP_SIZE, small_groups
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.linkage import HALF_WARD, merges
from nearkin.numerics.rows import dense, sample_rows
from nearkin.numerics.statistics import column_moments

LEARNED_ROWS = 5000
WIDTH = 64

CHECKING_WALK = (0.95, 30)  # The share that each hop passes on, and the hops.
FALLBACK_GAIN = 0.1  # That of the features beside the edges. They serve nodes without links.

# A label is doubted if another class arrives at its sample...
SURROUNDED = 5  # so many times as strongly as its own,
REMOTE = 10  # and at most so many times as weakly as is usual,
CONFIRMED = 0.7  # and the kernel gives that class this probability.
CLEAR = 0.05  # The most that leaves a clear group, of the weight of its edges.

SHARPNESS = 4  # The anchors' own variance, over their temperature.
FAR = 10  # In widths of the anchors' kernel.
POWERS = np.geomspace(0.5, 8, 17)  # Those that are tried for calibration.


def guide(
    fitted: Fitted, dataset: Dataset, labels: Labels, usable: Array, allowed: range
) -> tuple[Fitted, Array]:
    """Also gives the class that the data favours for each label.

    The first clusters are the classes. The positions gain columns in which those are told apart,
    and there a labelled sample that would go elsewhere is moved into its class.
    """
    rng = default_rng(0)
    learned = np.flatnonzero(usable[labels.rows])
    learned = learned[labels.take(learned).balanced(LEARNED_ROWS)]
    rows = np.union1d(sample_rows(np.flatnonzero(usable), LEARNED_ROWS, rng), labels.rows[learned])
    steps, points = _features(fitted, dataset, rows, rng)
    sample = points[rows].astype(float)
    seen = replace(labels.take(learned), rows=rows.searchsorted(labels.rows[learned]))
    graph = neighbor_graph(sample, labels.n_classes)
    shrinkage = LOOSE if steps else FIRM

    # Labels that the others contradict are left out, and the rest are spread.
    favored = labels.classes.copy()
    favored[learned], accuracy = _favored_classes(sample, graph, seen)
    is_believed = (favored == labels.classes)[learned]
    seen = seen.take(is_believed)
    plain = fitted.labels(rows)
    if by_edges := _by_edges(dataset, labels.take(learned[is_believed]), accuracy):
        step, accuracy = by_edges
        gain = FALLBACK_GAIN / (np.sqrt(sample.var(axis=0).sum()) or 1)
        steps = (replace(step, gain=gain),)
        points = np.c_[gain * points, step.positions]
        sample = points[rows].astype(float)
        probabilities = seen.imposed(step.positions[rows].astype(float))
    else:
        probabilities = spread(sample, seen, plain, shrinkage)

    # Clear groups without any label become further classes.
    is_new = plain[:, None] == _unlabelled_clusters(graph, plain, seen, allowed)
    probabilities = np.c_[probabilities * ~is_new.any(axis=1, keepdims=True), is_new]

    metric = discriminating(sample, probabilities, shrinkage)
    metric = np.pad(metric, ((0, 0), (0, 1)))  # A spare column, for `_clusters`.
    last = Linear(metric.astype(np.float32))
    mapped = last(points)
    width = fitted.positions.shape[1]
    clusters, surest = _clusters(mapped[rows], probabilities, accuracy)
    strays = ~usable[labels.rows] | (clusters.labels(mapped[labels.rows]) != labels.classes)
    mapped[labels.rows[strays]] = surest[labels.classes[strays]]
    (stage,) = clusters.stages
    clusters = replace(clusters, stages=(replace(stage, columns=(width, width + len(metric.T))),))
    model = fitted.model.extended((*steps, last), width)
    positions = np.hstack([fitted.positions, mapped], dtype=fitted.positions.dtype)
    # Its notes would say that no clusters were found.
    choices = fitted.choices | {"notes": []} if len(fitted.clusters) == 1 else fitted.choices
    weights = fitted.view_weights
    return Fitted(model, positions, clusters, weights, choices, history=fitted.history), favored


def _favored_classes(points: Array, graph: csr_array, labels: Labels) -> tuple[Array, float]:
    """For each label its own class, or the one that the other labels clearly give its sample.

    A label that is alone in its part of the data is believed, and so is each class's last. Also
    gives the share of the labels that the others predict.
    """
    walk = Walk(graph, 1)
    arrived = labels.held_out(
        lambda others: walk.send(walk.diffuse(others.shares(len(points)), *CHECKING_WALK))
    )
    guesses = labels.held_out(partial(by_kernel, points))
    each = np.arange(len(arrived))
    rival = arrived.argmax(axis=1)
    strongest = arrived[each, rival]
    is_doubted = strongest > SURROUNDED * arrived[each, labels.classes]
    is_doubted &= strongest > np.median(strongest) / REMOTE
    is_doubted &= guesses[each, rival] > CONFIRMED
    is_doubted &= np.isin(labels.classes, labels.classes[~is_doubted])
    return np.where(is_doubted, rival, labels.classes), labels.accuracy(guesses)


def _unlabelled_clusters(
    graph: csr_array, clusters: Array, labels: Labels, allowed: range
) -> Array:
    """The clusters without a labelled sample that are clear groups, or as many as are allowed.

    Those that hang together are scored together, since each may be only a part of a class.
    """
    links = link_weights(graph, clusters, clusters.max() + 1)
    free = np.setdiff1d(clusters, clusters[labels.rows])
    volumes = links.sum(axis=1)[free] + TINY
    among = links[free][:, free]
    leaving = volumes - among.sum(axis=1)
    joined = connected_components(among > CLEAR * volumes[:, None], directed=False)[1]
    is_clear = np.bincount(joined, leaving - CLEAR * volumes)[joined] < 0
    total = np.clip(labels.n_classes + is_clear.sum(), allowed.start, allowed[-1])
    return free[np.lexsort((leaving / volumes, ~is_clear))[: total - labels.n_classes]]


def _by_edges(dataset: Dataset, labels: Labels, rival: float) -> tuple[NodePositions, float] | None:
    """The classes as they spread along a graph, and their accuracy, if that is clearly the better.

    It is where the fit followed the features and the labels follow the edges.
    """
    if dataset.adjacency is None or dataset.coordinates is not None or is_large(dataset.adjacency):
        return None
    walk = Walk(strongest_edges(dataset.adjacency), 1)
    accuracy = labels.accuracy(labels.held_out(partial(by_graph, walk)))
    if accuracy < rival + 1 / np.sqrt(2 * len(labels.rows)):  # The standard error of that gap.
        return None
    positions = by_graph(walk, labels)
    degrees = Walk(dataset.adjacency, 1).n_neighbors
    return NodePositions(positions.astype(np.float32), degrees, by_links=True), accuracy


def _features(
    fitted: Fitted, dataset: Dataset, rows: Array, rng: Generator
) -> tuple[tuple[Step, ...], Array]:
    """Steps to the fullest description of a sample that is at hand, and what they give.

    The embedding keeps what makes clusters, and the classes may differ in something else.
    """
    model = fitted.model
    views = dataset.views
    if dataset.adjacency is not None:
        return (), fitted.positions
    scaling = model.projections[0].scaling
    if len(views) == 1 and views[0].batch is None and not issparse(views[0].values):
        table = dense(scaling(views[0].values[rows]))
        means = column_moments(table)[0]
        columns = np.arange(table.shape[1])
        axes = principal_axes(np.nan_to_num(table - means).astype(np.float32), WIDTH, rng)[0]
        scale = Scale((columns,), (scaling,), means, np.ones(len(columns)), axes)
        return (scale,), scale.components(dataset)
    if model.fusion is None:
        return (), fitted.positions
    return (Fuse(),), replace(model, steps=(Fuse(),)).place(dataset)


def _clusters(points: Array, probabilities: Array, accuracy: float) -> tuple[Clusters, Array]:
    """Anchors that repeat the probabilities, and for each class the anchor surest of it."""
    labels = probabilities.argmax(axis=1)
    count = probabilities.shape[1]
    members = small_groups(points, max(GROUP_SIZE, len(points) // (2 * LEAVES)), labels)
    micro = members.argmax(axis=0)
    means = normalize(members, "l1")
    anchors = (means @ points).astype(np.float32)
    shares = means @ probabilities
    parents = shares.argmax(axis=1)
    identity = np.eye(points.shape[1], dtype=np.float32)
    levels = rising_levels(count, len(points), len(anchors))
    tree = Tree(merges(points, micro, HALF_WARD, parents), levels)
    shares = _as_sure_as(shares, accuracy)
    temperature = np.square(points - anchors[micro]).sum(axis=1).mean() / SHARPNESS + ROUNDING
    assignment = Anchors(anchors, parents, shares.astype(np.float32), float(temperature), identity)
    clusters = Clusters.of(assignment, tree, parents, count)
    # A class that wins nowhere, as among copies of one row, gets a place of its own.
    far = FAR * np.sqrt(temperature) + np.ptp(anchors)
    for step, lost in enumerate(np.setdiff1d(parents, clusters.labels(anchors)), 1):
        anchors[parents == lost, -1] = step * far
    labels, confidence = clusters.likeliest(anchors)
    return clusters, anchors[(np.eye(count)[labels] * confidence[:, None]).argmax(axis=0)]


def _as_sure_as(shares: Array, accuracy: float) -> Array:
    """The shares to the power at which the largest are on average that accuracy."""
    tried = [normalize(shares**power, "l1") for power in POWERS]
    return min(tried, key=lambda own: abs(own.max(axis=1).mean() - accuracy))
