"""Class probabilities for all samples, from a few labels and the shape of the data.

No one learner suits all data, so several vote: a linear discriminant, a kernel regression, Poisson
learning on a graph of neighbours (Calder, Cook, Thorpe and Slepcev 2020), and the clusters that
were found without labels. Their vote then teaches the discriminant, on all the samples.

`points` are samples by columns. Probabilities and `members` are samples by classes.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.cluster import pair_confusion_matrix
from sklearn.preprocessing import normalize

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.numerics.graphs import neighbor_matrix
from nearkin.numerics.kmeans import cluster_means, squared_distances
from nearkin.numerics.neighbors import euclidean_others
from nearkin.numerics.rows import ranks_within, row_lengths
from nearkin.numerics.statistics import whitening

# How far a whitening is shrunk towards none. The fewer samples it learns from, the further.
LOOSE = 0.003  # From all samples, in the features.
FEW_IN_FEATURES = 0.1  # From the labelled ones only.
FEW_IN_EMBEDDING = 0.3
FIRM = 3.0  # Where the metric is good already.

# Hops along a graph, and the share that each passes on.
LONG_WALK = (60, 0.99)
SHORT_WALK = (40, 0.95)  # In a learned metric.
SMOOTHING_HOPS = 5
SMOOTHING = 0.7

NEIGHBORS = (3, 10)  # Fewer where the classes are small.
FALLOFF = 4  # A sample's farthest neighbour has the weight exp(-FALLOFF).
KERNEL_LABELS = 1000
KERNEL_RIDGE = 0.03
REGRESSION_STEPS = 60  # A rough fit will do.
SHARPNESS = 3  # A learner's usual margin, in logits.
GUESS_WEIGHT = 0.02  # In a cluster, against all the labels of a class.
TRUST_POWER = 4  # Only clusters that follow the labels closely get a second say.
EMBEDDING_ROUNDS = 8  # Of self-training.
FEATURE_ROUNDS = 5
LEARNED_SAY = 2  # That of the self-trained discriminant, against all the first votes.
SAMPLES_PER_LABEL = 5  # In self-training, the labels count as one sample in so many, or more.
BETWEEN_GAIN = 1.1  # Of the directions in which the classes' means differ,
WITHIN_GAIN = 0.5  # and of the others.
FOLDS = 5
PRIOR_MISSES = 0.25  # Beside one prior hit, so that a few labels never give an accuracy of 1.


@dataclass(frozen=True)
class Labels:
    """The labelled samples' rows, and their classes from 0."""

    rows: Array
    classes: Array
    n_classes: int

    def take(self, kept: Array) -> "Labels":
        return Labels(self.rows[kept], self.classes[kept], self.n_classes)

    def balanced(self, limit: int) -> Array:
        """At most `limit` of the labels, by their numbers: one of each class in turn."""
        return np.argsort(ranks_within(self.classes), kind="stable")[:limit]

    def one_hot(self) -> Array:
        """Labels by classes."""
        return np.eye(self.n_classes)[self.classes]

    def matrix(self, n_samples: int) -> Array:
        """Samples by classes, with 1 for each label."""
        return self.imposed(np.zeros((n_samples, self.n_classes)))

    def shares(self, n_samples: int) -> Array:
        """The same, where each class has 1 in all."""
        return normalize(self.matrix(n_samples), "l1", axis=0)

    def imposed(self, probabilities: Array) -> Array:
        """Makes the labelled samples certain, in place."""
        probabilities[self.rows] = self.one_hot()
        return probabilities

    def held_out(self, learner: Callable[["Labels"], Array]) -> Array:
        """Labels by classes: what `learner` gives each one's sample from the other folds."""
        folds = self._folds()
        guesses = np.zeros((len(folds), self.n_classes))
        for fold in np.unique(folds[folds >= 0]):
            is_held = folds == fold
            guesses[is_held] = learner(self.take(~is_held))[self.rows[is_held]]
        return guesses

    def accuracy(self, guesses: Array) -> float:
        """The share of the labels that `held_out` gave back."""
        is_right = (guesses.argmax(axis=1) == self.classes) | (self._folds() < 0)
        return (is_right.sum() + 1) / (len(is_right) + 1 + PRIOR_MISSES)

    def _folds(self) -> Array:
        """A class's only label is in none."""
        has_others = np.bincount(self.classes)[self.classes] > 1
        return np.where(has_others, ranks_within(self.classes) % FOLDS, -1)


