"""What the four estimators share: checking the input, and holding the fitted state."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearkin.core.cluster.kmeans import Clusters
from nearkin.core.graph.matrices import undirected
from nearkin.core.preprocessing.overlap import check_overlap
from nearkin.data.align import align, schema_of
from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.restore import like_input
from nearkin.estimators.diagnostics import Diagnostics, diagnose
from nearkin.estimators.imputing import held_out_errors, impute
from nearkin.estimators.parameters import check_parameters, chosen
from nearkin.methods.fitted import Fitted
from nearkin.persistence.models import write_model

# They belong to one run on one machine, and not to the model.
UNSAVED = ("callback", "checkpoint", "resume")


class Clusterer(ClusterMixin, TransformerMixin, BaseEstimator):
    """A method supplies `_fit_method`. docs/api.md describes the arguments and the attributes."""

    n_clusters: int | str
    random_state: Any
    _takes_graph: ClassVar[bool]

    def _fit_method(self, dataset: Dataset, n_clusters: int | None, seed: int) -> Fitted:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None, **arguments: Any) -> Array:
        return self.fit(X, y, **arguments).embedding_.copy()

    def save(self, path: Path | str) -> None:
        """Write the fitted model to one file, which `nearkin.load` opens."""
        check_is_fitted(self)
        given = self.get_params()
        parameters = {name: value for name, value in given.items() if name not in UNSAVED}
        if hasattr(self.random_state, "bytes"):  # A generator has moved on since the fit.
            parameters["random_state"] = None
        attributes = {name: value for name, value in vars(self).items() if name not in given}
        own = next(c for c in type(self).__mro__ if c.__module__.startswith("nearkin."))
        write_model(path, own.__name__, parameters, attributes)

    def _fit(self, dataset: Dataset) -> Self:
        check_parameters(self.get_params())
        n_clusters = chosen(self.n_clusters)
        _check_fittable(dataset, n_clusters)
        fitted = self._fit_method(dataset, n_clusters and int(n_clusters), self._seed())
        self._model, self._reference = fitted.model, fitted.reference
        self._clusters = Clusters.fit(fitted.embedding, fitted.centers, np.random.default_rng(0))
        probabilities = self._clusters.probabilities(fitted.embedding)
        self.labels_, self.confidence_ = probabilities.argmax(axis=1), probabilities.max(axis=1)
        self.embedding_ = fitted.embedding
        self.n_clusters_ = len(fitted.centers)
        self.n_clusters_scores_ = fitted.count_scores
        self.n_features_in_ = sum(view.values.shape[1] for view in dataset.views)
        self.sample_ids_ = dataset.ids.to_numpy()
        self.view_names_ = [view.name for view in dataset.views]
        self.history_ = fitted.history
        views = zip(self.view_names_, fitted.model.projections, fitted.view_weights, strict=True)
        self.choices_ = {
            "n_clusters": self.n_clusters_,
            "views": {
                name: {"preparation": projection.scaling.preparation, "weight": float(weight)}
                for name, projection, weight in views
            },
            **fitted.choices,
        }
        return self

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, int | np.integer):
            return int(state)
        return int.from_bytes((state or np.random.default_rng()).bytes(4))

    def _aligned(self, dataset: Dataset) -> Dataset:
        check_is_fitted(self)
        return align(dataset, [schema_of(view) for view in self._reference.views])

    def _embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        dataset = self._aligned(dataset)
        return self._model.embed(dataset, links)

    def _probabilities(self, embedding: Array) -> Array:
        return self._clusters.probabilities(embedding)

    def _impute(self, X: Any, dataset: Dataset) -> Any:
        dataset = self._aligned(dataset)
        return like_input(X, impute(self._model, self._reference, dataset))

    def _imputation_error(self, dataset: Dataset) -> dict[str, dict[str, float | None]]:
        return held_out_errors(self._refit, self._aligned(dataset))

    def _diagnose(self, dataset: Dataset) -> Diagnostics:
        dataset = self._aligned(dataset)
        labels = self._probabilities(self._model.embed(dataset)).argmax(axis=1)
        by_graph = bool(self.choices_.get("graph_trust", self._takes_graph))
        return diagnose(self._refit, self._model, dataset, labels, self.n_clusters_, by_graph)

    def _refit(self, dataset: Dataset, seed: int) -> Fitted:
        """This estimator's method on other data, with the number of clusters that it has."""
        return self._fit_method(dataset, min(self.n_clusters_, len(dataset)), seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _check_fittable(dataset: Dataset, n_clusters: int | None) -> None:
    if len(dataset) < max(2, n_clusters or 0):
        raise InputError(
            f"There are too few samples (n_samples={len(dataset)}) for "
            f"{max(2, n_clusters or 0)} clusters. Ask for fewer clusters, or add samples."
        )
    for view in dataset.views:
        if not view.present.any():
            raise InputError(f"View {view.name!r} has no observed value. Leave it out.")
    if not dataset.views and not undirected(dataset.adjacency).nnz:
        raise InputError(
            "The graph has neither edges nor features, so nothing tells its nodes apart."
        )
    check_overlap(dataset)
