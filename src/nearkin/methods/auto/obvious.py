"""Candidates on the scaled columns, which count if clear gaps part all their clusters."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.core.cluster.kmeans import assign
from nearkin.core.cluster.linkage import HALF_WARD, groups_after, merges
from nearkin.core.preprocessing.views import Overrides
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.columns import ScaledColumns, dithered, has_gap, independent_directions
from nearkin.methods.auto.judge import weakest_gap
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voting import cut_in_pieces, map_width, sharpen, vote


@dataclass(frozen=True)
class Reading:
    name: str
    columns: ScaledColumns
    points: Array  # The sample's components, dithered.
    lens: Array  # Maps the components to where the groups were sought.
    labels: Array
    gap: float
    count_scores: dict[int, float]


def plain_readings(
    sample: Dataset, overrides: Overrides, n_clusters: int | None, rng: np.random.Generator
) -> list[Reading]:
    """K-means and merging on all scaled columns, and on the columns or directions with a gap.

    They learn from the samples that have every view, since an absent view leaves a gap too.
    """
    names, present = [view.name for view in sample.views], sample.presence()
    complete = np.flatnonzero(present.all(axis=1))
    if len(complete) < SETTINGS.least_group * (n_clusters or 2):
        return []
    scaled = ScaledColumns.scale(
        sample.take(complete),
        [overrides.preparations.get(name) or "standard" for name in names],
        [overrides.weights.get(name, 1.0) for name in names],
    )
    table = scaled.table(sample)
    blurred = dithered(table, rng) * (table != 0)
    choices = {"scaled columns": np.ones(table.shape[1], bool)}
    if 0 < (telling := has_gap(blurred)).sum() < table.any(axis=0).sum() / 2:
        choices["scaled columns that have a gap"] = telling
    width, readings = max(SETTINGS.embedding_width, map_width(n_clusters or 0)), []

    def read(name: str, columns: ScaledColumns, used: Array, lens: Array) -> Reading:
        exact, points = (columns.scores(cells * used, present) for cells in (table, blurred))
        labels, scores = _groups(exact @ lens, points @ lens, complete, n_clusters, rng)
        is_whole = len(np.unique(labels)) == (n_clusters or labels.max() + 1)
        gap = weakest_gap(points @ lens, labels) * is_whole
        return Reading(name, columns, points, lens, labels, gap, scores)

    for name, used in choices.items():
        columns = replace(scaled, gains=scaled.gains * used)
        columns = columns.reduced(table[complete] * used, width, rng)
        readings.append(read(name, columns, used, np.eye(columns.axes.shape[1], dtype=np.float32)))
    # With many columns or few samples, some direction has a gap by chance.
    is_narrow = 1 < table.shape[1] <= min(width, len(complete) / (2 * SETTINGS.least_group))
    if is_narrow and all(reading.gap <= SETTINGS.significance for reading in readings):
        first, used = readings[0], choices["scaled columns"]
        lens = independent_directions(first.points[complete], rng)
        if (telling := has_gap(first.points[complete] @ lens)).any():
            name = "scaled columns, in the directions that have a gap"
            readings.append(read(name, first.columns, used, lens[:, telling]))
        if 0 < telling.sum() < len(telling):
            readings.append(read("scaled columns, decorrelated", first.columns, used, lens))
    return readings


def _groups(
    exact: Array, points: Array, complete: Array, n_clusters: int | None, rng: np.random.Generator
) -> tuple[Array, dict[int, float]]:
    scores: dict[int, float] = {}
    if n_clusters:
        labels = vote(exact[complete], n_clusters, rng, on_sphere=False, draws=2)[0]
    else:
        labels, scores = _finest_with_gaps(exact[complete], points[complete], rng)
    _, centers, whitening = sharpen(exact[complete], labels, labels.max() + 1, 0)
    return assign(exact @ whitening, centers @ whitening), scores


def _finest_with_gaps(
    exact: Array, points: Array, rng: np.random.Generator
) -> tuple[Array, dict[int, float]]:
    """The most clusters that gaps all part. Each count scores the clusters that it so shows."""
    most = int(np.clip(len(exact) // SETTINGS.least_group, 2, SETTINGS.first_counts))
    best, scores, served = np.zeros(len(exact), int), {}, 0
    for count in range(2, most + 1):
        if count > served:
            served = 2 * count
            near = exact[:, : map_width(served)]
            pieces = cut_in_pieces(near, served, rng)
            pairs = merges(near, pieces, HALF_WARD)
        labels = sharpen(near, groups_after(pairs, count)[pieces], count, 3)[0]
        is_whole = len(np.unique(labels)) == count
        is_parted = is_whole and weakest_gap(points, labels) > SETTINGS.significance
        scores[count] = float(count * is_parted)
        best = labels if is_parted else best
        if count > 2 * (best.max() + 3):
            break
    return best, scores
