"""The estimators for graphs: how they read their input, and the default one."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import as_matrix
from nearkin.estimators.base import Clusterer
from nearkin.estimators.docs import with_entries
from nearkin.estimators.parameters import chosen, overrides_of
from nearkin.ingest.containers import is_graph
from nearkin.methods.consensus.graph import fit_graph
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import fit_roles
from nearkin.model.predictor import Links
from nearkin.model.result import LINKED_NODES, Result
from nearkin.model.roles import are_degrees
from nearkin.preprocessing.ordering import by_id

ONLY_DEGREES = (
    "The features are only the nodes' degrees, which say nothing of communities. To put hubs with "
    'hubs, use by="roles" (--roles).'
)


class GraphClusterer(Clusterer):
    """What is particular to a graph."""

    by: str

    @with_entries
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        adjacency: Any = None,
        present: Any = None,
        batch: Any = None,
        known: Any = None,
    ) -> Self:
        """Find the clusters.

        Parameters
        ----------
        {nodes} {y} {adjacency} {present} {batch} {known}

        Returns
        -------
        {self}
        """
        dataset = self._read(X, True, adjacency, present, batch)
        result = replace(self._fit(dataset, known, X), obstacle=LINKED_NODES)
        if self.by == "roles":
            result = replace(result, choices=result.choices | {"by": self.by})
        elif are_degrees(dataset):
            warnings.warn(ONLY_DEGREES, UserWarning, stacklevel=2)
        return self._hold(result)

    def _read(
        self, X: Any, is_fit: bool, /, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> Dataset:
        if adjacency is None and not _holds_graph(X):
            raise InputError(
                "The graph is missing. Pass it by keyword, as in fit(features, "
                "adjacency=adjacency). For features without a graph use MultiViewClustering."
            )
        return self._as_dataset(X, is_fit, adjacency=adjacency, present=present, batch=batch)

    def _new(
        self, X: Any, links: Any = None, adjacency: Any = None, **arguments: Any
    ) -> tuple[Dataset, Links]:
        if links is None:
            return super()._new(X, adjacency=adjacency, **arguments)
        links = sparse.csr_array(as_matrix(links, "links"))
        if adjacency is None and not _holds_graph(X):
            adjacency = sparse.csr_array((links.shape[0], links.shape[0]))
        dataset = self._read(X, False, adjacency, **arguments)
        shape = (len(dataset), len(self.labels_))
        if links.shape != shape:
            raise InputError(f"links must be new by fitted nodes, {shape}, not {links.shape}.")
        if not (np.isfinite(links.data) & (links.data >= 0)).all():
            raise InputError("links has weights that are negative, NaN or infinite. Remove them.")
        return dataset, links

    def _hold(self, result: Result) -> Self:
        self.modularity_ = result.modularity
        self.conductance_ = result.conductance
        return super()._hold(result)


@with_entries
class GraphClustering(GraphClusterer):
    """Cluster the nodes of a graph by their edges and by whatever features they have.

    The features are prepared as in ``MultiViewClustering``, and smoothed along the edges as far as
    the two agree. Many quick clusterings of them and of the edges then vote. Where features are
    absent or say nothing, the edges decide. Time and memory grow linearly with nodes and edges.

    Parameters
    ----------
    {n_clusters}
    by : {"communities", "roles"}, default="communities"
        Communities are nodes that are linked to each other. Roles are nodes with a like place in
        the structure, however far apart: hubs with hubs. There the features count only a little.
    {preparation}
    view_weights : "auto", list or dict, default="auto"
        How much each view counts. "auto" weighs a view by its agreement with the edges. With
        every weight at 0, only the edges count.
    graph_trust : float or "auto", default="auto"
        From 0 to 1: how far features are smoothed along edges. At 0, only the features count.
        ``choices_["graph_trust"]`` holds what "auto" chose.
    {text_model} {random_state}

    Attributes
    ----------
    {attributes} {graph_attributes}

    See Also
    --------
    MultiViewClustering : For samples without links.
    CCGC : A trained method for the same input.

    Examples
    --------
    Two cliques with one edge between them, and a new node with edges to the larger:

    >>> import numpy as np
    >>> from scipy.linalg import block_diag
    >>> from nearkin import GraphClustering
    >>> adjacency = block_diag(np.ones((6, 6)), np.ones((4, 4)))
    >>> adjacency[5, 6] = 1
    >>> model = GraphClustering(n_clusters=2, random_state=0).fit(None, adjacency=adjacency)
    >>> model.labels_
    array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1])
    >>> model.predict(None, links=[[1, 1, 1, 0, 0, 0, 0, 0, 0, 0]])
    array([0])
    """

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
        *,
        by: str = "communities",
        preparation: Any = "auto",
        view_weights: Any = "auto",
        graph_trust: float | str = "auto",
        text_model: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.by = by
        self.preparation = preparation
        self.view_weights = view_weights
        self.graph_trust = graph_trust
        self.text_model = text_model
        self.random_state = random_state

    def _method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        trust = chosen(self.graph_trust)
        overrides = overrides_of(self.preparation, self.view_weights, dataset, has_edges=trust != 0)
        if self.by == "communities":
            return fit_graph(dataset, overrides, allowed, trust, seed)
        if trust is not None:
            raise InputError("Roles are not smoothed along the edges. Leave graph_trust out.")
        return fit_roles(dataset, overrides, allowed, seed)

    def _training_rows(self, dataset: Dataset, seed: int) -> Array | None:
        return by_id(dataset.ids)


def _holds_graph(X: Any) -> bool:
    return is_graph(X) or (isinstance(X, Dataset) and X.adjacency is not None)
