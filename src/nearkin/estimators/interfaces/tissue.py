"""The methods of an estimator for tissue."""

from typing import Any, Self

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.base import Clusterer
from nearkin.estimators.diagnostics import Diagnostics
from nearkin.estimators.docs import ENTRIES, with_entries
from nearkin.estimators.known import read_known
from nearkin.estimators.parameters import check_parameters
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.tissue import warn_of_overlaid, with_positions

ENTRIES["coordinates"] = """
    coordinates : array of shape (n_samples, 2) or (n_samples, 3), or str, optional
        The positions, in any unit that is the same along each axis. A data frame is joined by id.
        For AnnData and MuData, a key of ``.obsm``, by default "spatial".
    """
ENTRIES["section"] = """
    section : array of shape (n_samples,), or str, optional
        Each sample's section, or a column of ``.obs``. Neighbours never cross sections.
    """


class TissueClusterer(Clusterer):
    _takes_graph = True

    def _linked(self, dataset: Dataset) -> Dataset:
        """With the graph of neighbours in space."""
        raise NotImplementedError

    @with_entries
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
        known: Any = None,
    ) -> Self:
        """Find the domains.

        Parameters
        ----------
        {views} {y} {coordinates} {section} {present} {batch} {known}

        Returns
        -------
        {self}
        """
        dataset = self._dataset(X, coordinates, section, present, batch, wary=True)
        check_parameters(self.get_params())
        warn_of_overlaid(dataset)
        return self._fit(self._linked(dataset), read_known(known, X, dataset.ids))

    @with_entries
    def transform(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Embed the samples of a tissue, new or fitted.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {embedding}
        """
        dataset = self._dataset(X, coordinates, section, present, batch)
        return self._as_output(self._embed(dataset), X, dataset.ids)

    @with_entries
    def predict_proba(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Say how near each sample is to each domain.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {probabilities}
        """
        dataset = self._dataset(X, coordinates, section, present, batch)
        return self._probabilities(dataset)

    @with_entries
    def predict(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Assign samples to the fitted domains. Their neighbours are sought among themselves.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {labels}
        """
        dataset = self._dataset(X, coordinates, section, present, batch)
        return self._labels(dataset)

    @with_entries
    def novelty(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Array:
        """Rank samples by how unlike the fitted ones they are.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {novelty}
        """
        return self._novelty_of(self._dataset(X, coordinates, section, present, batch))

    @with_entries
    def impute(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Any:
        """Fill in absent views and missing cells, with the help of the neighbours.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {filled}
        """
        return self._impute(X, self._dataset(X, coordinates, section, present, batch))

    @with_entries
    def imputation_error(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> dict[str, dict[str, float | None]]:
        """Measure ``impute`` on held-out parts of the training data.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {errors}
        """
        return self._imputation_error(self._dataset(X, coordinates, section, present, batch))

    @with_entries
    def diagnose(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Diagnostics:
        """Say how stable the training data's domains are, and which views support them.

        Parameters
        ----------
        {new_views} {coordinates} {section} {present} {batch}

        Returns
        -------
        {diagnostics}
        """
        return self._diagnose(self._dataset(X, coordinates, section, present, batch))

    def _read(
        self,
        X: Any,
        *,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Dataset:
        return self._dataset(X, coordinates, section, present, batch)

    def _dataset(
        self, X: Any, coordinates: Any, section: Any, present: Any, batch: Any, wary: bool = False
    ) -> Dataset:
        dataset = as_dataset(X, present=present, batch=batch, **self._how_to_read(wary))
        if not dataset.views:
            raise InputError("There are no features. Give what was measured at each position.")
        return with_positions(dataset, X, coordinates, section)
