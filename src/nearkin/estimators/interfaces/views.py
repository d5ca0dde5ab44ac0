"""The methods of an estimator for views."""

from dataclasses import replace
from typing import Any, Self

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.base import Clusterer
from nearkin.estimators.blocks import learning_sample
from nearkin.estimators.diagnostics import Diagnostics
from nearkin.estimators.docs import with_entries
from nearkin.estimators.known import read_known
from nearkin.ingest.blocks import spool
from nearkin.ingest.containers import is_graph
from nearkin.ingest.convert import as_dataset


class ViewClusterer(Clusterer):
    _takes_graph = False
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
        dataset = self._dataset(X, present, batch, wary=True)
        known = read_known(known, X, dataset.ids)
        sample = learning_sample(dataset, None if known is None else known.index)
        known = None if known is None else known[known.index.isin(sample.ids)]
        return self._fit(sample, known)._extend(dataset)

    @with_entries
    def transform(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        """Embed samples, new or fitted.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {embedding}
        """
        dataset = self._dataset(X, present, batch)
        return self._as_output(self._embed(dataset), X, dataset.ids)

    @with_entries
    def predict_proba(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        """Say how near each sample is to each cluster.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {probabilities}
        """
        return self._probabilities(self._dataset(X, present, batch))

    @with_entries
    def predict(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        """Assign samples to the fitted clusters.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {labels}
        """
        return self._labels(self._dataset(X, present, batch))

    @with_entries
    def novelty(self, X: Any, *, present: Any = None, batch: Any = None) -> Array:
        """Rank samples by how unlike the fitted ones they are.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {novelty}
        """
        return self._novelty_of(self._dataset(X, present, batch))

    @with_entries
    def impute(self, X: Any, *, present: Any = None, batch: Any = None) -> Any:
        """Fill in absent views and missing cells.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {filled}
        """
        return self._impute(X, spool(self._dataset(X, present, batch)))

    @with_entries
    def imputation_error(
        self, X: Any, *, present: Any = None, batch: Any = None
    ) -> dict[str, dict[str, float | None]]:
        """Measure ``impute`` on held-out parts of the training data.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {errors}
        """
        return self._imputation_error(learning_sample(self._dataset(X, present, batch)))

    @with_entries
    def diagnose(self, X: Any, *, present: Any = None, batch: Any = None) -> Diagnostics:
        """Say how stable the training data's clusters are, and which views support them.

        Parameters
        ----------
        {new_views} {present} {batch}

        Returns
        -------
        {diagnostics}
        """
        return self._diagnose(learning_sample(self._dataset(X, present, batch)))

    def _read(self, X: Any, *, present: Any = None, batch: Any = None) -> Dataset:
        return self._dataset(X, present, batch)

    def _dataset(self, X: Any, present: Any, batch: Any, wary: bool = False) -> Dataset:
        if is_graph(X):
            raise InputError(
                "X is a graph. Use GraphClustering or CCGC, or pass its features alone."
            )
        dataset = as_dataset(
            X, present=present, batch=batch, lazy=self._takes_blocks, **self._how_to_read(wary)
        )
        if not dataset.views:
            raise InputError("There are no features. For edges alone use GraphClustering or CCGC.")
        return replace(dataset, adjacency=None)
