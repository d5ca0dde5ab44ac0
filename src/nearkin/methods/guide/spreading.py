"""Class probabilities for all samples, from a few labels and the shape of the data.

No one learner suits all data, so several vote: a linear discriminant, a kernel regression, Poisson
learning on a graph of neighbours (Calder, Cook, Thorpe and Slepcev 2020), and the clusters that
were found without labels. Their verdict then teaches the discriminant, on all the samples.
"""

import warnings
from dataclasses import dataclass

import faiss
import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from nearkin.data.dataset import Array
from nearkin.numerics.kmeans import cluster_means, squared_distances

NEIGHBORS = 10
KERNEL_LABELS = 1000
# How far a whitening is shrunk towards none.
LOOSE = 0.003
FIRM = 3.0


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


def spread_in_embedding(
    points: Array, graph: sparse.csr_array, labels: Labels, clusters: Array
) -> tuple[Array, Array]:
    """The probabilities, and a map of the points that parts the classes.

    An embedding that was smoothed or trained has a good metric already, so little is whitened.
    """
    kernel = by_kernel(points, labels)
    linear = _by_discriminant(points, labels.matrix(len(points)), FIRM)
    votes = [
        kernel,
        kernel,
        linear,
        by_graph(graph, labels),
        _by_clusters(clusters, labels, kernel),
    ]
    probabilities, members = _self_trained(points, np.mean(votes, axis=0), labels, FIRM, rounds=8)
    probabilities[labels.rows] = np.eye(labels.n_classes)[labels.classes]
    return probabilities, discriminating(points, members, FIRM)


def spread_in_features(
    points: Array, embedding: Array, graph: sparse.csr_array, labels: Labels, clusters: Array
) -> tuple[Array, Array]:
    """The same where the metric has to be learned. The learners vote again in it."""
    given = labels.matrix(len(points))
    kernel = by_kernel(points, labels)
    whitened = points @ _whitening(points, given, 0.1)
    votes = [
        kernel,
        by_kernel(whitened, labels),
        _by_discriminant(points, given, 0.1),
        _by_discriminant(embedding, given, 0.3),
        by_graph(graph, labels),
        by_graph(neighbor_graph(whitened, labels.n_classes), labels, hops=40, decay=0.95),
        _by_clusters(clusters, labels, kernel),
    ]
    probabilities, members = _self_trained(points, np.mean(votes, axis=0), labels, LOOSE, rounds=5)
    metric = discriminating(points, members, LOOSE)
    mapped = points @ metric
    graph = neighbor_graph(mapped, labels.n_classes)
    again = [by_graph(graph, labels, hops=40, decay=0.95), by_kernel(mapped, labels)]
    smoothed = probabilities = (2 * probabilities + sum(again)) / 4
    for _ in range(5):
        smoothed = 0.3 * probabilities + 0.7 * (graph @ smoothed) / graph.sum(axis=1)[:, None]
        smoothed[labels.rows] = given[labels.rows]
    # Learning from all samples evens out the classes' sizes, and these two do not.
    trust = _agreement(clusters, labels) ** 4
    final = (smoothed + _by_regression(points, labels) / 2 + trust * votes[-1]) / (1.5 + trust)
    final[labels.rows] = given[labels.rows]
    return final, metric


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
    sources = labels.matrix(graph.shape[0])
    degrees = graph.sum(axis=1)[:, None] + 1e-12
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


def discriminating(points: Array, members: Array, shrinkage: float) -> Array:
    """A map that whitens the classes, and stresses the directions in which their means differ."""
    whitening = _whitening(points, members, shrinkage)
    means = _means(points, members) @ whitening
    axes = np.linalg.svd(means - means.mean(axis=0))[2].T
    return whitening @ axes * np.where(np.arange(len(axes)) < len(means) - 1, 1.1, 0.5)


def _by_clusters(clusters: Array, labels: Labels, guess: Array) -> Array:
    """Each cluster's samples share its labels. One that has none follows the `guess`."""
    given = labels.matrix(len(clusters))
    count = clusters.max() + 1
    shares = cluster_means(given / np.maximum(given.sum(axis=0), 1), clusters, count)
    shares = shares * np.bincount(clusters)[:, None] + 0.02 * cluster_means(guess, clusters, count)
    return shares[clusters] / shares[clusters].sum(axis=1, keepdims=True)


def _agreement(clusters: Array, labels: Labels) -> float:
    """Dice's coefficient of the labelled pairs that share a cluster, and those of one class."""
    table = sparse.coo_array((np.ones(len(labels.rows)), (clusters[labels.rows], labels.classes)))
    counts = table.toarray()
    both, *each = (np.sum(n * (n - 1)) for n in (counts, counts.sum(axis=0), counts.sum(axis=1)))
    return float(2 * both / max(sum(each), 1))


def _by_regression(points: Array, labels: Labels) -> Array:
    if labels.n_classes < 2:
        return np.ones((len(points), 1))
    points = (points - points.mean(axis=0)) / (np.sqrt(points.var(axis=0).mean()) or 1)
    # A rough fit will do, and one label a class is no sign of a regression problem.
    with warnings.catch_warnings(action="ignore"):
        regression = LogisticRegression(max_iter=60).fit(points[labels.rows], labels.classes)
    return regression.predict_proba(points)


def _self_trained(
    points: Array, first: Array, labels: Labels, shrinkage: float, rounds: int
) -> tuple[Array, Array]:
    """Also gives the last memberships, in which the labels together count for a fifth or more."""
    probabilities = first
    weight = max(1, len(points) / len(labels.rows) / 5)
    for _ in range(rounds):
        members = probabilities**2 / np.square(probabilities).sum(axis=1, keepdims=True)
        members[labels.rows] = weight * np.eye(labels.n_classes)[labels.classes]
        probabilities = (first + 2 * _by_discriminant(points, members, shrinkage)) / 3
    return probabilities, members


def _by_discriminant(points: Array, members: Array, shrinkage: float) -> Array:
    whitening = _whitening(points, members, shrinkage)
    means = _means(points, members) @ whitening
    return _probabilities(-squared_distances(points @ whitening, means))


def _means(points: Array, members: Array) -> Array:
    return members.T @ points / np.maximum(members.sum(axis=0), 1e-12)[:, None]


def _whitening(points: Array, members: Array, shrinkage: float) -> Array:
    """By the spread within the classes, whose `members` are samples by classes."""
    means = _means(points, members)
    weights = members.sum(axis=1, keepdims=True)
    scatter = (points * weights).T @ points - (means.T * members.sum(axis=0)) @ means
    spreads, directions = np.linalg.eigh(scatter / weights.sum())
    floor = shrinkage * spreads.clip(0).mean() + 1e-6 * points.var(axis=0).mean() + 1e-12
    return directions / np.sqrt(spreads.clip(0) + floor)


def _probabilities(scores: Array) -> Array:
    """In units of the usual margin, so that each learner has the same say."""
    margins = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
    return softmax(3 * scores / (margins.mean() + 1e-30), axis=1)
