"""The methods of an estimator for graphs."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import as_matrix
from nearkin.estimators.base import Clusterer
from nearkin.estimators.diagnostics import Diagnostics
from nearkin.estimators.docs import with_entries
from nearkin.estimators.known import read_known
from nearkin.ingest.containers import is_graph
from nearkin.ingest.convert import as_dataset


class GraphClusterer(Clusterer):
    _takes_graph = _takes_links = True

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
        dataset = _graph_dataset(self, X, adjacency, present, batch, wary=True)
        return self._fit(dataset, read_known(known, X, dataset.ids))

    @with_entries
    def transform(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Embed nodes, new or fitted, by their features and their edges.

        Parameters
        ----------
        {nodes} {adjacency} {links} {present} {batch}

        Returns
        -------
        {embedding}
        """
        dataset, links = self._linked(X, adjacency, links, present, batch)
        return self._as_output(self._embed(dataset, links), X, dataset.ids)

    @with_entries
    def predict_proba(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Say how near each node is to each cluster.

        Parameters
        ----------
        {nodes} {adjacency} {links} {present} {batch}

        Returns
        -------
        {probabilities}
        """
        return self._probabilities(*self._linked(X, adjacency, links, present, batch))

    @with_entries
    def predict(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Assign nodes to the fitted clusters.

        Parameters
        ----------
        {nodes} {adjacency} {links} {present} {batch}

        Returns
        -------
        {labels}
        """
        return self._labels(*self._linked(X, adjacency, links, present, batch))

    @with_entries
    def novelty(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Rank samples by how unlike the fitted ones they are.

        Parameters
        ----------
        {nodes} {adjacency} {links} {present} {batch}

        Returns
        -------
        {novelty}
        """
        return self._novelty_of(*self._linked(X, adjacency, links, present, batch))

    @with_entries
    def impute(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> Any:
        """Fill in absent views and missing cells, from the other features and the edges.

        Parameters
        ----------
        {nodes} {adjacency} {present} {batch}

        Returns
        -------
        {filled}
        """
        return self._impute(X, _graph_dataset(self, X, adjacency, present, batch))

    @with_entries
    def imputation_error(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> dict[str, dict[str, float | None]]:
        """Measure ``impute`` on held-out parts of the training data.

        Parameters
        ----------
        {nodes} {adjacency} {present} {batch}

        Returns
        -------
        {errors}
        """
        return self._imputation_error(_graph_dataset(self, X, adjacency, present, batch))

    @with_entries
    def diagnose(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> Diagnostics:
        """Say how stable the training data's clusters are, and which views support them.

        Parameters
        ----------
        {nodes} {adjacency} {present} {batch}

        Returns
        -------
        {diagnostics}
        """
        return self._diagnose(_graph_dataset(self, X, adjacency, present, batch))

    def _read(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> Dataset:
        return _graph_dataset(self, X, adjacency, present, batch)

    def _linked(
        self, X: Any, adjacency: Any, links: Any, present: Any, batch: Any
    ) -> tuple[Dataset, sparse.csr_array | None]:
        check_is_fitted(self)
        if links is None:
            return _graph_dataset(self, X, adjacency, present, batch), None
        links = sparse.csr_array(as_matrix(links, "links"))
        if adjacency is None and not _holds_graph(X):
            adjacency = sparse.csr_array((links.shape[0], links.shape[0]))
        dataset = _graph_dataset(self, X, adjacency, present, batch)
        if links.shape != (shape := (len(dataset), len(self.labels_))):
            raise InputError(f"links must be new by fitted nodes, {shape}, not {links.shape}.")
        if not (np.isfinite(links.data) & (links.data >= 0)).all():
            raise InputError("links has weights that are negative, NaN or infinite. Remove them.")
        return dataset, links


def _holds_graph(X: Any) -> bool:
    return is_graph(X) or (isinstance(X, Dataset) and X.adjacency is not None)


def _graph_dataset(
    model: Clusterer, X: Any, adjacency: Any, present: Any, batch: Any, wary: bool = False
) -> Dataset:
    if adjacency is None and not _holds_graph(X):
        raise InputError(
            "The graph is missing. Pass it by keyword, as in fit(features, adjacency=adjacency). "
            "For features without a graph use MultiViewClustering."
        )
    return as_dataset(
        X, adjacency=adjacency, present=present, batch=batch, **model._how_to_read(wary)
    )
