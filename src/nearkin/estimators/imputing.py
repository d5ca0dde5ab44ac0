"""Filling a data set's gaps with a fitted model, and measuring how well that goes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nearkin.core.impute.regression import Reference, guess_cells, within_range
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.core.rows import dense, sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.fitted import Fitted, Model

Refit = Callable[[Dataset, int], Fitted]

HELD_SHARE = 0.2
HELD_ROWS = 500


def impute(model: Model, reference: Reference, dataset: Dataset) -> Dataset:
    views = []
    for target, view in enumerate(dataset.views):
        values = np.array(dense(view.values), np.result_type(view.values.dtype, np.float32))
        known = reference.known(target)
        if len(absent := np.flatnonzero(~view.present)):
            values[absent] = within_range(
                model.guess_view(reference, dataset, target, absent), known
            )
        if len(partial := np.flatnonzero(np.isnan(values).any(axis=1))):
            guess = guess_cells(reference, model.projections, dataset.take(partial), target)
            given = values[partial]
            values[partial] = np.where(np.isnan(given), within_range(guess, known), given)
        views.append(replace(view, values=values, present=np.ones(len(dataset), bool)))
    return replace(dataset, views=tuple(views))


def held_out_errors(refit: Refit, dataset: Dataset) -> dict[str, dict[str, float | None]]:
    """Fit again without some samples' features, then hide parts of them and fill those in."""
    rng = np.random.default_rng(0)
    held = sample_rows(len(dataset), min(HELD_ROWS, int(HELD_SHARE * len(dataset))), rng)
    training = replace(dataset, views=tuple(_hidden(view, held) for view in dataset.views))
    if dataset.adjacency is None:
        training = training.take(np.flatnonzero(training.presence().any(axis=1)))
    if not dataset.views or not training.presence().any(axis=0).all():
        return {view.name: {"rows": None, "cells": None} for view in dataset.views}
    fitted = refit(training, 0)
    return {
        view.name: {
            "rows": _row_error(fitted, dataset, target, held[view.present[held]]),
            "cells": _cell_error(fitted, dataset.take(held[view.present[held]]), target, rng),
        }
        for target, view in enumerate(dataset.views)
    }


def _row_error(fitted: Fitted, dataset: Dataset, target: int, rows: Array) -> float | None:
    view = dataset.views[target]
    hidden = _with_view(dataset, target, _hidden(view, rows))
    if dataset.adjacency is None:
        rows = rows[hidden.presence()[rows].any(axis=1)]
    if not len(rows):
        return None
    guess = fitted.model.guess_view(fitted.reference, hidden, target, rows)
    return _relative_error(dense(view.values[rows]), guess, fitted.reference.known(target))


def _cell_error(
    fitted: Fitted, samples: Dataset, target: int, rng: np.random.Generator
) -> float | None:
    if not len(samples):
        return None
    truth = dense(samples.views[target].values)
    hide = rng.random(truth.shape) < HELD_SHARE
    view = replace(samples.views[target], values=np.where(hide, np.nan, truth))
    guess = guess_cells(
        fitted.reference, fitted.model.projections, _with_view(samples, target, view), target
    )
    return _relative_error(np.where(hide, truth, np.nan), guess, fitted.reference.known(target))


def _relative_error(truth: Array, guess: Array, known: View) -> float | None:
    by_mean = np.nansum(np.square(truth - column_moments(known.values)[0]))
    by_model = np.nansum(np.square(truth - within_range(guess, known)))
    return float(np.sqrt(by_model / by_mean)) if by_mean > 0 else None


def _hidden(view: View, rows: Array) -> View:
    present = view.present.copy()
    present[rows] = False
    return replace(view, present=present)


def _with_view(dataset: Dataset, target: int, view: View) -> Dataset:
    return replace(dataset, views=(*dataset.views[:target], view, *dataset.views[target + 1 :]))
