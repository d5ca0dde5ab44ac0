"""Filling the rows and the cells that a data set lacks, and measuring how well that goes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import TINY, missing_cells, row_slices
from nearkin.ingest.restore import gathered
from nearkin.model.imputation.evidence import Decoder, Evidence, Target, only, surroundings
from nearkin.model.imputation.reference import Reference, best_examples, remember
from nearkin.model.steps import Model
from nearkin.numerics.graphs import in_typical_units
from nearkin.numerics.lowrank import LowRank
from nearkin.numerics.ridge import KernelRidge, tune
from nearkin.numerics.rows import dense, in_blocks, sample_rows
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.scaling import levels_of

BLOCK_CELLS = 1 << 22
OTHERS_WIDTH = 256  # Even a narrow view's guess holds about so many numbers a row of other views.
# For the estimate of the error.
HELD_SHARE = 0.2
HELD_ROWS = 500
SCORED_COLUMNS = 2000
SCORED_TUNING_ROWS = 300
# Saved models depend on these.
CELL_FOLDS = 5
ROWS_A_NEAREST = 4  # The nearest examples must be a small share of all.
GRAPH_SHARPNESS = 1.5
WEAKEST_DECODED = 1e-3  # A direction with less of the strongest's deviation is not inverted.
SAME_ROW = 1e-5  # An example within this share of the squared lengths is the row itself.
BLEND_RIDGE = 1e-9  # Of the largest sum of squares, for sources that are equal.

# From the numbers of some rows to their values, or from rows with gaps to their expected values.
Guess: TypeAlias = Callable[[Array], Array]
Errors: TypeAlias = dict[str, float | None]


class Imputer:
    """Fills the views of one aligned data set, a block of rows at a time."""

    def __init__(self, model: Model, reference: Reference, dataset: Dataset) -> None:
        self._is_holed = [missing_cells(view) > 0 for view in dataset.views]
        has_gaps = np.any([*self._is_holed, ~dataset.presence().all(axis=1)], axis=0)
        self._evidence = best_examples(reference, model, dataset).evidence(model, dataset, has_gaps)

    def blocks(self, index: int) -> Iterator[tuple[slice, Array]]:
        """The rows of a view in order, dense, with observed values untouched."""
        target = Target(self._evidence, index)
        view = target.view
        # Neither guess is learned before a gap of its kind is met.
        row_guess = cache(partial(_row_guess, target))
        cell_guess = cache(partial(CellGuess, target, target.settings.cells_by_edges))
        is_wanted = ~view.present & _may_have(view, self._evidence.dataset.node_kind)
        for rows in row_slices(len(view.present), max(target.width, OTHERS_WIDTH), BLOCK_CELLS):
            values = dense(view.values[rows]).astype(np.result_type(view.values.dtype, np.float32))
            values[~view.present[rows]] = np.nan
            if len(absent := np.flatnonzero(is_wanted[rows])):
                values[absent] = row_guess()(rows.start + absent)
            if len(holed := np.flatnonzero(self._is_holed[index][rows])):
                given = values[holed]
                values[holed] = np.where(np.isnan(given), cell_guess()(rows.start + holed), given)
            yield rows, values


def _may_have(view: View, kinds: Array | None) -> Array | bool:
    """Not so a kind of node that never has the view: a user has no row among the films."""
    if kinds is None or not view.present.any():
        return True
    return np.isin(kinds, np.unique(kinds[view.present]))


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


# Absent rows


def _row_guess(target: Target) -> Guess:
    """Kernel ridge regression of a view on the others, the graph and a decoder's output."""
    evidence = target.evidence
    settings = target.settings
    if evidence.decoder and not settings.regresses_decoded:
        return _decoding(target, evidence.decoder)
    near = evidence.reference.surroundings
    rows = np.flatnonzero(target.known.present)
    others = evidence.examples.without(rows, target.index)
    points = target.direction(others, None if near is None else near[rows])
    usable = target.examples(np.flatnonzero(points.any(axis=1)))[: settings.kernel_rows]
    if len(usable) < 2:
        return lambda rows: target.restored(np.zeros((len(rows), 1)), rows)
    points = points[usable]
    residuals = np.nan_to_num(target.residuals(target.known, rows[usable]), copy=False)
    sharpness = GRAPH_SHARPNESS
    ridge = settings.graph_ridge
    if near is None:
        rng = default_rng(0)
        tried = sample_rows(len(points), settings.tuning_rows, rng)
        standard = residuals[tried] / np.maximum(residuals.std(axis=settings.tuning_axis), TINY)
        sharpness, ridge = tune(points[tried], standard, rng)
    regression = KernelRidge.fit(points, residuals, sharpness, ridge)

    def guess(rows: Array) -> Array:
        around = None
        if near is not None:
            around = surroundings(evidence.adjacency, evidence.given.points, rows)
        asked = target.direction(evidence.others(rows, target.index), around)
        return target.restored(regression(asked) * asked.any(axis=1, keepdims=True), rows)

    return guess


