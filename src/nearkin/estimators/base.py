"""What the estimators share: checking the input, and holding the fitted state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.reading import Reading
from nearkin.estimators.diagnostics import Diagnostics, diagnose, from_own_vote, own_vote
from nearkin.estimators.docs import with_entries
from nearkin.estimators.editing import Editing
from nearkin.estimators.fittable import check_count, check_fittable, without_empty_clusters
from nearkin.estimators.imputing import imputation_errors, impute, remember
from nearkin.estimators.known import check_known, guided
from nearkin.estimators.parameters import allowed_counts, check_parameters
from nearkin.estimators.predicting import Predicting
from nearkin.estimators.profiles import Profiles
from nearkin.estimators.saving import save
from nearkin.ingest.align import reading_of
from nearkin.ingest.blocks import spool
from nearkin.ingest.convert import input_columns
from nearkin.ingest.restore import like_input
from nearkin.methods.fitted import Fitted
from nearkin.model.drivers import (
    axis_features,
    cluster_shares,
    link_quality,
    link_weights,
    view_shares,
)
from nearkin.model.novelty import Novelty
from nearkin.model.unassigned import ASSIGNED, lacking_evidence
from nearkin.preprocessing.confounding import warn_of_confounding

UNAIDED = (
    "These clusters were guided or edited. Their stability says how well the method finds them "
    "unaided."
)


class Clusterer(
    Editing,
    Predicting,
    Profiles,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    BaseEstimator,
):
    """A method supplies `_fit_method`."""

    n_clusters: int | tuple[int, int] | str
    text_model: str | None
    random_state: Any
    view_shares_: Array | None
    _takes_graph: ClassVar[bool]
    _takes_links: ClassVar[bool] = False  # Whether new nodes can be linked to the fitted ones.
    _skips_blank: ClassVar[bool] = True  # Whether samples without evidence stay out of training.
    _read: Callable[..., Dataset]  # What a fitted estimator makes of the data that `fit` takes.

    def _fit_method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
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

    def save(self, path: Path | str, *, anonymous: bool = False) -> None:
        """Write the fitted model to one file, which ``nearkin.load`` opens.

        The file holds no pickle and no original row: it predicts and imputes from means of several
        samples. It does hold each sample's id, cluster and embedding, from which the values of a
        narrow table can roughly be worked out.

        Parameters
        ----------
        path : str or pathlib.Path
            The file to write. It is replaced whole or not at all.
        anonymous : bool, default=False
            Leave out everything that is per sample. The model still predicts, imputes, and can be
            cut, merged and renamed, but its ``labels_`` and the like are empty. A graph's model
            cannot do without its nodes.

        Raises
        ------
        ValueError
            If the ids are objects of a kind that would not come back as they are.
        """
        check_is_fitted(self)
        save(self, path, anonymous)

    def _fit(self, dataset: Dataset, known: pd.Series | None = None) -> Self:
        check_parameters(self.get_params())
        allowed = allowed_counts(self.n_clusters)
        seed = self._seed()
        if known is not None:
            check_known(known, allowed)
        fitted, training = self._learn(dataset, allowed, seed)
        fitted = without_empty_clusters(fitted)
        self._known = None
        self._observed = np.zeros(0)
        if known is not None:
            fitted, self._known = guided(fitted, dataset, known, allowed)
        model = fitted.model
        weights = fitted.view_weights
        self._model = model
        self._clusters = fitted.clusters
        self._reference = remember(model, training)
        self._novelty = Novelty.fit(model.projections, training, weights > 0)
        self._describe_input(dataset)
        self.n_clusters_ = len(fitted.clusters)
        self.n_clusters_scores_ = fitted.count_scores
        self.history_ = fitted.history
        views = zip(self.view_names_, model.projections, weights, strict=True)
        self.choices_ = {
            "n_clusters": self.n_clusters_,
            "seed": seed,
            "views": {
                name: {"preparation": projection.scaling.preparation, "weight": float(weight)}
                for name, projection, weight in views
            },
            **fitted.choices,
        }
        self._hold(self._predictor().place(dataset, positions=fitted.positions), are_fitted=True)
        self._assign(renumber=True)
        if (poll := fitted.poll) and known is None:
            labels = self._clusters.labels(fitted.positions[poll.rows])
            self._voted = own_vote(poll, labels, self.n_clusters_)
        doubts = [projection.doubts for projection in model.projections]
        warn_of_confounding(dataset.views, doubts, self.labels_)
        self._explain(dataset, fitted)
        return self

    def _learn(self, dataset: Dataset, allowed: range, seed: int) -> tuple[Fitted, Dataset]:
        """The method's result for all the rows in their own order, and the rows that it saw."""
        check_fittable(dataset, allowed.start)
        rows = self._training_rows(dataset, seed)
        usable = np.ones(len(dataset), bool)
        if self._skips_blank:
            usable = (
                lacking_evidence(dataset.presence().sum(axis=1) > 0, dataset.adjacency) == ASSIGNED
            )
        if not usable.all():
            rows = np.flatnonzero(usable) if rows is None else rows[usable[rows]]
            check_count(len(rows), allowed.start)
        training = dataset if rows is None else dataset.take(rows)
        fitted = self._fit_method(training, allowed, seed)
        if rows is None:
            return fitted, training
        if fitted.poll:
            fitted = replace(fitted, poll=replace(fitted.poll, rows=rows[fitted.poll.rows]))
        if len(rows) < usable.sum():
            return replace(fitted, positions=fitted.model.place(dataset)), training
        back = np.full(len(dataset), -1)
        back[rows] = np.arange(len(rows))
        positions = fitted.positions[back]
        positions[~usable] = 0
        return replace(fitted, model=fitted.model.take(back), positions=positions), training

    def _fitted_data(self, X: Any, arguments: Mapping[str, Any]) -> Dataset:
        dataset = self._aligned(spool(self._read(X, **arguments)))
        ids = pd.Index(self.sample_ids_)
        if dataset.ids.equals(ids):
            return dataset
        if len(dataset) != len(ids) or (rows := dataset.ids.get_indexer(ids)).min() < 0:
            raise InputError(
                f"These {len(dataset):,} samples are not the {len(ids):,} that were fitted. Give "
                "the whole data, as it was given to fit."
            )
        return dataset.take(rows)

    def _explain(self, dataset: Dataset, fitted: Fitted) -> None:
        projected = zip(fitted.model.projections, dataset.views, strict=True)
        points = (projection(view) for projection, view in projected)
        presence = dataset.presence()
        weights = fitted.view_weights
        self.view_shares_ = view_shares(points, presence, weights, self.embedding_)
        counted = [view for view, weight in zip(dataset.views, weights, strict=True) if weight]
        table = axis_features(counted, self.embedding_)
        self._axis_features = {name: column.to_numpy() for name, column in table.items()}
        if dataset.adjacency is not None:
            count = self.n_clusters_ + 1  # The unassigned come last.
            links = link_weights(dataset.adjacency, self.labels_ % count, count)
            self.modularity_, self.conductance_ = link_quality(links[:-1, :-1])

    @property
    def cluster_view_shares_(self) -> Array | None:
        """Clusters by views: the mean of ``view_shares_``."""
        if (shares := self.view_shares_) is None:
            return None
        return cluster_shares(shares, self.labels_, self.n_clusters_ + 1)[:-1]  # Less the -1.

    @property
    def known_(self) -> pd.DataFrame | None:
        """The known labels, and whether the data contradicts each."""
        check_is_fitted(self)
        if self._known is None:
            return None
        table = pd.DataFrame({"id": self.sample_ids_[self._known["row"]], **self._known})
        return table.drop(columns="row").assign(contradicted=table["label"] != table["favored"])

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

    def _how_to_read(self, is_fit: bool) -> dict[str, Any]:
        """The arguments of `as_dataset`."""
        if is_fit:
            check_parameters({"text_model": self.text_model})
            return {"wary": True, "text_model": self.text_model}
        return {"reading": self._fitted_reading()}

    def _fitted_reading(self) -> Reading:
        """How new samples are read. Formats 1 and 2 only have what their views imply."""
        return getattr(self, "_reading", None) or reading_of(self._schemas())

    def _impute(self, X: Any, dataset: Dataset) -> Any:
        dataset = replace(self._aligned(dataset), reading=self._fitted_reading())
        return like_input(X, dataset, impute(self._model, self._reference, dataset))

    def _imputation_error(self, dataset: Dataset) -> dict[str, dict[str, float | None]]:
        dataset = self._aligned(dataset)
        return imputation_errors(self._model, self._refit, dataset)

    def _diagnose(self, dataset: Dataset) -> Diagnostics:
        dataset = self._aligned(dataset)
        by_graph = bool(self.choices_.get("graph_trust", self._takes_graph))
        allowed = allowed_counts(self.n_clusters)
        choices = allowed if len(allowed) > 1 and self._known is None else None
        seed = self.choices_.get("seed", 0)
        count = self.n_clusters_
        assign = self._clusters.labels
        found = diagnose(
            self._fit_again, self._model, dataset, assign, count, choices, by_graph, seed
        )
        edits = self.choices_.get("edits", ())
        if self._known is None and not any(edit.startswith(("split", "merged")) for edit in edits):
            return found
        return replace(found, notes=[UNAIDED])  # Another fit differs for that reason, not by seed.

    def _checks(self, dataset: Dataset) -> Diagnostics:
        """For the report, on the fitted samples. Unedited, a vote knows its own stability."""
        if self._voted is None:
            return self._diagnose(dataset)
        return from_own_vote(self._voted, self._model, self._aligned(dataset), self.labels_)

    def _fit_again(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        return self._fit_method(dataset, allowed, seed)

    def _refit(self, dataset: Dataset, seed: int) -> Fitted:
        """This estimator's method on other data, with the number of clusters that it has."""
        return self._fit_again(dataset, allowed_counts(min(self.n_clusters_, len(dataset))), seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
