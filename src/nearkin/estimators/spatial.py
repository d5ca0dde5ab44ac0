"""The estimator for tissue."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from nearkin.data.convert import as_dataset
from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.tissue import warn_of_overlaid, with_positions
from nearkin.estimators.auto import _overrides
from nearkin.estimators.base import Clusterer
from nearkin.estimators.diagnostics import Diagnostics
from nearkin.estimators.docs import ENTRIES, with_entries
from nearkin.estimators.known import read_known
from nearkin.estimators.parameters import check_parameters, chosen
from nearkin.methods.fitted import Fitted
from nearkin.methods.spatial.fit import fit_tissue
from nearkin.methods.spatial.neighbors import tissue_graph

ENTRIES["coordinates"] = """
    coordinates : array of shape (n_samples, 2) or (n_samples, 3), or str, optional
        The positions, in any unit that is the same along each axis. A data frame is joined by id.
        For AnnData and MuData, a key of ``.obsm``, by default "spatial".
    """
ENTRIES["section"] = """
    section : array of shape (n_samples,), or str, optional
        Each sample's section, or a column of ``.obs``. Neighbours never cross sections.
    """


@with_entries
class SpatialClustering(Clusterer):
    """Find the domains of a tissue: regions whose spots or cells are alike.

    The views are prepared as in ``MultiViewClustering``, averaged among neighbours in space, and
    clustered. It takes grids and single cells, in two or three dimensions. Several sections share
    their domains, and ``predict`` finds them in further sections.

    Parameters
    ----------
    {n_clusters} {preparation}
    view_weights : "auto", list or dict, default="auto"
        How much each view counts. "auto" weighs a view by how alike neighbours are in it.
    n_neighbors : int, default=6
        The nearest samples to which each is joined, with any that are as near as the last.
    smoothing_steps : int or None, default=None
        How many steps among neighbours the averaging takes; 0 ignores the positions. None chooses
        the number that best predicts samples that were left out, and
        ``choices_["settings"]["smoothing_steps"]`` keeps it.
    align_sections : bool, default=True
        Whether to remove the shift between sections, as if each were a batch.
    {text_model} {random_state}

    Attributes
    ----------
    {attributes} {graph_attributes}

    See Also
    --------
    MultiViewClustering : For the types of cells, wherever they lie.

    Examples
    --------
    Two halves of a grid, which differ by less than the noise:

    >>> import numpy as np
    >>> from nearkin import SpatialClustering
    >>> xy = np.mgrid[:20, :20].reshape(2, -1).T
    >>> is_left = xy[:, 0] < 12
    >>> X = np.random.default_rng(0).normal(size=(400, 20)) + 0.7 * is_left[:, None]
    >>> model = SpatialClustering(n_clusters=2, random_state=0).fit(X, coordinates=xy)
    >>> print(np.mean((model.labels_ == 0) == is_left) > 0.95)
    True
    """

    _takes_graph = True

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        preparation: Any = "auto",
        view_weights: Any = "auto",
        n_neighbors: int = 6,
        smoothing_steps: int | None = None,
        align_sections: bool = True,
        text_model: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preparation = preparation
        self.view_weights = view_weights
        self.n_neighbors = n_neighbors
        self.smoothing_steps = smoothing_steps
        self.align_sections = align_sections
        self.text_model = text_model
        self.random_state = random_state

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

    def _linked(self, dataset: Dataset) -> Dataset:
        k = chosen(self.n_neighbors) or 6
        graph = tissue_graph(np.asarray(dataset.coordinates), dataset.section, k)
        return replace(dataset, adjacency=graph)

    def _aligned(self, dataset: Dataset) -> Dataset:
        return self._linked(super()._aligned(dataset))

    def _training_rows(self, dataset: Dataset, seed: int) -> Array:
        section = [] if dataset.section is None else [dataset.section]
        return np.lexsort([*np.asarray(dataset.coordinates).T, *section])

    def _fit_method(self, dataset: Dataset, n_clusters: int | None, seed: int) -> Fitted:
        overrides = _overrides(self, dataset, may_all_be_zero=False)
        steps, aligns = self.smoothing_steps, bool(self.align_sections)
        return fit_tissue(dataset, overrides, n_clusters, steps, aligns, seed)