def _decoding(target: Target, decoder: Decoder) -> Guess:
    """In older models: a network's output, taken back to the original units by least squares."""
    rows = target.examples(np.flatnonzero(target.known.present))
    points = target.evidence.reference.points[target.index][rows]
    center = points.mean(axis=0)
    residuals = np.nan_to_num(target.residuals(target.known, rows))
    inverse = np.linalg.pinv(points - center, WEAKEST_DECODED) @ residuals

    def guess(rows: Array) -> Array:
        others = target.evidence.others(rows, target.index)
        decoded = decoder.decode(others.points, others.present, target.index)
        return target.restored((decoded - center) @ inverse, rows)

    return guess


# Empty cells


class CellGuess:
    """From a row's observed cells, its other views and, `by_edges`, its neighbours' cells."""

    def __init__(self, target: Target, by_edges: bool) -> None:
        evidence = target.evidence
        view = target.view
        examples = target.examples(np.flatnonzero(target.known.present))
        self.target = target
        self.in_row = _in_row(target, examples)
        self.hops: Sequence[Array] = ()
        self.weights = np.ones((1, target.width))
        if by_edges and evidence.adjacency.nnz:
            residuals = target.residuals(view, np.arange(len(view.present)))
            residuals[~view.present] = np.nan
            self.hops = _neighbor_means(evidence.adjacency, residuals)
            rng = default_rng(0)
            tried = sample_rows(np.flatnonzero(view.present), len(examples), rng)
            sources = partial(self._sources, tried)
            self.weights = _blend(sources, residuals[tried], view, np.array([1.0, 0, 0]), 1, rng)

    def __call__(self, rows: Array, hidden: Array | bool = False) -> Array:
        """A guess for every cell of these rows, made as if the `hidden` ones were empty too."""
        cells = np.where(hidden, np.nan, self.target.residuals(self.target.view, rows))
        blended = np.einsum("sij,sj->ij", self._sources(rows, cells), self.weights)
        return self.target.restored(blended, rows)

    def _sources(self, rows: Array, cells: Array) -> list[Array]:
        beside = self.target.beside(self.target.evidence.others(rows, self.target.index))
        return [self.in_row(beside, cells), *(hop[rows] for hop in self.hops)]


def _in_row(target: Target, rows: Array) -> Callable[[Array, Array], Array]:
    """Probabilistic PCA, and in a narrow table the nearest examples, which see what it cannot.

    It learns from these rows of the reference. The guess takes what is `beside` some rows, and
    their residuals.
    """
    settings = target.settings
    width = target.width
    examples = target.residuals(target.known, rows)
    context = target.beside(target.evidence.examples.without(rows, target.index))
    spreads = np.pad(target.facts.spreads, (0, context.shape[1]))
    factors = LowRank.fit(np.hstack([examples, context]), spreads=spreads, **settings.factors)

    def by_factors(beside: Array, cells: Array) -> Array:
        return factors(np.hstack([cells, beside]))[:, :width]

    if width > settings.narrow or len(rows) <= ROWS_A_NEAREST * settings.nearest:
        return by_factors
    own_units = factors.scales[:width].astype(np.float32)

    def sources(beside: Array, cells: Array) -> list[Array]:
        """The columns may share their unit, or not."""
        nearest = partial(_nearest_mean, examples, settings.nearest, cells)
        return [by_factors(beside, cells), nearest(own_units), nearest(own_units.max())]

    rng = default_rng(0)
    tried = sample_rows(len(rows), settings.tuning_rows, rng)
    share = settings.nearest_prior
    prior = np.array([1 - 2 * share, share, share])
    unseen = partial(sources, context[tried])
    weights = _blend(unseen, examples[tried], target.known, prior, settings.prior_rows, rng)
    return lambda beside, cells: np.einsum("sij,sj->ij", sources(beside, cells), weights)


def _nearest_mean(examples: Array, count: int, rows: Array, scales: Array) -> Array:
    """The mean of the nearest examples, over each row's observed cells divided by `scales`."""
    scaled = examples / scales

    def block(at: slice) -> Array:
        cells = np.nan_to_num(rows[at]) / scales
        squares = ~np.isnan(rows[at]) @ np.square(scaled).T
        squares += np.square(cells).sum(axis=1, keepdims=True)
        distances = squares - 2 * cells @ scaled.T
        distances[distances <= SAME_ROW * squares] = np.inf
        nearest = np.argpartition(distances, count)[:, :count]
        return examples[nearest].mean(axis=1) * cells.any(axis=1, keepdims=True)

    return in_blocks(block, len(rows), len(examples))


