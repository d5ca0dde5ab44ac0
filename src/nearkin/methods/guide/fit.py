"""From a fit without labels to one whose clusters are the labels' classes."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nearkin.data.dataset import Array, Dataset
from nearkin.methods.fitted import Fitted
from nearkin.methods.guide.checks import (
    EDGE_DECAY,
    EDGE_HOPS,
    accuracy_of_edges,
    favored_classes,
    unlabelled_clusters,
)
from nearkin.methods.guide.spreading import (
    FIRM,
    LOOSE,
    Labels,
    by_graph,
    discriminating,
    neighbor_graph,
    rank_in_class,
    spread_in_embedding,
    spread_in_features,
)
from nearkin.methods.nodes import is_large
from nearkin.model.assignment import Anchors
from nearkin.model.clusters import LEAVES, Clusters, Tree, rising_levels
from nearkin.model.steps import Fuse, Linear, NodePositions, Scale, Step
from nearkin.numerics.graphs import Walk, strongest_edges
from nearkin.numerics.kmeans import GROUP_SIZE, small_groups
from nearkin.numerics.linalg import column_moments, principal_axes
from nearkin.numerics.linkage import HALF_WARD, merges
from nearkin.numerics.rows import dense, sample_rows

LEARNED_ROWS = 5000
WIDTH = 64


def guide(
    fitted: Fitted, dataset: Dataset, labels: Labels, usable: Array, n_clusters: int | None
) -> tuple[Fitted, Array]:
    """Also gives the class that the data favours for each label.

    The first clusters are the classes. The positions gain columns in which those are told apart,
    and there a labelled sample that would go elsewhere is moved into its class.
    """
    rng = np.random.default_rng(0)
    learned = np.flatnonzero(usable[labels.rows])
    learned = learned[np.argsort(rank_in_class(labels.take(learned)), kind="stable")][:LEARNED_ROWS]
    rows = np.union1d(sample_rows(np.flatnonzero(usable), LEARNED_ROWS, rng), labels.rows[learned])
    steps, points = _features(fitted, dataset, rows, rng)
    sample = points[rows].astype(float)
    embedding = fitted.embedding[rows].astype(float)
    seen = replace(labels.take(learned), rows=rows.searchsorted(labels.rows[learned]))
    graph = neighbor_graph(sample, labels.n_classes)
    graph = graph + neighbor_graph(embedding, labels.n_classes) if steps else graph

    favored = labels.classes.copy()
    favored[learned], accuracy = favored_classes(sample, graph, seen)
    is_believed = (favored == labels.classes)[learned]
    seen = seen.take(is_believed)
    plain = fitted.labels(rows)
    if by_edges := _by_edges(dataset, labels.take(learned[is_believed]), accuracy):
        step, accuracy = by_edges
        gain = 0.1 / (np.sqrt(sample.var(axis=0).sum()) or 1)  # It serves nodes without links.
        steps = (replace(step, gain=gain),)
        points = np.c_[gain * points, step.positions]
        sample = points[rows].astype(float)
        probabilities = step.positions[rows].astype(float)
        probabilities[seen.rows] = np.eye(labels.n_classes)[seen.classes]
        metric = np.eye(points.shape[1])
    elif steps:
        probabilities, metric = spread_in_features(sample, embedding, graph, seen, plain)
    else:
        probabilities, metric = spread_in_embedding(sample, graph, seen, plain)

    spare = n_clusters and n_clusters - labels.n_classes
    if len(new := unlabelled_clusters(graph, plain, seen.rows, spare)):
        is_new = plain[:, None] == new
        probabilities = np.c_[probabilities * ~is_new.any(axis=1, keepdims=True), is_new]
        metric = discriminating(sample, probabilities, LOOSE if steps else FIRM)

    metric = np.pad(metric, ((0, 0), (0, 1)))  # A spare column, for `_clusters`.
    last = Linear(metric.astype(np.float32))
    mapped = last(points)
    width = fitted.positions.shape[1]
    clusters, homes = _clusters(mapped[rows], probabilities, accuracy)
    strays = ~usable[labels.rows] | (clusters.labels(mapped[labels.rows]) != labels.classes)
    mapped[labels.rows[strays]] = homes[labels.classes[strays]]
    (stage,) = clusters.stages
    clusters = replace(clusters, stages=(replace(stage, columns=(width, width + len(metric.T))),))
    model = fitted.model.extended((*steps, last), width)
    positions = np.hstack([fitted.positions, mapped], dtype=fitted.positions.dtype)
    choices = dict(fitted.choices)
    if len(fitted.clusters) == 1:
        choices.pop("notes", None)  # They say that no clusters were found.
    guided = replace(fitted, model=model, positions=positions, clusters=clusters, choices=choices)
    return replace(guided, count_scores={}), favored


def _by_edges(dataset: Dataset, labels: Labels, rival: float) -> tuple[NodePositions, float] | None:
    """The classes as they spread along a graph, and their accuracy, if that is clearly the better.

    It is where the fit followed the features and the labels follow the edges.
    """
    if dataset.adjacency is None or dataset.coordinates is not None or is_large(dataset.adjacency):
        return None
    edges = strongest_edges(dataset.adjacency).astype(np.float32)
    accuracy = accuracy_of_edges(edges, labels)
    if accuracy < rival + 1 / np.sqrt(2 * len(labels.rows)):  # The standard error of that gap.
        return None
    spread = by_graph(edges, labels, EDGE_HOPS, EDGE_DECAY)
    degrees = Walk(dataset.adjacency, 1).n_neighbors
    return NodePositions(spread.astype(np.float32), degrees, by_links=True), accuracy


def _features(
    fitted: Fitted, dataset: Dataset, rows: Array, rng: np.random.Generator
) -> tuple[tuple[Step, ...], Array]:
    """Steps to the fullest description of a sample that is at hand, and what they give.

    The embedding keeps what makes clusters, and the classes may differ in something else.
    """
    model = fitted.model
    views = dataset.views
    if dataset.adjacency is not None:
        return (), fitted.positions
    scaling = model.projections[0].scaling
    if len(views) == 1 and views[0].batch is None and not sparse.issparse(views[0].values):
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
    size = max(GROUP_SIZE, len(points) // (2 * LEAVES))
    sizes = np.clip(np.bincount(labels)[labels] // 8, GROUP_SIZE, size)
    members = small_groups(points, sizes, labels)
    pieces = members.argmax(axis=0)
    means = members / members.sum(axis=1)[:, None]
    anchors = (means @ points).astype(np.float32)
    shares = means @ probabilities
    parents = shares.argmax(axis=1)
    identity = np.eye(points.shape[1], dtype=np.float32)
    finest = min(max(64, 2 * count), len(points) // 8, len(anchors))
    tree = Tree(merges(points, pieces, HALF_WARD, parents), rising_levels(count, finest))
    shares = _as_sure_as(shares, accuracy)
    temperature = np.square(points - anchors[pieces]).sum(axis=1).mean() / 4 + 1e-6
    assignment = Anchors(anchors, parents, shares.astype(np.float32), float(temperature), identity)
    clusters = Clusters.of(assignment, tree, parents, count)
    # A class that wins nowhere, as among copies of one row, gets a place of its own.
    far = 10 * np.sqrt(temperature) + np.ptp(anchors)
    for step, lost in enumerate(np.setdiff1d(parents, clusters.labels(anchors)), 1):
        anchors[parents == lost, -1] = step * far
    labels, confidence = clusters.likeliest(anchors)
    return clusters, anchors[(np.eye(count)[labels] * confidence[:, None]).argmax(axis=0)]


def _as_sure_as(shares: Array, accuracy: float) -> Array:
    """The shares to the power at which the largest are on average that accuracy."""
    tried = [softmax(power * np.log(shares + 1e-9), axis=1) for power in np.geomspace(0.5, 8, 17)]
    return min(tried, key=lambda own: abs(own.max(axis=1).mean() - accuracy))
