"""The estimators for graphs: how they read their input, and the default one."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from operator import add
from typing import Any, Self

from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.edge_blocks import refuse_blocks
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import as_matrix
from nearkin.estimators.base import Clusterer
from nearkin.estimators.docs import with_entries
from nearkin.estimators.parameters import chosen, overrides_of
from nearkin.ingest.containers import is_graph
from nearkin.ingest.graphs import EDGES, Relations, finite, named_as, sum_relations
from nearkin.methods.consensus.graph import fit_graph
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import fit_roles
from nearkin.model.predictor import Links
from nearkin.model.relations import with_target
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
    directed: bool | None
    target_kind: str | None

    @with_entries
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        adjacency: Any = None,
        node_kind: Any = None,
        present: Any = None,
        batch: Any = None,
        known: Any = None,
    ) -> Self:
        """Find the clusters.

        Parameters
        ----------
        {nodes} {y} {adjacency} {node_kind} {present} {batch} {known}

        Returns
        -------
        {self}
        """
        dataset = self._read(X, True, adjacency, node_kind=node_kind, present=present, batch=batch)
        result = replace(self._fit(dataset, known, X), obstacle=LINKED_NODES)
        if self.by == "roles":
            result = replace(result, choices=result.choices | {"by": self.by})
        elif are_degrees(dataset):
            warnings.warn(ONLY_DEGREES, UserWarning, stacklevel=2)
        return self._hold(result)

    def _read(self, X: Any, is_fit: bool, /, adjacency: Any = None, **arguments: Any) -> Dataset:
        if adjacency is None and not _holds_graph(X):
            raise InputError(
                "The graph is missing. Pass it by keyword, as in fit(features, "
                "adjacency=adjacency). For features without a graph use MultiViewClustering."
            )
        dataset = self._as_dataset(X, is_fit, adjacency=adjacency, **arguments)
        dataset = with_target(dataset, self.target_kind)
        if is_fit:
            _check_target(dataset)
        else:
            self._checked(dataset.named_relations)
        is_wanted = dataset.directed if self.directed is None else self.directed
        if is_wanted or self.target_kind:
            refuse_blocks(dataset.adjacency, "direction or kinds of node")
        has_direction = ((own != own.T).nnz for own in dataset.named_relations.values())
        return replace(dataset, directed=bool(is_wanted and any(has_direction)))

    def _new(
        self,
        X: Any,
        links: Any = None,
        backlinks: Any = None,
        adjacency: Any = None,
        **arguments: Any,
    ) -> tuple[Dataset, Links]:
        forth = self._by_relation(links)
        back = self._by_relation(backlinks)
        blocks = [*forth.values(), *back.values()]
        if not blocks:
            return super()._new(X, adjacency=adjacency, **arguments)
        if adjacency is None and not _holds_graph(X):
            n_new, _ = blocks[0].shape
            adjacency = csr_array((n_new, n_new))
        dataset = self._read(X, False, adjacency, **arguments)
        shape = (len(dataset), len(self.labels_))
        units = self._result.reading.relation_units
        for block in blocks:
            if block.shape != shape:
                raise InputError(f"links must be new by fitted nodes, {shape}, not {block.shape}.")
            if not units and block.min() < 0:
                raise InputError("The model was fitted without negative edges. Remove such links.")
        none = csr_array(shape, dtype="float32")
        pairs = {name: (forth.get(name, none), back.get(name, none)) for name in self._relations}
        summed = sum_relations({name: add(*pair) for name, pair in pairs.items()}, units)
        return replace(dataset, links=pairs), summed

    @property
    def _relations(self) -> Collection[str]:
        """Those that were given, even to a fit that used only their sum, or the pairs of kinds."""
        return self._result.reading.relation_units or self.relation_weights_

    def _by_relation(self, links: Any) -> Relations:
        if not isinstance(links, Mapping):
            links = {} if links is None else {EDGES: links}
        given = {
            str(name): finite(csr_array(as_matrix(own, "links")), "links")
            for name, own in links.items()
        }
        return self._checked(named_as(given, self._relations))

    def _checked(self, relations: Relations) -> Relations:
        known = self._relations
        unknown = [name for name, edges in relations.items() if edges.nnz and name not in known]
        if unknown and len(known) > 1:
            raise InputError(
                f"The model knows the relations {listing(known)}, and not {listing(unknown)}. "
                "Remove those edges, or give relations and kinds of node as in the fit."
            )
        return relations

    def _hold(self, result: Result) -> Self:
        self.relation_weights_ = result.choices.get("relation_weights", {EDGES: 1.0})
        self.modularity_ = result.modularity
        self.conductance_ = result.conductance
        return super()._hold(result)


@with_entries
@dataclass(eq=False, repr=False)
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
    {directed} {target_kind} {preparation}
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

    n_clusters: int | tuple[int, int] | str = "auto"
    _: KW_ONLY
    by: str = "communities"
    directed: bool | None = None
    target_kind: str | None = None
    preparation: Any = "auto"
    view_weights: Any = "auto"
    graph_trust: float | str = "auto"
    text_model: str | None = None
    random_state: Any = None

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


def _check_target(dataset: Dataset) -> None:
    kinds = () if dataset.node_kind is None else sorted(set(dataset.node_kind))
    if dataset.target_kind not in (None, *kinds):
        raise InputError(
            f"No node is of the target kind {dataset.target_kind!r}. "
            + (f"The kinds are {listing(kinds)}." if kinds else "Give node_kind (--node-kind).")
        )
