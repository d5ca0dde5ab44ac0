"""The estimator for tissue."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.base import Clusterer
from nearkin.estimators.docs import with_entries
from nearkin.estimators.parameters import chosen, overrides_of
from nearkin.ingest.tissue import warn_of_overlaid, with_positions
from nearkin.methods.fitted import Fitted
from nearkin.methods.spatial import fit_tissue
from nearkin.model.predictor import with_tissue_graph
from nearkin.model.result import Result

NEIGHBORS = 6  # As on the hexagonal grid of a Visium slide.


@with_entries
@dataclass(eq=False, repr=False)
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

    n_clusters: int | tuple[int, int] | str = "auto"
    _: KW_ONLY
    preparation: Any = "auto"
    view_weights: Any = "auto"
    n_neighbors: int = NEIGHBORS
    smoothing_steps: int | None = None
    align_sections: bool = True
    text_model: str | None = None
    random_state: Any = None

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
        dataset = self._read(X, True, coordinates, section, present, batch)
        warn_of_overlaid(dataset)
        n_neighbors = chosen(self.n_neighbors) or NEIGHBORS
        result = self._fit(with_tissue_graph(dataset, n_neighbors), known, X)
        return self._hold(replace(result, tissue_neighbors=n_neighbors))

    def _read(
        self,
        X: Any,
        is_fit: bool,
        /,
        coordinates: Any = None,
        section: Any = None,
        present: Any = None,
        batch: Any = None,
    ) -> Dataset:
        dataset = self._as_dataset(X, is_fit, present=present, batch=batch)
        if not dataset.views:
            raise InputError("There are no features. Give what was measured at each position.")
        return with_positions(dataset, X, coordinates, section)

    def _training_rows(self, dataset: Dataset, seed: int) -> Array:
        section = [] if dataset.section is None else [dataset.section]
        return np.lexsort([*np.asarray(dataset.coordinates).T, *section])

    def _method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        overrides = overrides_of(self.preparation, self.view_weights, dataset)
        aligns = bool(self.align_sections)
        return fit_tissue(dataset, overrides, allowed, self.smoothing_steps, aligns, seed)

    def _hold(self, result: Result) -> Self:
        self.modularity_ = result.modularity
        self.conductance_ = result.conductance
        return super()._hold(result)
