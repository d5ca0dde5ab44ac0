"""The default method on one cluster's samples alone, as a further step of the whole's model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import nearkin
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.fitted import Fitted
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Columns, NodePositions, Part, Step
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import cluster_means

Choices = Mapping[str, Mapping[str, Any]]  # Each view's preparation and weight.


@dataclass(frozen=True)
class Parts:
    step: tuple[Step, ...]  # From the whole's positions to further columns.
    positions: Array  # Those columns, for all the fitted samples.
    clusters: Clusters
    reads_all: bool = False  # Whether the clusters read the whole's positions too.

    def of_embedding(self, output: Sequence[Callable[[Array], Array]]) -> Self:
        """Parts that were found in the embedding read it, and not the views."""
        (part,) = self.step
        assert isinstance(part, Part)
        return replace(self, step=(*output, replace(part, views=None)))


def parts_by_views(
    dataset: Dataset, choices: Choices, members: Array, allowed: range, seed: int
) -> Parts:
    dataset = replace(dataset, adjacency=None)
    views, fitted = _fit(nearkin.MultiViewClustering, dataset, choices, members, allowed, seed)
    own = replace(dataset, views=tuple(dataset.views[view] for view in views))
    return Parts((Part(fitted.model, views),), fitted.model.place(own), fitted.clusters)


def parts_by_edges(
    dataset: Dataset, choices: Choices, whole: Array, members: Array, allowed: range, seed: int
) -> Parts:
    """A new node follows the members that it is linked to, or else the whole's positions."""
    fitted = _fit(nearkin.GraphClustering, dataset, choices, members, allowed, seed)[1]
    probabilities = fitted.clusters.probabilities(fitted.positions)
    # A member without a neighbour in the cluster is left to the whole's positions.
    is_placed = fitted.positions.any(axis=1)
    found, labels = np.unique(probabilities[is_placed].argmax(axis=1), return_inverse=True)
    gain = 30 * np.sqrt(whole[members].var(axis=0).sum()) or 1
    positions = np.zeros((len(dataset), len(found)), np.float32)
    positions[members[is_placed]] = gain * probabilities[is_placed][:, found]
    means = cluster_means(whole[members[is_placed]], labels, len(found))
    centers = np.hstack([means, gain * np.eye(len(found))])
    # At this temperature a node that is wholly of one part is so with a probability near 1.
    assignment = Centers(centers, gain**2 / 3, centers, np.arange(len(found)))
    clusters = Clusters.around(assignment, np.hstack([whole, positions])[members])
    step = NodePositions(positions, Walk(dataset.adjacency, 1).n_neighbors, by_links=True)
    return Parts((step, Columns(whole.shape[1], None)), positions, clusters, reads_all=True)


def _fit(
    kind: Any, dataset: Dataset, choices: Choices, members: Array, allowed: range, seed: int
) -> tuple[tuple[int, ...], Fitted]:
    """Also gives the views that it used: those that count, and that the members have."""
    part = dataset.take(members)
    views = tuple(
        number
        for number, view in enumerate(part.views)
        if choices[view.name].get("weight", 1) and view.present.sum() > 1
    )
    part = replace(part, views=tuple(part.views[view] for view in views))
    preparations = {view.name: choices[view.name]["preparation"] for view in part.views}
    return views, kind(preparation=preparations)._learn(part, allowed, seed)[0]
