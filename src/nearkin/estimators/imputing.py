"""Filling a data set's gaps with a fitted model, and measuring how well that goes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import missing_cells, row_slices
from nearkin.ingest.columns.filling import gathered
from nearkin.methods.fitted import Fitted
from nearkin.model.imputation.cells import CellGuess, draw_folds
from nearkin.model.imputation.evidence import Evidence
from nearkin.model.imputation.reference import Reference, best_examples, reference_of
from nearkin.model.imputation.rows import Guess, decode_rows, regress_rows
from nearkin.model.imputation.target import Target
from nearkin.model.steps import Model
from nearkin.numerics.rows import dense, sample_rows
from nearkin.preprocessing.fusion import Fusion

Refit = Callable[[Dataset, int], Fitted]
Errors = dict[str, float | None]

BLOCK_CELLS = 1 << 22
HELD_SHARE = 0.2
HELD_ROWS = 500
JUDGED_COLUMNS = 2000
JUDGED_TUNING_ROWS = 300


class Imputer:
    """Fills the views of one data set, a block of rows at a time."""

    def __init__(self, model: Model, reference: Reference, dataset: Dataset) -> None:
        reference = best_examples(reference, dataset, model.projections)
        self.model = model
        self.reference = reference
        self.dataset = dataset
        self._has_empty_cells = [missing_cells(view) > 0 for view in dataset.views]
        has_gaps = np.any([*self._has_empty_cells, ~dataset.presence().all(axis=1)], axis=0)
        self._evidence = Evidence(reference, model.projections, model.fusion, dataset, has_gaps)

    @classmethod
    def of(cls, estimator: Any, dataset: Dataset) -> "Imputer":
        return cls(estimator._model, estimator._reference, estimator._aligned(dataset))

    def blocks(self, index: int) -> Iterator[tuple[slice, Array]]:
        """The rows of a view in order, dense, with observed values untouched."""
        view = self.dataset.views[index]
        evidence = self._evidence
        target = cache(partial(Target, self.reference, self.dataset, index))
        width = max(view.values.shape[1], 256)  # A guess takes the other views' points too.

        def guessed_rows() -> Iterator[Array]:
            """In full blocks of their own, since each block reads all the remembered rows."""
            absent = np.flatnonzero(~view.present)
            guess = _row_guess(self.model, evidence, target(), len(absent))
            for part in row_slices(len(absent), width, BLOCK_CELLS):
                yield from guess(absent[part])

        guesses = guessed_rows()
        by_edges = self.reference.settings.cells_by_edges
        guess_cells = cache(lambda: CellGuess(evidence, target(), by_edges))
        for rows in row_slices(len(view.present), width, BLOCK_CELLS):
            values = dense(view.values[rows]).astype(_float_type(view))
            if len(absent := np.flatnonzero(~view.present[rows])):
                values[absent] = list(islice(guesses, len(absent)))
            if len(holed := np.flatnonzero(self._has_empty_cells[index][rows])):
                given = values[holed]
                values[holed] = np.where(np.isnan(given), guess_cells()(rows.start + holed), given)
            yield rows, values


def remember(model: Model, dataset: Dataset) -> Reference:
    """What a model keeps of its training data, to learn from when it is asked to impute."""
    return reference_of(dataset, model.projections)


def impute(model: Model, reference: Reference, dataset: Dataset) -> dict[str, Array]:
    """By name, the values of each view that can be filled."""
    imputer = Imputer(model, reference, dataset)
    return {
        view.name: gathered(imputer.blocks(index), len(dataset))
        for index, view in enumerate(dataset.views)
        if can_be_filled(view, dataset)
    }


def can_be_filled(view: View, dataset: Dataset) -> bool:
    """Not so the view of one column of prose or of keywords, which no guess can turn back into."""
    return dataset.reading is None or view.name in dataset.reading.tables


def imputation_errors(model: Model, refit: Refit, dataset: Dataset) -> dict[str, Errors]:
    """Learn to impute without some samples, then hide parts of them and fill those in."""
    rng = np.random.default_rng(0)
    is_held = np.zeros(len(dataset), bool)
    is_held[sample_rows(len(dataset), min(HELD_ROWS, int(HELD_SHARE * len(dataset))), rng)] = True
    views = tuple(replace(view, present=view.present & ~is_held) for view in dataset.views)
    training = replace(dataset, views=views)
    if not views or not training.presence().any(axis=0).all():
        return {view.name: {"rows": None, "cells": None} for view in views}
    # Of all that is fitted, only a decoder or a hub could recall a held value from other views.
    if hasattr(model.steps[0], "decode"):
        fitted = refit(training.take(np.flatnonzero(training.presence().any(axis=1))), 0)
        model = fitted.model
    reference = best_examples(remember(model, training), training, model.projections)
    tuning_rows = min(reference.settings.tuning_rows, JUDGED_TUNING_ROWS)
    reference = replace(reference, settings=replace(reference.settings, tuning_rows=tuning_rows))
    evidence = Evidence(reference, model.projections, model.fusion, dataset, is_held)
    if (fusion := evidence.fusion) and fusion.hub:
        present = reference.dataset().presence()
        evidence.fusion = Fusion.fit(evidence.reference_points, present, fusion.weights, rng)
    return {
        view.name: _errors(model, evidence, index, np.flatnonzero(is_held & view.present), rng)
        for index, view in enumerate(dataset.views)
        if can_be_filled(view, dataset)
    }


def _errors(
    model: Model, evidence: Evidence, index: int, held: Array, rng: np.random.Generator
) -> Errors:
    errors: Errors = {"rows": None, "cells": None}
    if not len(held):
        return errors
    dataset = evidence.dataset
    width = evidence.dataset.views[index].values.shape[1]
    columns = sample_rows(width, JUDGED_COLUMNS, rng) if width > JUDGED_COLUMNS else None
    target = Target(evidence.reference, dataset, index, columns)
    truth = dense(target.view.values[held])
    in_graph = dataset.adjacency is not None
    if (has_more := in_graph | (dataset.presence()[held].sum(axis=1) > 1)).any():
        guess = _row_guess(model, evidence, target, len(held))(held[has_more])
        errors["rows"] = _relative_error(truth[has_more], guess, target)
    hidden = draw_folds(target.view, len(held), rng) == 0
    by_edges = in_graph and bool(missing_cells(target.view).any())
    guess = CellGuess(evidence, target, by_edges)(held, hidden)
    errors["cells"] = _relative_error(np.where(hidden, truth, np.nan), guess, target)
    return errors


def _relative_error(truth: Array, guess: Array, target: Target) -> float | None:
    by_mean, by_model = (np.nansum(np.square(truth - other)) for other in (target.overall, guess))
    return float(np.sqrt(by_model / by_mean)) if by_mean > 0 else None


def _row_guess(model: Any, evidence: Evidence, target: Target, n_rows: int) -> Guess:
    if hasattr(model.steps[0], "decode"):
        return decode_rows(evidence, target, model.steps[0].decode)
    return regress_rows(evidence, target, n_rows)


def _float_type(view: View) -> np.dtype[Any]:
    return np.result_type(view.values.dtype, np.float32)
