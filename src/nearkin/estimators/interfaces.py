"""The methods that users call: one set for views, and one for graphs."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from nearkin.data.convert import as_dataset
from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import as_matrix
from nearkin.data.sources import is_graph
from nearkin.estimators.base import Clusterer
from nearkin.estimators.diagnostics import Diagnostics


class ViewClusterer(Clusterer):
    """X is a matrix, or a list or a dict of views. `present` is samples by views."""

    _takes_graph = False

    def fit(self, X: Any, y: Any = None, *, present: Any = None, batch: Any = None) -> Self:
        """Find the clusters. `y` is ignored."""
        return self._fit(self._dataset(X, present, batch))

    def transform(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        """The embedding of samples that have any of the fitted views."""
        return self._embed(self._dataset(X, present, batch))

    def predict_proba(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        """Samples by clusters. Rows sum to 1; they rank, and are not calibrated."""
        return self._probabilities(self.transform(X, present=present, batch=batch))

    def predict(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        return self.predict_proba(X, present=present, batch=batch).argmax(axis=1)

    def impute(self, X: Any, *, present: Any = None, batch: Any = None) -> Any:
        """X with all joined rows and its gaps filled, in the same containers and units."""
        return self._impute(X, self._dataset(X, present, batch))

    def imputation_error(
        self, X: Any, *, present: Any = None, batch: Any = None
    ) -> dict[str, dict[str, float | None]]:
        """By view, the RMSE on held-out "rows" and "cells" over that of filling with the mean."""
        return self._imputation_error(self._dataset(X, present, batch))

    def diagnose(self, X: Any, *, present: Any = None, batch: Any = None) -> Diagnostics:
        """How stable the clusters of the training data X are, and which views support them."""
        return self._diagnose(self._dataset(X, present, batch))

    def _dataset(self, X: Any, present: Any, batch: Any) -> Dataset:
        dataset = as_dataset(X, present=present, batch=batch)
        if dataset.adjacency is not None and not isinstance(X, Dataset):
            raise InputError(
                "X is a graph. Use GraphClustering or CCGC, or pass its features alone."
            )
        if not dataset.views:
            raise InputError("There are no features. For edges alone use GraphClustering or CCGC.")
        return replace(dataset, adjacency=None)


class GraphClusterer(Clusterer):
    """X is a matrix, views, a graph object or None. `adjacency` is square over the rows of X.

    `links` holds the edges from the rows of X to the fitted nodes, in the order of `sample_ids_`.
    """

    _takes_graph = True

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        adjacency: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Self:
        """Find the clusters. `y` is ignored."""
        return self._fit(_graph_dataset(X, adjacency, present, batch))

    def transform(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """The embedding of new nodes, from their features and their edges."""
        check_is_fitted(self)
        if links is None:
            return self._embed(_graph_dataset(X, adjacency, present, batch))
        links = sparse.csr_array(as_matrix(links, "links"))
        if adjacency is None and not _holds_graph(X):
            adjacency = sparse.csr_array((links.shape[0], links.shape[0]))
        dataset = _graph_dataset(X, adjacency, present, batch)
        if links.shape != (shape := (len(dataset), len(self.labels_))):
            raise InputError(f"links must be new by fitted nodes, {shape}, not {links.shape}.")
        if not (np.isfinite(links.data) & (links.data >= 0)).all():
            raise InputError("links has weights that are negative, NaN or infinite. Remove them.")
        return self._embed(dataset, links)

    def predict_proba(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Nodes by clusters. Rows sum to 1; they rank, and are not calibrated."""
        embedding = self.transform(
            X, adjacency=adjacency, links=links, present=present, batch=batch
        )
        return self._probabilities(embedding)

    def predict(
        self,
        X: Any,
        *,
        adjacency: Any = None,
        links: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        probabilities = self.predict_proba(
            X, adjacency=adjacency, links=links, present=present, batch=batch
        )
        return probabilities.argmax(axis=1)

    def impute(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> Any:
        """X with all joined rows and its gaps filled, in the same containers and units."""
        return self._impute(X, _graph_dataset(X, adjacency, present, batch))

    def imputation_error(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> dict[str, dict[str, float | None]]:
        """By view, the RMSE on held-out "rows" and "cells" over that of filling with the mean."""
        return self._imputation_error(_graph_dataset(X, adjacency, present, batch))

    def diagnose(
        self, X: Any, *, adjacency: Any = None, present: Any = None, batch: Any = None
    ) -> Diagnostics:
        """How stable the clusters of the training data X are, and which views support them."""
        return self._diagnose(_graph_dataset(X, adjacency, present, batch))


def _holds_graph(X: Any) -> bool:
    return is_graph(X) or (isinstance(X, Dataset) and X.adjacency is not None)


def _graph_dataset(X: Any, adjacency: Any, present: Any, batch: Any) -> Dataset:
    if adjacency is None and not _holds_graph(X):
        raise InputError(
            "The graph is missing. Pass it by keyword, as in fit(features, adjacency=adjacency). "
            "For features without a graph use MultiViewClustering."
        )
    return as_dataset(X, adjacency=adjacency, present=present, batch=batch)