def _neighbor_means(adjacency: csr_array, residuals: Array) -> list[Array]:
    """The mean of the observed cells one hop from each node, and two hops, never its own.

    The column's mean counts as one more neighbour.
    """
    (edges,) = in_typical_units(adjacency)
    shares = 1 / np.maximum(edges.sum(axis=1), TINY)[:, None]
    returning = edges.power(2) @ shares

    def block(columns: slice) -> Array:
        cells = residuals[:, columns]
        both = np.hstack([np.nan_to_num(cells), ~np.isnan(cells)])
        first = edges @ both
        hops = np.stack([first, edges @ (shares * first) - returning * both])
        sums, counts = np.split(hops, 2, axis=2)
        return (sums / (counts + 1)).transpose(2, 0, 1)

    return list(in_blocks(block, *residuals.T.shape).transpose(1, 2, 0))


def _blend(
    sources: Callable[[Array], list[Array]],
    truth: Array,
    view: View,
    prior: Array,
    prior_rows: float,
    rng: Generator,
) -> Array:
    """Sources by columns: the weights that best guess hidden cells, drawn towards the prior.

    `truth` is rows by columns. `sources` takes it with further gaps, and guesses every cell.
    """
    folds = _draw_folds(view, len(truth), rng)
    guesses = np.zeros((*truth.shape, len(prior)))
    for fold in np.unique(folds):
        hidden = (folds == fold) & ~np.isnan(truth)
        guesses[hidden] = np.dstack(sources(np.where(hidden, np.nan, truth)))[hidden]
    errors = np.nan_to_num(truth - guesses @ prior)
    grams = np.einsum("ijs,ijt->jst", guesses, guesses)
    ridges = prior_rows * np.square(errors).mean(axis=0) + BLEND_RIDGE * grams.max(axis=(1, 2))
    grams += np.where(ridges, ridges, 1)[:, None, None] * np.eye(len(prior))
    shifts = np.linalg.solve(grams, np.einsum("ijs,ij->js", guesses, errors)[..., None])
    return (prior + shifts[..., 0]).T


def _draw_folds(view: View, n_rows: int, rng: Generator) -> Array:
    """A fold for each cell. The levels of a category share theirs, being one cell."""
    cell_of = np.arange(view.values.shape[1])
    for positions in levels_of(view).values():
        cell_of[positions] = positions[0]
    return rng.integers(CELL_FOLDS, size=(n_rows, len(cell_of)), dtype=np.int8)[:, cell_of]


# How far to trust it


def imputation_errors(
    model: Model, refit: Callable[[Dataset], Model], dataset: Dataset
) -> dict[str, Errors]:
    """Learn to impute without some samples, then hide parts of them and fill those in."""
    rng = default_rng(0)
    is_held = np.zeros(len(dataset), bool)
    is_held[sample_rows(len(dataset), min(HELD_ROWS, int(HELD_SHARE * len(dataset))), rng)] = True
    training = only(dataset, ~is_held)
    present = training.presence()
    if not dataset.views or not present.any(axis=0).all():
        return {view.name: {"rows": None, "cells": None} for view in dataset.views}
    # Of all that is fitted, only a decoder or a hub could recall a held value from other views.
    if isinstance(model.steps[0], Decoder):
        model = refit(training.take(np.flatnonzero(present.any(axis=1))))
    reference = best_examples(remember(model, training), model, training)
    tuning_rows = min(reference.settings.tuning_rows, SCORED_TUNING_ROWS)
    reference = replace(reference, settings=replace(reference.settings, tuning_rows=tuning_rows))
    if model.fusion and model.fusion.hub:
        kept = reference.dataset().presence()
        model = replace(model, fusion=Fusion.fit(reference.points, kept, model.fusion.weights, rng))
    evidence = Evidence(reference, model, dataset, is_held)
    return {
        view.name: _errors(evidence, index, np.flatnonzero(is_held & view.present), rng)
        for index, view in enumerate(dataset.views)
        if can_be_filled(view, dataset)
    }


def _errors(evidence: Evidence, index: int, held: Array, rng: Generator) -> Errors:
    dataset = evidence.dataset
    width = dataset.views[index].values.shape[1]
    columns = sample_rows(width, SCORED_COLUMNS, rng) if width > SCORED_COLUMNS else None
    target = Target(evidence, index, columns)
    truth = dense(target.view.values[held])
    in_graph = dataset.adjacency is not None
    has_more = in_graph | (dataset.presence()[held].sum(axis=1) > 1)
    rows = _row_guess(target)(held[has_more])
    hidden = _draw_folds(target.view, len(held), rng) == 0
    by_edges = in_graph and bool(missing_cells(target.view).any())
    cells = CellGuess(target, by_edges)(held, hidden)
    return {
        "rows": _relative_error(truth[has_more], rows, target),
        "cells": _relative_error(np.where(hidden, truth, np.nan), cells, target),
    }


def _relative_error(truth: Array, guess: Array, target: Target) -> float | None:
    by_mean = np.nansum(np.square(truth - target.facts.means))
    return float(np.sqrt(np.nansum(np.square(truth - guess)) / by_mean)) if by_mean > 0 else None
