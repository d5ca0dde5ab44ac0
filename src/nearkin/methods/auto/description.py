"""Description length: how much a partition of a graph's nodes says of its edges and features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.preprocessing.views import Prepared
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.auto.settings import SETTINGS


@dataclass(frozen=True)
class Evidence:
    """The edges and the features of a sample of the nodes."""

    rows: Array
    edges: sparse.csr_array
    words: list[sparse.csr_array]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        prepared: Prepared,
        adjacency: sparse.csr_array,
        rng: np.random.Generator,
    ) -> Self:
        rows = sample_rows(len(dataset), SETTINGS.training_rows, rng)
        words = [
            _occurrences(dataset.views[number].take(rows))
            if prepared.projections[number].scaling.preparation in ("words", "binary")
            else _quarters(prepared.points[number][rows])
            for number in np.flatnonzero(prepared.weights)
        ]
        return cls(rows, adjacency[rows], words)

    def gain(self, labels: Array) -> float:
        """Nats per node that the clusters save in describing the data, less their own cost."""
        own = labels[self.rows]
        by_words = sum(word_gain(words, own) for words in self.words)
        return edge_gain(self.edges, self.rows, labels) + by_words - entropy(own)


def edges_pay_for(labels: Array, adjacency: sparse.csr_array, rng: np.random.Generator) -> bool:
    """Whether the clusters save more in describing the edges than they cost. By chance none do."""
    rows = sample_rows(len(labels), SETTINGS.training_rows, rng)
    # Each pair of clusters has a rate of its own, which gains half a nat by chance.
    chance = labels.max() * (labels.max() + 1) / 4 / len(labels)
    return bool(edge_gain(adjacency[rows], rows, labels) > entropy(labels[rows]) + chance)


def _occurrences(view: View) -> sparse.csr_array:
    occurs = sparse.csr_array(abs(view.values) > 0).astype(np.float32)
    return sparse.csr_array(sparse.diags_array(view.present.astype(np.float32)) @ occurs)


def _quarters(components: Array) -> sparse.csr_array:
    """Measurements as words: the quarter in which each component lies.

    Columns that correlate would give the same evidence many times. Their components do not.
    """
    present, width = components.any(axis=1, keepdims=True), components.shape[1]
    known = components[present.ravel()] if present.any() else components
    cuts = np.quantile(known, [0.25, 0.5, 0.75], axis=0)
    words = sum(components > cut for cut in cuts) + 4 * np.arange(width)
    return neighbor_matrix(np.where(present, words, -1), 4 * width)


def edge_gain(edges: sparse.csr_array, rows: Array, labels: Array) -> float:
    """Nats per node that a degree-corrected block model gains over no blocks.

    `edges` are those of the nodes `rows`. Clusters that link to each other gain as well.
    """
    members = neighbor_matrix(labels[:, None], labels.max() + 1)
    table = (members[rows].T @ (edges @ members)).toarray().astype(float)
    ends = sum(xlogy(sums, sums).sum() for sums in (table.sum(axis=0), table.sum(axis=1)))
    information = xlogy(table, table).sum() - ends + xlogy(table.sum(), table.sum())
    return float(information / max(table.sum(), 1e-12) * edges.nnz / len(rows) / 2)


def word_gain(words: sparse.csr_array, labels: Array) -> float:
    """Nats per sample that a word distribution for each cluster gains over one for all.

    Each occurrence is predicted from the others, so that fitting noise gains nothing.
    """
    members = neighbor_matrix(labels[:, None], labels.max() + 1)
    table = (members.T @ words).toarray().astype(float)
    overall = np.maximum(table.sum(axis=0) - 0.5, 0.5)
    overall, prior = overall / overall.sum(), table.shape[1]
    within = (np.maximum(table - 1, 0) + prior * overall) / (table.sum(axis=1)[:, None] + prior)
    return float((table * np.log(within / overall)).sum() / len(labels))


def entropy(labels: Array) -> float:
    """Nats per sample that it costs to name its cluster."""
    shares = np.bincount(labels) / len(labels)
    return float(-xlogy(shares, shares).sum())
