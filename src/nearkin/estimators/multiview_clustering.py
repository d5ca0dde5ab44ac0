"""The estimators for tables: how they read their input, and the default one."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.base import Clusterer
from nearkin.estimators.docs import with_entries
from nearkin.estimators.fitting import default_rows
from nearkin.estimators.parameters import allowed_counts, chosen, overrides_of
from nearkin.ingest.containers import is_graph
from nearkin.methods.consensus.views import fit_views
from nearkin.methods.fitted import Fitted


class ViewClusterer(Clusterer):
    """What is particular to views."""

    _takes_blocks = False  # Whether Dask arrays are learned from a sample, and not read whole.

    @with_entries
    def fit(
        self, X: Any, y: Any = None, *, present: Any = None, batch: Any = None, known: Any = None
    ) -> Self:
        """Find the clusters.

        Parameters
        ----------
        {views} {y} {present} {batch} {known}

        Returns
        -------
        {self}
        """
        return self._hold(self._fit(self._read(X, True, present, batch), known, X))

    def _read(self, X: Any, is_fit: bool, /, present: Any = None, batch: Any = None) -> Dataset:
        if is_graph(X):
            raise InputError(
                "X is a graph. Use GraphClustering or CCGC, or pass its features alone."
            )
        dataset = self._as_dataset(X, is_fit, present=present, batch=batch, lazy=self._takes_blocks)
        if not dataset.views:
            raise InputError("There are no features. For edges alone use GraphClustering or CCGC.")
        return replace(dataset, adjacency=None)


@with_entries
@dataclass(eq=False, repr=False)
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

    n_clusters: int | tuple[int, int] | str = "auto"
    _: KW_ONLY
    preparation: Any = "auto"
    view_weights: Any = "auto"
    n_neighbors: int | str = "auto"
    text_model: str | None = None
    random_state: Any = None

    def _method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        overrides = overrides_of(self.preparation, self.view_weights, dataset)
        return fit_views(dataset, overrides, allowed, chosen(self.n_neighbors), seed)

    def _training_rows(self, dataset: Dataset, seed: int) -> Array | None:
        return default_rows(dataset, allowed_counts(self.n_clusters).start, seed)
