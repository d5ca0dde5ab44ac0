"""What a graph itself says about a partition of its nodes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin.core.cluster.linkage import compact
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.preprocessing.views import Prepared
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.auto.judge import edge_gain, entropy, word_gain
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
    return edge_gain(adjacency[rows], rows, labels) > entropy(labels[rows])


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


def separate_pieces(adjacency: sparse.csr_array, n_clusters: int | None) -> Array | None:
    """Each node's piece, if the graph falls into as many as are sought. Strays join the largest."""
    components = connected_components(adjacency, connection="strong")[1]
    sizes = np.bincount(components)
    is_piece, n_linked = sizes >= SETTINGS.least_group, sizes[sizes > 1].sum()
    slight = SETTINGS.margin * n_linked
    if is_piece.sum() < 2 or n_linked - sizes[is_piece].sum() > slight:
        return None
    if n_clusters is None:
        # A few small islands beside a continent say nothing of its clusters.
        is_sought = sizes[is_piece].sum() - sizes.max() >= slight
        is_sought &= is_piece.sum() <= SETTINGS.first_counts
    else:
        is_sought = is_piece.sum() == n_clusters
    return (
        compact(np.where(is_piece[components], components, sizes.argmax())) if is_sought else None
    )
