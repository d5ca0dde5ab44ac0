"""The default estimators."""

from typing import Any

import numpy as np

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.docs import with_entries
from nearkin.estimators.interfaces.graphs import GraphClusterer
from nearkin.estimators.interfaces.views import ViewClusterer
from nearkin.estimators.parameters import allowed_counts, chosen, chosen_by_view
from nearkin.methods.consensus.graph import fit_graph
from nearkin.methods.consensus.views import fit_views
from nearkin.methods.consensus.voters import TRAINING_ROWS
from nearkin.methods.fitted import Fitted
from nearkin.preprocessing.ordering import by_content, by_id
from nearkin.preprocessing.weighting import Overrides


@with_entries
class MultiViewClustering(ViewClusterer):
    """Cluster samples that are described by several tables, and absent from some.

    Each view is scaled as suits its values and reduced to its principal components. Absent views
    are predicted from present ones. Many quick clusterings, of the features scaled and smoothed in
    several ways, then vote. No step needs labels or PyTorch, and time and memory grow linearly
    with the samples.

    Views may be Dask arrays, dense or sparse. The model is then learned on a bounded sample and
    applied to each block, and ``predict``, ``predict_proba`` and ``transform`` return Dask arrays.

    Parameters
    ----------
    {n_clusters} {preparation}
    view_weights : "auto", list or dict, default="auto"
        How much each view counts. "auto" weighs a view by its structure and its agreement with
        the others. 0 leaves it out of the clustering; it is still imputed.
    n_neighbors : int or "auto", default="auto"
        The neighbours of each sample in the graph. "auto" is 10, or fewer for few samples.
    {text_model} {random_state}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    GraphClustering : For samples that have links.
    ACTIVE : A trained method for the same input.

    Examples
    --------
    Two views, each of which lacks some samples:

    >>> import numpy as np
    >>> from nearkin import MultiViewClustering
    >>> from nearkin.evaluation import make_planted_views
    >>> (rna, protein), _ = make_planted_views(150, 3, random_state=0)
    >>> views = {"rna": rna, "protein": protein}
    >>> model = MultiViewClustering(n_clusters=3, random_state=0).fit(views)
    >>> np.unique(model.labels_)
    array([0, 1, 2])
    >>> np.array_equal(model.predict(views), model.labels_)
    True
    >>> print(np.isnan(protein).any(), np.isnan(model.impute(views)["protein"]).any())
    True False

    Another level of the same tree needs no new fit:

    >>> model.cut(2).n_clusters_
    2
    """

    _takes_blocks = True

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
        *,
        preparation: Any = "auto",
        view_weights: Any = "auto",
        n_neighbors: int | str = "auto",
        text_model: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preparation = preparation
        self.view_weights = view_weights
        self.n_neighbors = n_neighbors
        self.text_model = text_model
        self.random_state = random_state

    def _fit_method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        overrides = _overrides(self, dataset, may_all_be_zero=False)
        return fit_views(dataset, overrides, allowed, chosen(self.n_neighbors), seed)

    def _training_rows(self, dataset: Dataset, seed: int) -> Array:
        limit = max(TRAINING_ROWS, 2 * allowed_counts(self.n_clusters).start)
        return by_content(dataset, limit, np.random.default_rng(seed))


@with_entries
class GraphClustering(GraphClusterer):
    """Cluster the nodes of a graph by their edges and by whatever features they have.

    The features are prepared as in ``MultiViewClustering``, and smoothed along the edges as far as
    the two agree. Many quick clusterings of them and of the edges then vote. Where features are
    absent or say nothing, the edges decide. Time and memory grow linearly with nodes and edges.

    Parameters
    ----------
    {n_clusters} {preparation}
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
        preparation: Any = "auto",
        view_weights: Any = "auto",
        graph_trust: float | str = "auto",
        text_model: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preparation = preparation
        self.view_weights = view_weights
        self.graph_trust = graph_trust
        self.text_model = text_model
        self.random_state = random_state

    def _fit_method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        trust = chosen(self.graph_trust)
        overrides = _overrides(self, dataset, may_all_be_zero=trust != 0)
        return fit_graph(dataset, overrides, allowed, trust, seed)

    def _training_rows(self, dataset: Dataset, seed: int) -> Array | None:
        return by_id(dataset.ids)


def _overrides(
    estimator: MultiViewClustering | GraphClustering, dataset: Dataset, may_all_be_zero: bool
) -> Overrides:
    names = [view.name for view in dataset.views]
    weights = chosen_by_view("view_weights", estimator.view_weights, names)
    if len(weights) == len(names) and not any(weights.values()) and not may_all_be_zero:
        raise InputError("Every view and the graph, if any, have weight 0. Let one of them count.")
    return Overrides(chosen_by_view("preparation", estimator.preparation, names), weights)
