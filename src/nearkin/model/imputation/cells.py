"""Filling the empty cells of rows that a view has, in its original units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, View
from nearkin.data.reading import level_columns
from nearkin.model.imputation.evidence import Evidence
from nearkin.model.imputation.target import Target
from nearkin.numerics.graphs import in_typical_units
from nearkin.numerics.lowrank import LowRank
from nearkin.numerics.rows import in_blocks, sample_rows


@dataclass(frozen=True)
class NearestExamples:
    """Distances are over a row's observed cells, each divided by its column's scale."""

    examples: Array  # Centred, and without gaps.
    scales: Array
    count: int

    def __call__(self, rows: Array) -> Array:
        """Any columns beyond the examples' are not used."""
        rows = rows[:, : len(self.scales)]
        examples = self.examples / self.scales

        def block(chosen: slice) -> Array:
            cells = np.nan_to_num(rows[chosen]) / self.scales
            squares = ~np.isnan(rows[chosen]) @ np.square(examples).T
            squares += np.square(cells).sum(axis=1, keepdims=True)
            distances = squares - 2 * cells @ examples.T
            distances[distances <= 1e-5 * squares] = np.inf  # The row itself.
            nearest = np.argpartition(distances, self.count)[:, : self.count]
            return self.examples[nearest].mean(axis=1) * cells.any(axis=1, keepdims=True)

        return in_blocks(block, len(rows), len(examples))


class CellGuess:
    """From a row's observed cells, its other views and, `by_edges`, its neighbours' cells."""

    def __init__(self, evidence: Evidence, target: Target, by_edges: bool) -> None:
        self.evidence = evidence
        self.target = target
        reference = evidence.reference
        index = target.index
        view = target.view
        rows = reference.examples(np.flatnonzero(target.known.present), target.width)
        others = evidence.columns(evidence.examples(rows, index))
        examples = np.hstack([target.residuals(target.known, rows), *others])
        spreads = target.spreads
        if spreads is not None:
            spreads = np.pad(spreads, (0, examples.shape[1] - target.width))
        factors = LowRank.fit(examples, reference.settings, spreads)
        self.in_row: Callable[[Array], Array] = lambda cells: factors(cells)[:, : target.width]
        if target.width <= reference.settings.narrow and len(rows) > 4 * reference.settings.nearest:
            self.in_row = self._with_nearest(self.in_row, examples, factors.scales[: target.width])
        self.near: Sequence[Array] = ()
        self.trust = np.ones((target.width, 1))
        if by_edges and evidence.adjacency.nnz:
            residuals = target.residuals(view, np.arange(len(view.present)))
            residuals[~view.present] = np.nan
            self.near = neighbor_means(evidence.adjacency, residuals)
            self.trust = self._learn_trust(residuals, len(examples))

    def __call__(self, rows: Array, hidden: Array | bool = False) -> Array:
        """A guess for every cell of these rows, made as if the `hidden` ones were empty too."""
        sources = [self._from_row(rows, hidden), *(hop[rows] for hop in self.near)]
        blend = np.sum([s * trust for s, trust in zip(sources, self.trust.T, strict=True)], axis=0)
        return self.target.restored(blend, rows)

    def _from_row(self, rows: Array, hidden: Array | bool) -> Array:
        target = self.target
        cells = np.where(hidden, np.nan, target.residuals(target.view, rows))
        others = self.evidence.columns(self.evidence.others(rows, target.index))
        return self.in_row(np.hstack([cells, *others]))

    def _with_nearest(
        self, linear: Callable[[Array], Array], examples: Array, scales: Array
    ) -> Callable[[Array], Array]:
        """Like rows show what no linear factor does. The columns may share their unit, or not."""
        settings = self.evidence.reference.settings
        width = self.target.width
        sources = [linear] + [
            NearestExamples(examples[:, :width], scale.astype(np.float32), settings.nearest)
            for scale in (scales, np.full_like(scales, scales.max()))
        ]
        rng = np.random.default_rng(0)
        tried = examples[sample_rows(len(examples), settings.tuning_rows, rng)]
        folds = draw_folds(self.target.known, len(tried), rng)
        unseen = np.zeros((len(sources), *folds.shape), np.float32)
        for fold in np.unique(folds):
            cells = tried.copy()
            cells[:, :width][folds == fold] = np.nan
            np.copyto(unseen, [source(cells) for source in sources], where=folds == fold)
        share = settings.nearest_prior
        prior = np.array([1 - 2 * share, share, share])
        trust = _trust(list(unseen), tried[:, :width], prior, settings.prior_rows).T
        return lambda cells: np.einsum("sij,sj->ij", [source(cells) for source in sources], trust)

    def _learn_trust(self, residuals: Array, n_rows: int) -> Array:
        """Each observed cell of some rows is hidden in turn, to see how far each source holds."""
        rng = np.random.default_rng(0)
        view = self.target.view
        rows = sample_rows(np.flatnonzero(view.present), n_rows, rng)
        folds = draw_folds(view, len(rows), rng)
        unseen = np.zeros_like(residuals[rows])
        for fold in np.unique(folds):
            np.copyto(unseen, self._from_row(rows, folds == fold), where=folds == fold)
        return _trust([unseen, *(hop[rows] for hop in self.near)], residuals[rows], np.eye(3)[0])


def draw_folds(view: View, n_rows: int, rng: np.random.Generator) -> Array:
    """One of five folds for each cell. The levels of a category share theirs, being one cell."""
    cell_of = np.arange(view.values.shape[1])
    for name, levels in view.categories.items():
        positions = pd.Index(view.columns).get_indexer(level_columns(name, levels))
        cell_of[positions] = positions[0]
    return rng.integers(5, size=(n_rows, len(cell_of)), dtype=np.int8)[:, cell_of]


def neighbor_means(adjacency: sparse.csr_array, residuals: Array) -> tuple[Array, Array]:
    """The mean of the observed cells one hop from each node, and two hops, never its own.

    The column's mean counts as one more neighbour.
    """
    (edges,) = in_typical_units(adjacency)
    shares = 1 / np.maximum(edges.sum(axis=1), 1e-12)[:, None]
    returning = edges.power(2) @ shares

    def block(columns: slice) -> Array:
        cells = residuals[:, columns]
        both = np.hstack([np.nan_to_num(cells), ~np.isnan(cells)])
        first = edges @ both
        hops = np.stack([first, edges @ (shares * first) - returning * both])
        sums, counts = np.split(hops, 2, axis=2)
        return (sums / (counts + 1)).transpose(2, 0, 1)

    one_hop, two_hops = in_blocks(block, *residuals.T.shape).transpose(1, 2, 0)
    return one_hop, two_hops


def _trust(sources: Sequence[Array], truth: Array, prior: Array, prior_rows: float = 1) -> Array:
    """Columns by sources: least squares, drawn towards the prior."""
    given = np.stack(sources, axis=2).astype(float) * ~np.isnan(truth)[..., None]
    errors = np.nan_to_num(truth - given @ prior)
    ridges = prior_rows * np.square(errors).mean(axis=0)[:, None, None] + 1e-30
    grams = np.einsum("ijs,ijt->jst", given, given)
    grams += (ridges + 1e-9 * grams.max(axis=(1, 2), keepdims=True)) * np.eye(len(sources))
    shifts = np.linalg.solve(grams, np.einsum("ijs,ij->js", given, errors)[..., None])
    return prior + shifts[..., 0]
