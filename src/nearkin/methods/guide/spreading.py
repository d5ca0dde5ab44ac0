"""Class probabilities for all samples, from a few labels and the shape of the data.

No one learner suits all data, so three kinds vote: a linear discriminant, a kernel regression, and
Poisson learning on a graph of neighbours (Calder, Cook, Thorpe and Slepcev 2020). Their verdict
then teaches a better metric, in which they vote again.
"""

from dataclasses import dataclass

import faiss
import numpy as np
from scipy import sparse
from scipy.special import softmax

from nearkin.core.cluster.kmeans import squared_distances
from nearkin.data.dataset import Array

NEIGHBORS = 10
KERNEL_LABELS = 1000


@dataclass(frozen=True)
class Labels:
    rows: Array
    classes: Array
    n_classes: int

    def take(self, kept: Array) -> "Labels":
        return Labels(self.rows[kept], self.classes[kept], self.n_classes)

    def matrix(self, n_samples: int) -> Array:
        """Samples by classes, with 1 for each label."""
        ones = np.zeros((n_samples, self.n_classes))
        ones[self.rows, self.classes] = 1
        return ones


def spread_labels(
    points: Array, embedding: Array, graph: sparse.csr_array, labels: Labels, votes: list[Array]
) -> tuple[Array, Array]:
    """The probabilities, and a map of `points` that parts the classes. `votes` are further ones."""
    given = labels.matrix(len(points))
    whitened = points @ _whitening(points, given, 0.1)
    learners = [
        *votes,
        by_kernel(points, labels),
        by_kernel(whitened, labels),
        _by_discriminant(points, given, 0.1),
        _by_discriminant(embedding, given, 0.3),
        by_graph(graph, labels),
        by_graph(neighbor_graph(whitened, labels.n_classes), labels, hops=40, decay=0.95),
    ]
    probabilities = first = np.mean(learners, axis=0)
    for _ in range(5):
        members = probabilities**2 / np.square(probabilities).sum(axis=1, keepdims=True)
        members[labels.rows] = given[labels.rows] * max(1, len(points) / len(labels.rows) / 5)
        probabilities = (first + 2 * _by_discriminant(points, members, 0.003)) / 3
    metric = discriminating(points, members)
    mapped = points @ metric
    graph = neighbor_graph(mapped, labels.n_classes)
    again = [by_graph(graph, labels, hops=40, decay=0.95), by_kernel(mapped, labels)]
    smoothed = probabilities = (2 * probabilities + sum(again)) / 4
    for _ in range(5):
        smoothed = 0.3 * probabilities + 0.7 * (graph @ smoothed) / graph.sum(axis=1)[:, None]
        smoothed[labels.rows] = given[labels.rows]
    return smoothed, metric


def neighbor_graph(points: Array, n_classes: int) -> sparse.csr_array:
    """Symmetric, with weights that fall with the distance relative to each sample's farthest."""
    count = min(int(np.clip(len(points) // (2 * n_classes), 3, NEIGHBORS)) + 1, len(points))
    points = np.ascontiguousarray(points, np.float32)
    distances, found = faiss.knn(points, points, count)
    weights = np.exp(-4 * distances.clip(0) / (distances[:, -1:].clip(0) + 1e-9))
    weights[found == np.arange(len(points))[:, None]] = 1e-9
    starts = count * np.arange(len(points) + 1)
    graph = sparse.csr_array((weights.ravel(), found.ravel(), starts), shape=(len(points),) * 2)
    return graph + graph.T


def by_graph(graph: sparse.csr_array, labels: Labels, hops: int = 60, decay: float = 0.99) -> Array:
    """Each label is a source of its class and a sink of the others."""
    sources, degrees = labels.matrix(graph.shape[0]), graph.sum(axis=1)[:, None] + 1e-12
    sources /= np.maximum(sources.sum(axis=0), 1)
    sources[labels.rows] -= 1 / len(labels.rows)
    potentials = sources = (sources / degrees).astype(np.float32)
    gains = (decay / degrees).astype(np.float32)
    for _ in range(hops):
        potentials = gains * (graph @ potentials) + sources
    return _probabilities(potentials)


def by_kernel(points: Array, labels: Labels) -> Array:
    """Ridge regression with a Gaussian kernel as wide as the data."""
    used = labels.take(np.argsort(rank_in_class(labels), kind="stable")[:KERNEL_LABELS])
    width = 2 * points.var(axis=0).sum() + 1e-12
    kernel = np.exp(-squared_distances(points, points[used.rows]).clip(0) / width)
    targets = np.eye(labels.n_classes)[used.classes]
    gram = kernel[used.rows] + 0.03 * np.eye(len(targets))
    return _probabilities(kernel @ np.linalg.solve(gram, targets - targets.mean(axis=0)))


def rank_in_class(labels: Labels) -> Array:
    """0 for the first label of each class, 1 for the second, and so on."""
    counts = np.bincount(labels.classes, minlength=labels.n_classes)
    order = np.argsort(np.argsort(labels.classes, kind="stable"))
    return order - (counts.cumsum() - counts)[labels.classes]


def discriminating(points: Array, members: Array) -> Array:
    """A map that whitens the classes, and stresses the directions in which their means differ."""
    whitening = _whitening(points, members, 0.003)
    means = _means(points, members) @ whitening
    axes = np.linalg.svd(means - means.mean(axis=0))[2].T
    return whitening @ axes * np.where(np.arange(len(axes)) < len(means) - 1, 1.1, 0.5)


def _by_discriminant(points: Array, members: Array, shrinkage: float) -> Array:
    whitening = _whitening(points, members, shrinkage)
    means = _means(points, members) @ whitening
    return _probabilities(-squared_distances(points @ whitening, means))


def _means(points: Array, members: Array) -> Array:
    return members.T @ points / np.maximum(members.sum(axis=0), 1e-12)[:, None]


def _whitening(points: Array, members: Array, shrinkage: float) -> Array:
    """By the spread within the classes, whose `members` are samples by classes."""
    means, weights = _means(points, members), members.sum(axis=1, keepdims=True)
    scatter = (points * weights).T @ points - (means.T * members.sum(axis=0)) @ means
    spreads, directions = np.linalg.eigh(scatter / weights.sum())
    floor = shrinkage * spreads.clip(0).mean() + 1e-6 * points.var(axis=0).mean() + 1e-12
    return directions / np.sqrt(spreads.clip(0) + floor)


def _probabilities(scores: Array) -> Array:
    """In units of the usual margin, so that each learner has the same say."""
    margins = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
    return softmax(3 * scores / (margins.mean() + 1e-30), axis=1)
