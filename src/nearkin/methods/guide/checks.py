"""Where the labels and the data part ways: wrong labels, and groups that have none."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin.data.dataset import Array
from nearkin.methods.guide.spreading import Labels, by_graph, by_kernel, rank_in_class
from nearkin.model.drivers import link_weights

FOLDS = 5
EDGE_HOPS = 20
EDGE_DECAY = 0.9
CLEAR = 0.05  # The most that leaves a clear group, of the weight of its edges.


def favored_classes(points: Array, graph: sparse.csr_array, labels: Labels) -> tuple[Array, float]:
    """For each label its own class, or the one that the other labels clearly give its sample.

    A label that is alone in its part of the data is believed, and so is each class's last. Also
    gives the share of the labels that the others predict.
    """
    folds = _folds(labels)
    favored = labels.classes.copy()
    arrived, guesses = (np.zeros((len(folds), labels.n_classes)) for _ in range(2))
    for fold in np.unique(folds[folds >= 0]):
        others = labels.take(folds != fold)
        rows = labels.rows[folds == fold]
        arrived[folds == fold] = _diffused(graph, others)[rows]
        guesses[folds == fold] = by_kernel(points, others)[rows]
    own = arrived[np.arange(len(folds)), labels.classes]
    rival = arrived.argmax(axis=1)
    strongest = arrived.max(axis=1)
    is_surrounded = (strongest > 5 * own) & (strongest > np.median(strongest) / 10)
    is_doubted = is_surrounded & (guesses[np.arange(len(folds)), rival] > 0.7)
    is_doubted &= np.bincount(labels.classes, ~is_doubted)[labels.classes] > 0
    favored[is_doubted] = rival[is_doubted]
    return favored, _accuracy(guesses, labels)


def accuracy_of_edges(edges: sparse.csr_array, labels: Labels) -> float:
    """The share of the labels that the others predict along a graph's own edges."""
    folds = _folds(labels)
    guesses = np.zeros((len(labels.rows), labels.n_classes))
    for fold in np.unique(folds[folds >= 0]):
        arrived = by_graph(edges, labels.take(folds != fold), EDGE_HOPS, EDGE_DECAY)
        guesses[folds == fold] = arrived[labels.rows[folds == fold]]
    return _accuracy(guesses, labels)


def _folds(labels: Labels) -> Array:
    """A class's only label is in none."""
    has_others = np.bincount(labels.classes)[labels.classes] > 1
    return np.where(has_others, rank_in_class(labels) % FOLDS, -1)


def _accuracy(guesses: Array, labels: Labels) -> float:
    is_right = (guesses.argmax(axis=1) == labels.classes) | (_folds(labels) < 0)
    return (is_right.sum() + 1) / (len(is_right) + 1.25)


def _diffused(graph: sparse.csr_array, labels: Labels) -> Array:
    """How much of each class reaches each sample in a short random walk."""
    sources = labels.matrix(graph.shape[0])
    degrees = graph.sum(axis=1)[:, None] + 1e-12
    arrived = sources = sources / np.maximum(sources.sum(axis=0), 1) / degrees
    for _ in range(30):
        arrived = 0.95 * (graph @ arrived) / degrees + sources
    return arrived


def unlabelled_clusters(
    graph: sparse.csr_array, clusters: Array, labelled: Array, count: int | None
) -> Array:
    """The clusters without a labelled sample that are clear groups, or the `count` clearest.

    Those that hang together are judged together, since each may be only a piece of a class.
    """
    links = link_weights(graph, clusters, clusters.max() + 1)
    volumes = links.sum(axis=1) + 1e-12
    free = np.setdiff1d(clusters, clusters[labelled])
    among = links[free][:, free]
    if count is not None:
        return free[np.argsort(1 - among.sum(axis=1) / volumes[free], kind="stable")[:count]]
    if not len(free):
        return free
    joined = connected_components(among > CLEAR * volumes[free, None], directed=False)[1]
    leaving = np.bincount(joined, volumes[free] - among.sum(axis=1))
    return free[(leaving < CLEAR * np.bincount(joined, volumes[free]))[joined]]