def spread_in_embedding(
    points: Array, graph: csr_array, labels: Labels, clusters: Array
) -> tuple[Array, Array]:
    """The probabilities, and a map of the points that separates the classes.

    An embedding that was smoothed or trained has a good metric already, so little is whitened.
    """
    kernel = by_kernel(points, labels)
    votes = [
        kernel,
        kernel,
        _by_discriminant(points, labels.matrix(len(points)), FIRM),
        by_graph(graph, labels, *LONG_WALK),
        _by_clusters(clusters, labels, kernel),
    ]
    probabilities, metric = _self_trained(points, votes, labels, FIRM, EMBEDDING_ROUNDS)
    return labels.imposed(probabilities), metric


def spread_in_features(
    points: Array, embedding: Array, graph: csr_array, labels: Labels, clusters: Array
) -> tuple[Array, Array]:
    """The same where the metric has to be learned. The learners vote again in it."""
    given = labels.matrix(len(points))
    kernel = by_kernel(points, labels)
    by_clusters = _by_clusters(clusters, labels, kernel)
    whitened = points @ _class_metric(points, given, FEW_IN_FEATURES)[0]
    votes = [
        kernel,
        by_kernel(whitened, labels),
        _by_discriminant(points, given, FEW_IN_FEATURES),
        _by_discriminant(embedding, given, FEW_IN_EMBEDDING),
        by_graph(graph, labels, *LONG_WALK),
        by_graph(neighbor_graph(whitened, labels.n_classes), labels, *SHORT_WALK),
        by_clusters,
    ]
    trained, metric = _self_trained(points, votes, labels, LOOSE, FEATURE_ROUNDS)

    mapped = points @ metric
    graph = neighbor_graph(mapped, labels.n_classes)
    again = (by_graph(graph, labels, *SHORT_WALK) + by_kernel(mapped, labels)) / 2
    start = (trained + again) / 2
    smoothed = start
    for _ in range(SMOOTHING_HOPS):
        around = graph @ smoothed / graph.sum(axis=1)[:, None]
        smoothed = labels.imposed((1 - SMOOTHING) * start + SMOOTHING * around)

    # Learning from all samples evens out the classes' sizes, and these two do not.
    trust = _agreement(clusters, labels) ** TRUST_POWER
    votes = [smoothed, _by_regression(points, labels), by_clusters]
    return labels.imposed(np.average(votes, axis=0, weights=[1, 1 / 2, trust])), metric


