"""Class probabilities for all samples, from a few labels and the shape of the data.

No one learner suits all data, so three vote: a kernel regression, the clusters that were found
without labels, and a linear discriminant. That learns first from the labels, and then from the vote
on all the samples. The vote is smoothed in the metric that it ends with.

`points` are samples by columns. Probabilities are samples by classes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.numerics.graphs import Walk, neighbor_matrix
from nearkin.numerics.kmeans import cluster_means, squared_distances
from nearkin.numerics.neighbors import closest_others
from nearkin.numerics.rows import ranks_within
from nearkin.numerics.statistics import whitening

# How far a whitening is shrunk towards none.
LOOSE = 0.003  # Learned from all samples, in the features.
FROM_LABELS = 0.1  # From the labelled ones only.
FIRM = 3.0  # An embedding that was smoothed or trained has a good metric already.

SMOOTHING = (0.7, 5)  # The share that each hop along a graph passes on, and the hops.
EDGE_WALK = (0.9, 20)  # The same, along a graph's own edges.

NEIGHBORS = (3, 10)  # Fewer where the classes are small.
KERNEL_LABELS = 1000
KERNEL_RIDGE = 0.03
SHARPNESS = 3  # A learner's usual margin, in logits.
ROUNDS = 4  # Of self-training.
LEARNED_SAY = 2  # That of the discriminant, against each of the other two learners.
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

    def shares(self, n_samples: int) -> Array:
        """Samples by classes: the labels, of which each class has 1 in all."""
        return normalize(self.imposed(np.zeros((n_samples, self.n_classes))), "l1", axis=0)

    def imposed(self, probabilities: Array) -> Array:
        """Makes the labelled samples certain, in place."""
        probabilities[self.rows] = np.eye(self.n_classes)[self.classes]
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


def spread(points: Array, labels: Labels, clusters: Array, shrinkage: float) -> Array:
    """`clusters` are those of the fit without labels, and `shrinkage` that of self-training."""
    votes = labels.shares(len(points))
    kernel = by_kernel(points, labels)
    # Each cluster's samples share its labels. One that has none abstains.
    by_clusters = normalize(cluster_means(votes, clusters), "l1")[clusters]
    for own_shrinkage in [FROM_LABELS] + [shrinkage] * ROUNDS:
        mapped = points @ discriminating(points, votes, own_shrinkage)
        learned = _probabilities(-squared_distances(mapped, normalize(votes.T, "l1") @ mapped))
        votes = labels.imposed(normalize(kernel + by_clusters + LEARNED_SAY * learned, "l1"))
    walk = Walk(neighbor_graph(mapped, labels.n_classes), 0)
    smoothed = walk.diffuse(labels.imposed((votes + by_kernel(mapped, labels)) / 2), *SMOOTHING)
    # Learning from all samples evens out the classes' sizes, and the first kernel does not.
    return labels.imposed(normalize(2 * normalize(smoothed, "l1") + kernel, "l1"))


def neighbor_graph(points: Array, n_classes: int) -> csr_array:
    k = min(int(np.clip(len(points) // (2 * n_classes), *NEIGHBORS)), len(points) - 1)
    graph = neighbor_matrix(closest_others(points, k), len(points))
    return graph + graph.T


def by_graph(walk: Walk, labels: Labels) -> Array:
    """Poisson learning (Calder, Cook, Thorpe and Slepcev 2020).

    Each label is a source of its class and a sink of the others.
    """
    sources = labels.shares(len(walk.n_neighbors))
    sources[labels.rows] -= 1 / len(labels.rows)
    return _probabilities(walk.send(walk.diffuse(sources, *EDGE_WALK)))


def by_kernel(points: Array, labels: Labels) -> Array:
    """Ridge regression with a Gaussian kernel as wide as the data."""
    used = labels.take(labels.balanced(KERNEL_LABELS))
    width = 2 * points.var(axis=0).sum() + TINY
    targets = np.eye(used.n_classes)[used.classes]
    regression = KernelRidge(KERNEL_RIDGE, kernel="rbf", gamma=1 / width)
    regression.fit(points[used.rows], targets - targets.mean(axis=0))
    return _probabilities(regression.predict(points))


def discriminating(points: Array, probabilities: Array, shrinkage: float) -> Array:
    """A map that whitens the classes, and stresses the directions in which their means differ."""
    members = normalize(probabilities**2, "l1")  # A sample counts mostly for its likeliest class.
    means = normalize(members.T, "l1") @ points
    scatter = (points.T * members.sum(axis=1)) @ points - (means.T * members.sum(axis=0)) @ means
    metric = whitening(scatter / members.sum(), shrinkage, ROUNDING * points.var(axis=0).mean())
    axes = np.linalg.svd((means - means.mean(axis=0)) @ metric)[2].T
    is_between = np.arange(len(axes)) < len(means) - 1
    return metric @ axes * np.where(is_between, BETWEEN_GAIN, WITHIN_GAIN)


def _probabilities(scores: Array) -> Array:
    """In units of the usual margin, so that each learner has the same say."""
    margins = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
    return softmax(SHARPNESS * scores / (margins.mean() or TINY), axis=1)
