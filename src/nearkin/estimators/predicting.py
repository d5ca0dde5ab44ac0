"""What a fitted estimator answers about any samples, in memory or in blocks."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from nearkin.data.dataset import Array, Dataset, View
from nearkin.estimators.blocks import in_each_block
from nearkin.estimators.levels import Levels
from nearkin.estimators.placing import Placed, Predictor
from nearkin.ingest.align import align
from nearkin.ingest.blocks import gather, is_lazy
from nearkin.model.imputation.reference import Reference
from nearkin.model.novelty import Novelty
from nearkin.model.unassigned import ASSIGNED

Links: TypeAlias = sparse.csr_array | None


class Predicting(Levels):
    view_shares_: Array | None
    sample_ids_: Array
    _reference: Reference
    _known: dict[str, Array] | None = None  # Each known label, its row, and the favoured class.
    _novelty: Novelty | None = None  # Formats 1 and 2 have none, and find nothing unlike.

    def _schemas(self) -> list[View]:
        """The fitted views, without their rows."""
        check_is_fitted(self)
        return [view.take(slice(0)) for view in self._reference.views]

    def _aligned(self, dataset: Dataset) -> Dataset:
        return align(dataset, self._schemas())

    def _predictor(self, for_ranks: bool = False) -> Predictor:
        check_is_fitted(self)
        counted = np.array([bool(view["weight"]) for view in self.choices_["views"].values()], bool)
        novelty = self._novelty or Novelty((None,) * len(counted), (None,) * len(counted))
        if for_ranks and self._novelty is None and counted.any():
            novelty = Novelty.fit(self._model.projections, self._reference.dataset(), counted)
        return Predictor(self._model, self._clusters, novelty, counted, self._observed is not None)

    def _embed(self, dataset: Dataset, links: Links = None) -> Array:
        schemas = self._schemas()
        if is_lazy(dataset):
            return in_each_block(self._model.embed, schemas, dataset)
        return self._model.embed(self._aligned(dataset), links)

    def _probabilities(self, dataset: Dataset, links: Links = None) -> Array:
        predictor = self._predictor()
        return self._answer(predictor, predictor.probabilities, dataset, links)

    def _labels(self, dataset: Dataset, links: Links = None) -> Array:
        predictor = self._predictor()
        return self._answer(predictor, predictor.labels, dataset, links)

    def _novelty_of(self, dataset: Dataset, links: Links = None) -> Array:
        predictor = self._predictor(for_ranks=True)
        confidence = self.confidence_[:0] if is_lazy(dataset) else self.confidence_
        ranks = partial(predictor.ranks, fitted_confidence=confidence)
        return self._answer(predictor, ranks, dataset, links)

    def _answer(
        self, predictor: Predictor, ask: Callable[[Placed], Array], dataset: Dataset, links: Links
    ) -> Array:
        if is_lazy(dataset):
            return in_each_block(partial(_asked, predictor, ask), self._schemas(), dataset)
        return ask(self._placed(predictor, dataset, links))

    def _placed(self, predictor: Predictor, dataset: Dataset, links: Links = None) -> Placed:
        """In memory, even if the data is not."""
        if is_lazy(dataset):
            packed = gather(self._answer(predictor, Placed.packed, dataset, links))
            return Placed.unpacked(packed, len(predictor.counted))
        dataset = self._aligned(dataset)
        placed = predictor.place(dataset, links)
        predictor.warn_of_differences(dataset, placed)
        return placed

    def _for_new(self, dataset: Dataset, links: Links = None) -> tuple[Self, Array]:
        """A copy whose results are those of new samples, and their novelty."""
        predictor = self._predictor(for_ranks=True)
        placed = self._placed(predictor, dataset, links)
        other = copy(self)
        other._known = None
        other._hold(placed)._assign()
        other.sample_ids_ = dataset.ids.to_numpy()
        other.view_shares_ = None
        return other, predictor.ranks(placed, self.confidence_)

    def _extend(self, dataset: Dataset) -> Self:
        """Go from the fitted sample to all the rows, and number the clusters by their sizes."""
        if len(dataset) > len(self.labels_):
            placed = self._placed(self._predictor(), dataset)
            if self._known is not None:  # The labelled samples keep their places.
                rows = dataset.ids.get_indexer(self.sample_ids_[self._known["row"]])
                placed = placed._replace(positions=np.array(placed.positions))
                placed.positions[rows] = self._positions[self._known["row"]]
                self._known = self._known | {"row": rows}
            self._hold(placed, are_fitted=True)
            self.sample_ids_ = dataset.ids.to_numpy()
            self.view_shares_ = None
            self._assign(renumber=True)
        return self

    def _hold(self, placed: Placed, are_fitted: bool = False) -> Self:
        """Make these samples its own. None that was fitted is unlike the fitted ones."""
        if are_fitted and self._novelty is not None:
            self._novelty = self._novelty.accepting(placed.measures)
        self._keep(placed.positions)
        if self._observed is not None:
            self._observed = placed.observed
        self._reasons = self._predictor().reasons(placed)
        if self._known is not None:
            self._reasons[self._known["row"]] = ASSIGNED
        return self


def _asked(predictor: Predictor, ask: Callable[[Placed], Array], dataset: Dataset) -> Array:
    return ask(predictor.place(dataset))
