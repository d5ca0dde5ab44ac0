"""What the estimators share: each checks its input, calls a method, and holds one `Result`."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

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
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

import nearkin
from nearkin.analysis.artefacts import language_warnings
from nearkin.analysis.profiles import MOST_COLUMNS, profile_table
from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError, listing
from nearkin.estimators.diagnostics import Diagnostics, diagnose
from nearkin.estimators.docs import with_entries
from nearkin.estimators.fitting import check_fittable, learn, learning_sample, result_of
from nearkin.estimators.following import changes, follow
from nearkin.estimators.known import read_known
from nearkin.estimators.parameters import allowed_counts, check_parameters
from nearkin.estimators.splitting import split
from nearkin.ingest.blocks import spool
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.names import is_numbering
from nearkin.ingest.restore import like_input
from nearkin.methods.fitted import Fitted
from nearkin.model.anonymity import anonymous_copy
from nearkin.model.assignment import REASONS
from nearkin.model.drivers import cluster_shares
from nearkin.model.imputation.imputer import imputation_errors, impute
from nearkin.model.new_groups import annotated
from nearkin.model.predictor import Links
from nearkin.model.result import Result
from nearkin.model.steps import Model
from nearkin.persistence.models import read_model, write_model

# They belong to one run on one machine, and not to the model.
UNSAVED = ("callback", "checkpoint", "resume")

AnyClusterer = TypeVar("AnyClusterer", bound="Clusterer")


class Clusterer(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """A kind of data supplies `fit` and `_read`, and a method supplies `_method`."""

    n_clusters: int | tuple[int, int] | str
    text_model: str | None
    random_state: Any
    _read: Callable[..., Dataset]  # Takes `X`, whether this is a fit, and the other data of `fit`.
    _method: Callable[[Dataset, range, int], Fitted]  # Takes the allowed counts, and a seed.
    _skips_blank = True  # Whether samples without evidence stay out of training.

    # What scikit-learn's metadata routing may pass as `**arguments`.
    __metadata_request__predict: ClassVar = dict.fromkeys(
        [
            "present",
            "batch",
            "adjacency",
            "links",
            "backlinks",
            "node_kind",
            "coordinates",
            "section",
        ]
    )
    __metadata_request__predict_proba = __metadata_request__transform = __metadata_request__predict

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

    @with_entries
    def transform(self, X: Any, **arguments: Any) -> Array:
        """Embed samples, new or fitted.

        Parameters
        ----------
        {samples} {new_arguments}

        Returns
        -------
        {embedding}
        """
        dataset, links = self._new(X, **arguments)
        return self._as_output(self._result.predictor.embed(dataset, links), X, dataset.ids)

    @with_entries
    def predict_proba(self, X: Any, **arguments: Any) -> Array:
        """Say how near each sample is to each cluster.

        Parameters
        ----------
        {samples} {new_arguments}

        Returns
        -------
        {probabilities}
        """
        predictor = self._result.predictor
        return predictor.answer(predictor.probabilities, *self._new(X, **arguments))

    @with_entries
    def predict(self, X: Any, **arguments: Any) -> Array:
        """Assign samples to the fitted clusters.

        Parameters
        ----------
        {samples} {new_arguments}

        Returns
        -------
        {labels}
        """
        predictor = self._result.predictor
        return predictor.answer(predictor.labels, *self._new(X, **arguments))

    @with_entries
    def annotate(self, X: Any, **arguments: Any) -> pd.DataFrame:
        """Assign new samples to the fitted clusters, and find groups of a new kind among them.

        One sample says little, so unlike ``predict`` this looks at the samples together.

        Parameters
        ----------
        {samples} {new_arguments}

        Returns
        -------
        pandas.DataFrame
            By id, the ``cluster``, its ``name``, the ``confidence``, the ``novelty`` and the
            ``new_group``. The members of a group that is unlike any fitted one have the cluster
            -1. Such groups are numbered from 0 by falling size, and other samples have NA there.
        """
        return annotated(self._result, *self._new(X, **arguments))[1]

    @with_entries
    def novelty(self, X: Any, **arguments: Any) -> Array:
        """Rank samples by how unlike the fitted ones they are.

        Parameters
        ----------
        {samples} {new_arguments}

        Returns
        -------
        {novelty}
        """
        return self._result.novelty_ranks(*self._new(X, **arguments))

    @with_entries
    def impute(self, X: Any, **arguments: Any) -> Any:
        """Fill in absent views and missing cells.

        Parameters
        ----------
        {samples} {arguments}

        Returns
        -------
        {filled}
        """
        result = self._result
        dataset = replace(spool(self._read(X, False, **arguments)), reading=result.reading)
        dataset = result.predictor.aligned(dataset)
        return like_input(X, dataset, impute(result.model, result.reference, dataset))

    @with_entries
    def imputation_error(self, X: Any, **arguments: Any) -> dict[str, dict[str, float | None]]:
        """Measure ``impute`` on held-out parts of the training data.

        Parameters
        ----------
        {samples} {arguments}

        Returns
        -------
        {errors}
        """

        def refit(dataset: Dataset) -> Model:
            allowed = allowed_counts(min(self.n_clusters_, len(dataset)))
            return self._method_again(dataset, allowed, 0).model

        return imputation_errors(self._result.model, refit, self._sample(X, **arguments))

    @with_entries
    def diagnose(self, X: Any, **arguments: Any) -> Diagnostics:
        """Say how stable the training data's clusters are, and which views support them.

        Parameters
        ----------
        {samples} {arguments}

        Returns
        -------
        {diagnostics}
        """
        dataset = self._sample(X, **arguments)
        return diagnose(self._result, dataset, self._method_again, allowed_counts(self.n_clusters))

    def cut(self, n_clusters: int) -> Self:
        """Return this model at another level of its tree, without fitting again.

        Fewer clusters are unions of the present ones, and more are parts of them. All the cuts of
        one model nest in each other, and names follow their clusters.

        Parameters
        ----------
        n_clusters : int
            Any number up to that of the distinct samples. It need not be in ``levels_``.

        Returns
        -------
        estimator
            A fitted copy that predicts and saves. It shares its arrays with this one. On a
            graph, its ``modularity_`` and ``conductance_`` are None.

        Raises
        ------
        ValueError
            If there are fewer distinct samples.
        """
        return holding(self, self._result.cut(n_clusters))

    def rename(self, names: Mapping[Any, str | None]) -> Self:
        """Return this model with names for some clusters.

        Parameters
        ----------
        names : dict
            The new name of each cluster, which is given by its number or its present name.
            Clusters that end with one name are merged, and None clears a name.

        Returns
        -------
        estimator
            A fitted copy. ``cluster_names_[number]`` is a cluster's name.
        """
        return holding(self, self._result.rename(names))

    def merge(self, clusters: Iterable[Any]) -> Self:
        """Return this model with some clusters joined. Every other sample stays with its cluster.

        Parameters
        ----------
        clusters : list
            Two or more clusters, by number or by name.

        Returns
        -------
        estimator
            A fitted copy, whose clusters are numbered afresh by size. Names follow their clusters.
        """
        return holding(self, self._result.merge(clusters))

    def split(
        self,
        cluster: int | str,
        X: Any = None,
        *,
        n_clusters: int | tuple[int, int] | str = "auto",
        **arguments: Any,
    ) -> Self:
        """Return this model with one cluster divided, by a new fit to its samples alone.

        Every other sample stays with its cluster.

        Parameters
        ----------
        cluster : int or str
            The cluster's number or name.
        X : optional
            The fitted data, as in ``fit``. With it the cluster's columns are scaled and reduced
            anew, or its own edges are looked at, which finds differences that were too small to
            count in the whole. Without it, and for batches and tissue, the embedding is used.
        n_clusters : int, (int, int) or "auto", default="auto"
            The number of parts, or its range. If "auto" finds no groups, it warns and makes two.
            It finds too many in the smoothed embedding of a tissue or a graph, so give one there.
        **arguments
            The other data of ``fit``, such as ``adjacency``, ``present`` or ``batch``.

        Returns
        -------
        estimator
            A fitted copy, whose clusters are numbered afresh by size. The parts of a cluster named
            "T" are named "T.1", "T.2" and so on.
        """
        check_parameters({"n_clusters": n_clusters})
        dataset = spool(self._read(X, False, **arguments)) if X is not None or arguments else None
        return holding(self, split(self._result, cluster, dataset, allowed_counts(n_clusters)))

    def follow(self, earlier: "Clusterer", X: Any = None, **arguments: Any) -> Self:
        """Return this model with the names and colours of an earlier one, and with ``changes_``.

        A sample that both models have is matched by its id, and any other by what the earlier
        model says of it. Row numbers are not ids. No sample changes its cluster.

        Parameters
        ----------
        earlier : fitted estimator
            Any of nearkin's.
        X : optional
            The data that this model was fitted on, as in ``fit``. Without it only ids are matched.
        **arguments
            The other data of ``fit``, such as ``adjacency``, ``present`` or ``batch``.

        Returns
        -------
        estimator
            A fitted copy, in which every cluster has a name. One that continues keeps its earlier
            name, which is "C3" for an unnamed cluster 3. Numbers still go by size.

        Raises
        ------
        ValueError
            If no id is shared, and the earlier model cannot place these samples.
        """
        if not isinstance(earlier, Clusterer):
            raise InputError(
                f"follow takes a fitted model, not {earlier!r:.60}. nearkin.load opens a saved one."
            )
        for name in list(arguments):  # A model of tables, say, goes by a graph's features alone.
            if has_fit_parameter(self, name) and not has_fit_parameter(earlier, name):
                del arguments[name]
        read = partial(earlier._new, X, **arguments)
        return holding(self, follow(self._result, earlier._result, read))

    @with_entries
    def profiles(
        self, X: Any, *, present: Any = None, n_columns: int | None = MOST_COLUMNS
    ) -> pd.DataFrame:
        """Say what each cluster is like, in the columns' own units.

        Parameters
        ----------
        X : matrix, data frame, AnnData, MuData, graph, or a list or a dict of views
            Features of the fitted samples, as in ``fit``. With ids, any of them may be given, in
            any order. A model that was saved as anonymous assigns them anew.
        {present}
        n_columns : int or None, default=1000
            Of a wider view, only so many columns are described: those that differ most.

        Returns
        -------
        pandas.DataFrame
            A row for each ``view``, ``column`` and ``cluster``, from the ``count`` observed values
            of its members. ``value`` is their median, and ``overall`` that of all assigned samples.
            For a category, or zeros and ones, the ``statistic`` is the commonest value, and
            ``share`` and ``overall_share`` say how many have the cluster's ``value``.
            ``importance`` is how much the column differs between the clusters, from 0 (as by
            chance) to 1 (it is constant within each).
        """
        result = self._result
        if X is None:
            raise InputError("Profiles describe the clusters by their features. Pass those as X.")
        dataset = self._as_dataset(X, False, present=present)
        labels = _labels_of(result, dataset.ids) if len(result.ids) else self.predict(dataset)
        return profile_table(dataset, labels, n_columns)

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
            Leave out everything that is per sample, and the levels, words and extreme values that
            fewer than five samples have. The model still imputes, predicts almost as before, and
            can be cut, merged and renamed, but its ``labels_`` and the like are empty. A graph's
            model cannot do without its nodes.

        Raises
        ------
        ValueError
            If the ids are objects of a kind that would not come back as they are.
        """
        parameters = {n: value for n, value in self.get_params().items() if n not in UNSAVED}
        if not isinstance(self.random_state, Integral):  # A generator has moved on since the fit.
            parameters["random_state"] = None
        own = next(c for c in type(self).__mro__ if c.__module__.startswith("nearkin."))
        result = self._result
        if anonymous:
            result = anonymous_copy(result)
            parameters["text_model"] = result.reading.text_model
        write_model(path, own.__name__, parameters, result)

    @property
    def _result(self) -> Result:
        check_is_fitted(self)
        return self.result_

    def _hold(self, result: Result) -> Self:
        """Show the result as scikit-learn's fitted attributes."""
        self.result_ = result
        self.labels_ = result.labels
        self.confidence_ = result.confidence
        self.embedding_ = result.embedding
        self.sample_ids_ = result.ids
        self.n_clusters_ = len(result.clusters)
        self.cluster_names_ = result.clusters.names()
        self.levels_ = result.levels
        self.n_clusters_scores_ = result.count_scores
        self.choices_ = result.choices
        self.history_ = result.history
        self.view_names_ = list(result.choices["views"])
        self.view_shares_ = result.view_shares
        self.n_features_in_ = len(result.input_columns)
        self.__dict__.pop("feature_names_in_", None)
        if result.input_columns and None not in result.input_columns:
            self.feature_names_in_ = np.array(result.input_columns, object)
        self._n_features_out = result.embedding.shape[1]
        return self

    @property
    def unassigned_(self) -> dict[str, Array]:
        """For each reason why samples have the cluster -1, their rows."""
        reasons = self._result.reasons
        found = {text: np.flatnonzero(reasons == code) for code, text in REASONS.items()}
        return {text: rows for text, rows in found.items() if len(rows)}

    @property
    def cluster_view_shares_(self) -> Array | None:
        """Clusters by views: the mean of ``view_shares_``."""
        if (shares := self.view_shares_) is None:
            return None
        return cluster_shares(shares, self.labels_, self.n_clusters_)

    @property
    def changes_(self) -> pd.DataFrame | None:
        """After ``follow``, what became of each earlier cluster, and how many samples moved."""
        result = self._result
        return None if result.previous is None else changes(result, result.previous)

    @property
    def known_(self) -> pd.DataFrame | None:
        """The known labels, and whether the data contradicts each."""
        if (known := self._result.known) is None:
            return None
        table = pd.DataFrame({"id": self.sample_ids_[known["row"]], **known})
        return table.drop(columns="row").assign(contradicted=table["label"] != table["favored"])

    @property
    def axis_features_(self) -> pd.DataFrame | None:
        """The features that correlate most with each axis of the embedding."""
        columns = self._result.axis_features
        return None if columns is None else pd.DataFrame(columns)

    def _as_dataset(self, X: Any, is_fit: bool, **arguments: Any) -> Dataset:
        """A fit decides how to read the data, and all later calls follow it."""
        arguments |= {"text_model": self.text_model, "device": getattr(self, "device", None)}
        if not is_fit:
            return as_dataset(X, reading=self._result.reading, **arguments)
        check_parameters(self.get_params())
        return as_dataset(X, wary=True, **arguments)

    def _new(self, X: Any, **arguments: Any) -> tuple[Dataset, Links]:
        """Samples to place, and their links to the fitted ones."""
        return self._read(X, False, **arguments), None

    def _sample(self, X: Any, **arguments: Any) -> Dataset:
        """The fitted data in memory, or as much of it as a fit takes."""
        return self._result.predictor.aligned(learning_sample(self._read(X, False, **arguments)))

    def _training_rows(self, dataset: Dataset, seed: int) -> Array | None:
        """The rows to learn from, in an order of their own. None takes all, as they are."""
        return None

    def _fit(self, dataset: Dataset, known: Any, X: Any) -> Result:
        allowed = allowed_counts(self.n_clusters)
        seed = self._seed()
        known = read_known(known, X, dataset.ids, allowed)
        sample = learning_sample(dataset, known)
        if known is not None:
            known = known[known.index.isin(sample.ids)]
        check_fittable(sample, allowed.start)
        rows = self._training_rows(sample, seed)
        fitted, training = learn(self._method, sample, rows, allowed, seed, self._skips_blank)
        result = result_of(fitted, sample, training, known, allowed, seed).extended(dataset)
        for message in language_warnings(dataset, result.labels):
            warnings.warn(message, UserWarning, stacklevel=3)
        return result

    def _method_again(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        """The method as it is run for diagnostics."""
        return self._method(dataset, allowed, seed)

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, int | np.integer):
            return int(state)
        return int.from_bytes((state or check_random_state(None)).bytes(4))

    def _as_output(self, embedding: Array, X: Any, ids: Any) -> Any:
        """Under `set_output`, scikit-learn would number the rows of joined views, not name them."""
        config = getattr(self, "_sklearn_output_config", {})
        if config.get("transform", get_config()["transform_output"]) != "pandas":
            return embedding
        is_whole = isinstance(X, pd.DataFrame) and len(X) == len(ids)
        return pd.DataFrame(embedding, X.index if is_whole else ids, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def new_samples(estimator: Clusterer, X: Any, **arguments: Any) -> tuple[Dataset, Links]:
    """The input of ``predict``, read and checked."""
    return estimator._new(X, **arguments)


def holding(estimator: AnyClusterer, result: Result) -> AnyClusterer:
    """A copy of a fitted estimator with another result, whose number of clusters it takes."""
    other = copy(estimator)._hold(result)
    if other.n_clusters_ != estimator.n_clusters_:
        other.n_clusters = other.n_clusters_
    return other


def load(path: Path | str) -> Clusterer:
    """Open a model that ``save`` wrote, in this or an earlier release.

    Nothing in the file is executed. The model predicts as it did when it was saved, and ACTIVE and
    CCGC do so without PyTorch.

    Parameters
    ----------
    path : str or pathlib.Path
        The model's file.

    Returns
    -------
    estimator
        The fitted estimator, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, or of a newer format.

    Examples
    --------
    >>> import nearkin
    >>> from nearkin.evaluation import make_planted_views
    >>> views, _ = make_planted_views(90, 3, random_state=0)
    >>> nearkin.MultiViewClustering(3, random_state=0).fit(views).save("study.nearkin")
    >>> nearkin.load("study.nearkin").n_clusters_
    3
    """
    classes = {name: getattr(nearkin, name) for name in nearkin.__all__ if name[0].isupper()}
    estimator, result = read_model(path, classes)
    return estimator._hold(result)


def _labels_of(result: Result, ids: pd.Index) -> Array:
    fitted = pd.Index(result.ids).astype(str)
    if is_numbering(ids) and not fitted.equals(ids.astype(str)):
        if len(ids) != len(fitted):
            raise InputError(
                f"X has {len(ids):,} rows and no ids, and the model has {len(fitted):,} "
                "samples. Pass the data as it was fitted."
            )
        return result.labels
    rows = fitted.get_indexer(ids.astype(str))
    if (rows < 0).any():
        raise InputError(
            f"The model was not fitted on {listing(ids[rows < 0], 3)}. Pass fitted samples."
        )
    return result.labels[rows]
