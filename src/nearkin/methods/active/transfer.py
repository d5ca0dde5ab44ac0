"""Graph transfer: neighbours in a view that a sample lacks, borrowed from the views that it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from nearkin.core.graph.matrices import neighbor_mean
from nearkin.core.graph.neighbors import Search, exact_search, first_kept, nearest
from nearkin.core.rows import unit_rows
from nearkin.data.dataset import Array

SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Transfer:
    """Finds neighbours among reference samples, which have `points` where they are `present`.

    With `refill`, the search in a view is among the samples that have the target view too, so it
    finds `k`. Without it, those of the `k` nearest that lack the target view are dropped.
    """

    points: tuple[Array, ...]
    present: Array
    k: int
    refill: bool

    def fill(
        self, points: Sequence[Array], present: Array, exact: Search = exact_search
    ) -> tuple[list[Array], list[Array]]:
        """Each view with an absent row as the mean of its transferred neighbours, and those.

        The neighbours of a view are samples by slots, with -1 in unused slots and present rows.
        """
        filled, known = [view.copy() for view in points], present.copy()
        n_slots = self.k * max(1, len(points) - 1)
        graphs = [np.full((len(present), n_slots), -1, np.int32) for _ in points]
        # Later rounds look further for those left without neighbours, also through filled views.
        for refill in [self.refill] + [True] * (len(points) - 1):
            sources = known.copy()
            for target, graph in enumerate(graphs):
                if len(rows := np.flatnonzero(~known[:, target])):
                    found = [
                        self._borrow(
                            view, rows, sources[rows, source], source, target, refill, exact
                        )
                        for source, view in enumerate(filled)
                        if source != target
                    ]
                    graph[rows] = _merged(found) if found else -1
                    filled[target][rows] = neighbor_mean(graph[rows], self.points[target])
                    known[rows, target] = graph[rows, 0] >= 0
        return filled, graphs

    def supported(
        self, points: Sequence[Array], present: Array, reach: int, exact: Search = exact_search
    ) -> Array:
        """Samples by views: False where a sample lacks a view, and so do too many of its kin.

        Whatever is transferred there comes from other clusters. The test is binomial, on the
        `reach` nearest in each view that the sample has, and a `reach` of 0 turns it off.
        """
        tails = np.ones(present.shape)
        for source, view in enumerate(points):
            rows = np.flatnonzero(present[:, source] & ~present.all(axis=1))
            pool = self.present[:, source]
            if reach and len(rows) and pool.any():
                reference, holders = unit_rows(self.points[source][pool]), self.present[pool]
                found = nearest(unit_rows(view[rows]), reference, reach, exact)
                counts = sum(holders[slot] & (slot >= 0)[:, None] for slot in found.T)
                tail = bdtr(counts, (found >= 0).sum(axis=1, keepdims=True), holders.mean(axis=0))
                tails[rows] = np.minimum(tails[rows], tail)
        return present | (tails * present.sum(axis=1, keepdims=True).clip(1) >= SIGNIFICANCE)

    def _borrow(
        self,
        view: Array,
        rows: Array,
        has_source: Array,
        source: int,
        target: int,
        refill: bool,
        exact: Search,
    ) -> Array:
        has_target = self.present[:, target]
        pool = np.flatnonzero(self.present[:, source] & (has_target | (not refill)))
        # One more than k, since a training sample finds itself first.
        reach = self.k + (not refill)
        found = nearest(
            unit_rows(view[rows[has_source]]), unit_rows(self.points[source][pool]), reach, exact
        )
        found = np.append(pool, -1)[found]
        neighbors = np.full((len(rows), self.k), -1, np.int32)
        neighbors[has_source] = first_kept(found, has_target[found], self.k)
        return neighbors


def _merged(graphs: Sequence[Array]) -> Array:
    """The union of each row's neighbours, without repeats."""
    merged = np.sort(np.hstack(graphs), axis=1)
    return first_kept(merged, np.diff(merged, axis=1, prepend=-1) > 0, merged.shape[1])
