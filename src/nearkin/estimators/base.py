"""What the four estimators share: checking the input, and holding the fitted state."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from nearkin.core.drivers import (
    axis_features,
    cluster_shares,
    link_quality,
    link_weights,
    view_shares,
)
from nearkin.core.graph.matrices import undirected
from nearkin.core.preprocessing.confounding import warn_of_confounding
from nearkin.core.preprocessing.overlap import check_overlap
from nearkin.data.align import Schema, align, reading_of, schema_of
from nearkin.data.blocks import gather, is_lazy
from nearkin.data.convert import input_columns
from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.reading import Reading
from nearkin.data.restore import like_input
from nearkin.data.sources import is_dask
from nearkin.estimators.blocks import in_each_block, place_blocks
from nearkin.estimators.diagnostics import Diagnostics, diagnose
from nearkin.estimators.docs import with_entries
from nearkin.estimators.imputing import imputation_errors, impute, remember
from nearkin.estimators.levels import Levels
from nearkin.estimators.parameters import check_parameters, chosen
from nearkin.methods.fitted import Fitted
from nearkin.persistence.models import write_model

# They belong to one run on one machine, and not to the model.
UNSAVED = ("callback", "checkpoint", "resume")


class Clusterer(
    Levels, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator
):
    """A method supplies `_fit_method`."""

    n_clusters: int | str
    random_state: Any
    view_shares_: Array | None
    _takes_graph: ClassVar[bool]

    def _fit_method(self, dataset: Dataset, n_clusters: int | None, seed: int) -> Fitted:
        raise NotImplementedError

    def _training_rows(self, dataset: Dataset, seed: int) -> Array | None:
        """The rows to learn from, in an order of their own. None takes all, as they are."""
        return None

    @with_entries
    def fit_transform(self, X: Any, y: Any = None, **arguments: Any) -> Array:
        """Find the clusters, and return ``embedding_``.

        Parameters
        ----------
        X, y, **arguments
            As in ``fit``.

        Returns
        -------
        {embedding}
        """
        self.fit(X, y, **arguments)
        return self._as_output(self.embedding_.copy(), X, self.sample_ids_)

    def save(self, path: Path | str) -> None:
        """Write the fitted model to one file, which ``nearkin.load`` opens.

        The file holds no pickle. It does hold the ids and the embedding, and a sample of the
        training rows, so share it as you would the data.

        Parameters
        ----------
        path : str or pathlib.Path
            The file to write. It is replaced whole or not at all.

        Raises
        ------
        ValueError
            If the ids are objects of a kind that would not come back as they are.
        """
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
        seed = self._seed()
        rows = self._training_rows(dataset, seed)
        training = dataset if rows is None else dataset.take(rows)
        fitted = self._fit_method(training, n_clusters and int(n_clusters), seed)
        if rows is not None:
            fitted = _as_given(fitted, dataset, rows)
        self._model, self._reference = fitted.model, remember(fitted.model, training)
        self._clusters = fitted.clusters
        self._keep(fitted.positions)
        self._assign(renumber=True)
        doubts = [projection.doubts for projection in fitted.model.projections]
        warn_of_confounding(dataset.views, doubts, self.labels_)
        self.n_clusters_ = len(fitted.clusters)
        self.n_clusters_scores_ = fitted.count_scores
        self._describe_input(dataset)
        self._explain(dataset, fitted)
        self.history_ = fitted.history
        views = zip(self.view_names_, fitted.model.projections, fitted.view_weights, strict=True)
        self.choices_ = {
            "n_clusters": self.n_clusters_,
            "seed": seed,
            "views": {
                name: {"preparation": projection.scaling.preparation, "weight": float(weight)}
                for name, projection, weight in views
            },
            **fitted.choices,
        }
        return self

    def _place(self, ids: pd.Index, positions: Any) -> Self:
        """Make the results those of other samples."""
        self._keep(gather(positions) if is_dask(positions) else positions)
        self.sample_ids_, self.view_shares_ = ids.to_numpy(), None
        self._assign()
        return self

    def _extend(self, dataset: Dataset) -> Self:
        """Go from the fitted sample to all the rows, and number the clusters by their sizes."""
        if len(dataset) > len(self.labels_):
            self._place(dataset.ids, self._positions_of(dataset))
            self._assign(renumber=True)
        return self

    def _explain(self, dataset: Dataset, fitted: Fitted) -> None:
        projected = zip(fitted.model.projections, dataset.views, strict=True)
        points = (projection(view) for projection, view in projected)
        presence, weights = dataset.presence(), fitted.view_weights
        self.view_shares_ = view_shares(points, presence, weights, self.embedding_)
        counted = [view for view, weight in zip(dataset.views, weights, strict=True) if weight]
        table = axis_features(counted, self.embedding_)
        self._axis_features = {name: column.to_numpy() for name, column in table.items()}
        if dataset.adjacency is not None:
            links = link_weights(dataset.adjacency, self.labels_, self.n_clusters_)
            self.modularity_, self.conductance_ = link_quality(links)

    @property
    def cluster_view_shares_(self) -> Array | None:
        """Clusters by views: the mean of ``view_shares_``."""
        shares = self.view_shares_
        return None if shares is None else cluster_shares(shares, self.labels_, self.n_clusters_)

    @property
    def axis_features_(self) -> pd.DataFrame | None:
        """The features that correlate most with each axis of the embedding."""
        return None if self._axis_features is None else pd.DataFrame(self._axis_features)

    def _describe_input(self, dataset: Dataset) -> None:
        self.sample_ids_ = dataset.ids.to_numpy()
        self.view_names_ = [view.name for view in dataset.views]
        self._reading = dataset.reading
        names = input_columns(dataset)
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if names and None not in names:
            self.feature_names_in_ = np.array(names, object)

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def _as_output(self, embedding: Array, X: Any, ids: Any) -> Any:
        """Under `set_output`, scikit-learn would number the rows of joined views, not name them."""
        config = getattr(self, "_sklearn_output_config", {})
        if config.get("transform", get_config()["transform_output"]) != "pandas":
            return embedding
        is_whole = isinstance(X, pd.DataFrame) and len(X) == len(ids)
        return pd.DataFrame(embedding, X.index if is_whole else ids, copy=False)

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, int | np.integer):
            return int(state)
        return int.from_bytes((state or check_random_state(None)).bytes(4))

    def _aligned(self, dataset: Dataset) -> Dataset:
        return align(dataset, self._schemas())

    def _how_to_read(self, is_fit: bool) -> dict[str, Any]:
        """The arguments of `as_dataset`."""
        if is_fit:
            return {"wary": True, "text_model": getattr(self, "text_model", None)}
        return {"reading": self._fitted_reading()}

    def _fitted_reading(self) -> Reading:
        """How new samples are read. Formats 1 and 2 only have what their views imply."""
        return getattr(self, "_reading", None) or reading_of(self._schemas())

    def _schemas(self) -> list[Schema]:
        check_is_fitted(self)
        return [schema_of(view) for view in self._reference.views]

    def _positions_of(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        check_is_fitted(self)
        if is_lazy(dataset):
            return place_blocks(self._model, self._schemas(), dataset)
        return self._model.place(self._aligned(dataset), links)

    def _embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        positions = self._positions_of(dataset, links)
        return in_each_block(self._model.embedding, positions)

    def _probabilities(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        positions = self._positions_of(dataset, links)
        return in_each_block(self._clusters.probabilities, positions)

    def _impute(self, X: Any, dataset: Dataset) -> Any:
        dataset = self._aligned(dataset)
        return like_input(X, impute(self._model, self._reference, dataset))

    def _imputation_error(self, dataset: Dataset) -> dict[str, dict[str, float | None]]:
        dataset = self._aligned(dataset)
        return imputation_errors(self._model, self._refit, dataset)

    def _diagnose(self, dataset: Dataset) -> Diagnostics:
        dataset = self._aligned(dataset)
        by_graph = bool(self.choices_.get("graph_trust", self._takes_graph))
        is_counted = chosen(self.n_clusters) is None
        seed = self.choices_.get("seed", 0)
        return diagnose(
            self._fit_again,
            self._model,
            dataset,
            self._clusters.labels,
            self.n_clusters_,
            is_counted,
            by_graph,
            seed,
        )

    def _fit_again(self, dataset: Dataset, n_clusters: int | None, seed: int) -> Fitted:
        return self._fit_method(dataset, n_clusters, seed)

    def _refit(self, dataset: Dataset, seed: int) -> Fitted:
        """This estimator's method on other data, with the number of clusters that it has."""
        return self._fit_again(dataset, min(self.n_clusters_, len(dataset)), seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _as_given(fitted: Fitted, dataset: Dataset, rows: Array) -> Fitted:
    """A fit to these rows, for all the rows in their own order."""
    if len(rows) < len(dataset):
        return replace(fitted, positions=fitted.model.place(dataset))
    back = np.argsort(rows)
    return replace(fitted, model=fitted.model.take(back), positions=fitted.positions[back])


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