def neighbor_graph(points: Array, n_classes: int) -> csr_array:
    """Symmetric, with weights that fall with the distance relative to each sample's farthest."""
    k = min(int(np.clip(len(points) // (2 * n_classes), *NEIGHBORS)), len(points) - 1)
    found = euclidean_others(points, k)
    distances = np.transpose([row_lengths(points - points[own]) for own in found.T])
    graph = neighbor_matrix(found, len(points))
    graph.data *= np.exp(-FALLOFF * normalize(distances, "max") ** 2).ravel()
    return graph + graph.T


def by_graph(graph: csr_array, labels: Labels, hops: int, decay: float) -> Array:
    """Each label is a source of its class and a sink of the others."""
    sources = labels.shares(graph.shape[0])
    sources[labels.rows] -= 1 / len(labels.rows)
    return _probabilities(potentials(graph, sources, hops, decay))


def potentials(graph: csr_array, sources: Array, hops: int, decay: float) -> Array:
    """How much of each column of `sources` a random walk brings to each sample, by its degree."""
    degrees = graph.sum(axis=1)[:, None] + TINY
    sources = (sources / degrees).astype(np.float32)
    arrived = sources
    gains = (decay / degrees).astype(np.float32)
    for _ in range(hops):
        arrived = gains * (graph @ arrived) + sources
    return arrived


def by_kernel(points: Array, labels: Labels) -> Array:
    """Ridge regression with a Gaussian kernel as wide as the data."""
    used = labels.take(labels.balanced(KERNEL_LABELS))
    width = 2 * points.var(axis=0).sum() + TINY
    targets = used.one_hot()
    regression = KernelRidge(KERNEL_RIDGE, kernel="rbf", gamma=1 / width)
    regression.fit(points[used.rows], targets - targets.mean(axis=0))
    return _probabilities(regression.predict(points))


def discriminating(points: Array, members: Array, shrinkage: float) -> Array:
    """A map that whitens the classes, and stresses the directions in which their means differ."""
    metric, means = _class_metric(points, members, shrinkage)
    axes = np.linalg.svd(means - means.mean(axis=0))[2].T
    is_between = np.arange(len(axes)) < len(means) - 1
    return metric @ axes * np.where(is_between, BETWEEN_GAIN, WITHIN_GAIN)


def _by_clusters(clusters: Array, labels: Labels, guess: Array) -> Array:
    """Each cluster's samples share its labels. One that has none follows the `guess`."""
    shares = cluster_means(labels.shares(len(clusters)), clusters) * np.bincount(clusters)[:, None]
    return normalize(shares + GUESS_WEIGHT * cluster_means(guess, clusters), "l1")[clusters]


def _agreement(clusters: Array, labels: Labels) -> float:
    """Dice's coefficient of the labelled pairs that share a cluster, and those of one class."""
    (_, by_cluster), (by_class, both) = pair_confusion_matrix(labels.classes, clusters[labels.rows])
    return 2 * both / max(2 * both + by_cluster + by_class, 1)


def _by_regression(points: Array, labels: Labels) -> Array:
    if labels.n_classes < 2:
        return np.ones((len(points), 1))
    points = (points - points.mean(axis=0)) / (np.sqrt(points.var(axis=0).mean()) or 1)
    # It need not converge, and one label a class is no sign of a regression problem.
    with warnings.catch_warnings(action="ignore"):
        regression = LogisticRegression(max_iter=REGRESSION_STEPS)
        regression.fit(points[labels.rows], labels.classes)
    return regression.predict_proba(points)


def _self_trained(
    points: Array, votes: list[Array], labels: Labels, shrinkage: float, rounds: int
) -> tuple[Array, Array]:
    """The votes, with those of a discriminant that learns from them, and its last metric."""
    first = np.mean(votes, axis=0)
    probabilities = first
    weight = max(1, len(points) / len(labels.rows) / SAMPLES_PER_LABEL)
    for _ in range(rounds):
        members = normalize(probabilities**2, "l1")
        members[labels.rows] = weight * labels.one_hot()
        learned = _by_discriminant(points, members, shrinkage)
        probabilities = (first + LEARNED_SAY * learned) / (1 + LEARNED_SAY)
    return probabilities, discriminating(points, members, shrinkage)


def _by_discriminant(points: Array, members: Array, shrinkage: float) -> Array:
    metric, means = _class_metric(points, members, shrinkage)
    return _probabilities(-squared_distances(points @ metric, means))


def _class_metric(points: Array, members: Array, shrinkage: float) -> tuple[Array, Array]:
    """The map that whitens the spread within the classes, and their means after it."""
    sizes = members.sum(axis=0)
    means = members.T @ points / np.maximum(sizes, TINY)[:, None]
    scatter = (points.T * members.sum(axis=1)) @ points - (means.T * sizes) @ means
    least = ROUNDING * points.var(axis=0).mean()
    metric = whitening(scatter / sizes.sum(), shrinkage, least)
    return metric, means @ metric


def _probabilities(scores: Array) -> Array:
    """In units of the usual margin, so that each learner has the same say."""
    margins = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
    return softmax(SHARPNESS * scores / (margins.mean() or TINY), axis=1)
