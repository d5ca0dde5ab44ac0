"""The default estimators."""

from typing import Any

import numpy as np

from nearkin.core.preprocessing.views import Overrides, prepare
from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.interfaces import GraphClusterer, ViewClusterer
from nearkin.estimators.parameters import chosen, chosen_by_view
from nearkin.methods.auto.graph import fit_graph
from nearkin.methods.auto.views import fit_views
from nearkin.methods.fitted import Fitted


class MultiViewClustering(ViewClusterer):
    """Clusters samples that are described by several tables, and absent from some.

    Parameters
    ----------
    n_clusters : int or "auto"
    preparation : "auto", "words", "counts", "amounts", "measurements", "standard" or "raw"
        How the values are scaled: one choice for all views, or a list or a dict by view.
    view_weights : "auto", or a list or a dict of numbers
        How much each view counts. 0 leaves it out of the clustering.
    n_neighbors : int or "auto"
    random_state : int, NumPy generator or None
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        preparation: Any = "auto",
        view_weights: Any = "auto",
        n_neighbors: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preparation = preparation
        self.view_weights = view_weights
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def _fit_method(self, dataset: Dataset, n_clusters: int | None, seed: int) -> Fitted:
        # With a stream of its own, preparing a view that is then ignored changes no later draw.
        preparing, rng = np.random.default_rng(seed).spawn(2)
        prepared = prepare(dataset, _overrides(self, dataset, may_all_be_zero=False), preparing)
        return fit_views(dataset, prepared, n_clusters, chosen(self.n_neighbors), rng)


class GraphClustering(GraphClusterer):
    """Clusters the nodes of a graph by their edges and by whatever features they have.

    Parameters
    ----------
    n_clusters, preparation, view_weights, random_state
        As in `MultiViewClustering`. With every weight at 0, only the edges count.
    graph_trust : "auto", or a number from 0 to 1
        How far features are smoothed along edges. At 0, only the features count.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        preparation: Any = "auto",
        view_weights: Any = "auto",
        graph_trust: float | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preparation = preparation
        self.view_weights = view_weights
        self.graph_trust = graph_trust
        self.random_state = random_state

    def _fit_method(self, dataset: Dataset, n_clusters: int | None, seed: int) -> Fitted:
        preparing, rng = np.random.default_rng(seed).spawn(2)
        trust = chosen(self.graph_trust)
        overrides = _overrides(self, dataset, may_all_be_zero=trust != 0)
        may_drop_views = trust != 0 and not overrides.weights
        prepared = prepare(dataset, overrides, preparing)
        return fit_graph(dataset, prepared, n_clusters, trust, may_drop_views, rng)


def _overrides(
    estimator: MultiViewClustering | GraphClustering, dataset: Dataset, may_all_be_zero: bool
) -> Overrides:
    names = [view.name for view in dataset.views]
    weights = chosen_by_view("view_weights", estimator.view_weights, names)
    if len(weights) == len(names) and not any(weights.values()) and not may_all_be_zero:
        raise InputError("Every view and the graph, if any, have weight 0. Let one of them count.")
    return Overrides(chosen_by_view("preparation", estimator.preparation, names), weights)
