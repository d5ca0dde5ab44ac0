"""New kinds of sample: groups among new samples that lie apart from all the fitted ones.

A model holds its samples as means of small groups. The new samples are averaged alike, and both
sets of means are reduced together, so that the axes also show what only the new ones vary in. Each
neighbourhood of new means is then set against the fitted means nearest to it. That compares
distances and not counts, so it does not matter how common a known kind is among the new samples.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.matrices import TINY, stacked, undirected
from nearkin.ingest.blocks import is_lazy, load
from nearkin.model.anonymity import POOLED
from nearkin.model.assignment import UNLIKE
from nearkin.model.novelty import completed_from
from nearkin.model.predictor import Links
from nearkin.model.result import Result
from nearkin.numerics.graphs import neighbor_matrix
from nearkin.numerics.kmeans import GROUP_SIZE, cluster_means, small_groups
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.neighbors import closest_others
from nearkin.numerics.rows import row_cells, row_lengths, sample_rows, unit_rows
from nearkin.preprocessing.batches import centered
from nearkin.preprocessing.projection import BY_KIND, FIT_CELLS, Projection
from nearkin.preprocessing.weighting import project

COMPARED_ROWS = (1000, 6000)  # The wider the view, the fewer.
WIDTH = 15
NEIGHBORHOOD = 6  # New means that are judged together.
NEAREST = 5  # The means from which a gap is measured, or that vote on a sample.
MOST_DISSENT = 1  # So many of those may be of a known kind, but not the nearest.
PAIRED = 3  # Mutual nearest neighbours are among each other's so many nearest.
# These were chosen on the development sets of benchmarks/new_samples.py. A separation is a gap
# over the spread around it, and the radius of the fitted means is the root of their variance.
LEAST_SPREAD = 0.1  # In radii. Or among ties any step would be a gap.
APART = 0.55  # The separation that sets a neighbourhood apart.
OWN_GAP = 0.45  # That of a mean by itself. Or a large group would draw in its few known neighbours.
LEAST_EXCESS = 1.6  # Over that, summed over a group. Chance sets a few means just apart.
COHERENCE = 0.6  # A group's gaps point one way. Those of a known kind's rim point all ways.
FEWEST_MISSING = 4  # The fitted means that would lie in a group, if its kind had been fitted.
BATCH_SEPARATION = (0.37, 0.62)  # Of mutual nearest neighbours: from no batch effect to a sure one.
BATCH_REACH = 0.65  # In radii, how far a batch may move one kind of sample beyond the others.
NOTED_SHIFT = 0.2  # In radii, the least shift of all the samples that is warned of.
FEWEST_NODES = 20  # Of a group that only its edges set apart.
MOST_APART = 0.75  # With more such nodes, it is another graph, and its links say nothing of kinds.


def annotated(result: Result, dataset: Dataset, links: Links = None) -> tuple[Result, pd.DataFrame]:
    """A result that holds these samples in place of its own, and what `annotate` says of them."""
    if not is_lazy(dataset):
        dataset = result.predictor.aligned(dataset)
        result = replace(result, tissue_neighbors=0)  # Or their graph would be made again.
    placed, novelty = result.for_new(dataset, links)
    groups = _new_groups(result, placed, dataset, links)
    is_new = groups >= 0
    placed = replace(
        placed,
        reasons=np.where(is_new, np.int8(UNLIKE), placed.reasons),
        labels=np.where(is_new, -1, placed.labels),
        confidence=placed.confidence * ~is_new,
    )
    by_size = pd.Series(groups[is_new]).value_counts().index
    columns = {
        "cluster": placed.labels,
        "name": pd.Categorical.from_codes(placed.labels, result.clusters.names()),
        "confidence": placed.confidence,
        "novelty": novelty,
        "new_group": pd.arrays.IntegerArray(by_size.get_indexer(groups), ~is_new),
    }
    return placed, pd.DataFrame(columns, dataset.ids.rename("id"))


def _new_groups(result: Result, placed: Result, dataset: Dataset, links: Links) -> Array:
    """Each sample's group by any view or by the edges, or -1."""
    candidates = [
        (_groups_in_view(result, index, dataset), view.present.sum())
        for index, view in enumerate(result.reference.views)
        if result.predictor.counted[index]
    ]
    if links is not None and "by" not in result.choices:  # Nodes of one role need no links.
        candidates.append((_communities(result, placed, dataset, links), len(result.labels)))
    # For each new sample, the share of the fitted ones that it stands for in its cluster.
    shares = np.append(result.sizes / result.sizes.sum() / placed.sizes.clip(1), 1)[placed.labels]
    groups = np.full(len(dataset), -1)
    for found, n_fitted in candidates:
        for group in np.unique(found[found >= 0]):
            members = found == group
            if n_fitted * shares[members].sum() >= FEWEST_MISSING:
                number = pd.Series(groups[members]).mode()[0]  # Another view may have found it.
                groups[members & (groups < 0)] = groups.max() + 1 if number < 0 else number
    return groups


def _communities(result: Result, placed: Result, dataset: Dataset, links: csr_array) -> Array:
    """Groups of new nodes with under half the links to fitted nodes that their clusters imply."""
    edges = undirected(dataset.adjacency)
    observed = links.sum(axis=1)
    chances = result.sizes / (result.sizes + placed.sizes)
    expected = (observed + edges.sum(axis=1)) * chances[placed.labels] * (placed.labels >= 0)
    shortfall = expected / 2 - observed
    is_apart = shortfall + (edges > 0) @ shortfall > 0  # With that of its neighbours.
    is_apart &= is_apart.mean() < MOST_APART
    groups = connected_components(edges * is_apart * is_apart[:, None] > 0, directed=False)[1]
    return np.where(np.bincount(groups)[groups] >= FEWEST_NODES, groups, -1)


def _groups_in_view(result: Result, index: int, dataset: Dataset) -> Array:
    """Each sample's new group by this view, or -1. The groups are sought in a bounded sample."""
    reference = result.reference
    size = GROUP_SIZE * (POOLED if result.is_pooled else 1)
    if np.isinf(reference.settings.surplus):  # The oldest models hold single rows.
        size = 1
    is_held = reference.views[index].present
    n_held = is_held.sum()
    fitted = reference.views[index].take(is_held)
    limit = np.clip(FIT_CELLS // row_cells(fitted.values), *COMPARED_ROWS)
    sample = load(dataset.take(sample_rows(len(dataset), limit, default_rng(0))))
    sample = result.predictor.aligned(sample)
    sample = sample.take(sample.views[index].present)
    view = sample.views[index]
    none = np.full(len(dataset), -1)
    if min(len(view.present) // size, n_held) <= NEIGHBORHOOD:
        return none

    learned = result.model.projections[index]
    if any(learned.doubts.values()):  # Its correction may have laid one kind over another.
        learned = replace(learned, batches=())
    projection = _without_lacking(learned.adapted(view), view)
    rows = centered(projection.scaling(view.values), projection.means, projection.batch_rows(view))
    own = replace(projection, axes=principal_axes(rows, WIDTH, default_rng(0))[0])
    points = rows @ own.axes
    # The fitted samples were grouped by all their views, which evens out their means in this one.
    described = [each[:, :WIDTH] for each in project(result.model.projections, sample)]
    described[index] = points / (row_lengths(points).mean() + TINY)
    members = small_groups(np.hstack(described), size, projection.batch_rows(view))
    labels = members.argmax(axis=0)
    if view.kind in BY_KIND:  # Of texts, a model holds only the projected means.
        both = np.vstack(
            [reference.points[index][is_held], cluster_means(projection(view), labels)]
        )
    else:
        new = replace(view.take(members.argmax(axis=1)), values=_means(view.values, labels))
        both = _side_by_side(projection, fitted, new)
    means = both @ principal_axes(both, WIDTH, default_rng(0))[0]
    is_batch = projection.batches != learned.batches
    found = _groups_apart(means[:n_held], means[n_held:], is_batch, view)
    if found.max() < 0:
        return none
    centers = cluster_means(points, labels)

    def voted(block: Dataset) -> Array:
        view = block.views[index]
        votes = found[closest_others(centers, NEAREST, own.adapted(view).components(view))]
        is_new = view.present & (np.count_nonzero(votes < 0, axis=1) <= MOST_DISSENT)
        return np.where(is_new, votes[:, 0], -1)

    return np.array(result.predictor.apply(voted, dataset))


def _without_lacking(projection: Projection, view: View) -> Projection:
    """It ignores the columns that the view lacks, whose guesses would make groups of their own."""
    if view.lacking is None:
        return projection
    scaling = projection.scaling
    scaling = replace(scaling, weights=scaling.weights * ~view.lacking, expected=None)
    return replace(projection, scaling=scaling, means=projection.means * ~view.lacking)


def _means(values: Matrix, labels: Array) -> Matrix:
    """Of each group's observed cells."""
    if isinstance(values, csr_array):
        return csr_array(cluster_means(values, labels))
    return pd.DataFrame(values).groupby(labels).mean().to_numpy()


def _side_by_side(projection: Projection, fitted: View, new: View) -> Array:
    """The scaled and centred rows of both. A gap is filled so that it makes no row new."""
    scaling = replace(projection.scaling, expected=None)
    known = scaling(fitted.values)
    rows = scaling(new.values)
    if isinstance(rows, np.ndarray) and np.isnan(rows).any():
        rows = completed_from(np.nan_to_num(rows), np.isnan(rows), known)
    batch_rows = np.r_[projection.batch_rows(fitted), projection.batch_rows(new)]
    return centered(stacked([known, rows]), projection.means, batch_rows)


def _groups_apart(fitted: Array, new: Array, is_batch: bool, view: View) -> Array:
    """The group of each new mean, or -1."""
    around = closest_others(new, NEIGHBORHOOD, new)
    facing = closest_others(fitted, min(2 * NEAREST, len(fitted)), new)
    gaps = new - fitted[facing[:, :NEAREST]].mean(axis=1)
    radius = np.sqrt(fitted.var(axis=0).sum())

    # Each gap is measured along those of its neighbours, so that noise counts for nothing.
    directions = unit_rows(gaps[around[:, 1:]].mean(axis=1))
    lengths = np.sum(gaps * directions, axis=1)
    variances = new[around].var(axis=1).sum(axis=1) + (LEAST_SPREAD * radius) ** 2 + TINY
    for near in new[around], fitted[facing]:
        variances += np.einsum("ikj,ij->ik", near, directions).var(axis=1)
    separation = lengths[around].mean(axis=1) / np.sqrt(variances[around].mean(axis=1))

    # Mutual nearest neighbours are of one kind, so what parts them is the batch's effect.
    back = closest_others(new, PAIRED, fitted)[facing[:, :PAIRED]]
    paired = np.nonzero(back == np.arange(len(new))[:, None, None])[0]
    usual = np.median(separation[paired])
    shift = np.median(gaps[paired], axis=0)
    distance = np.linalg.norm(shift)
    if usual > APART and distance > NOTED_SHIFT * radius and not is_batch:
        warnings.warn(
            f"In view {view.name!r} even the most typical new samples lie apart from the fitted "
            "ones. That is taken for a batch effect. If they were measured alike, they may all be "
            "of a new kind: place them together with some of a known kind to tell.",
            stacklevel=7,
        )
    # A batch that moves all the samples far also moves them more unevenly.
    reach = BATCH_REACH if is_batch else np.interp(usual, BATCH_SEPARATION, [0, BATCH_REACH])
    beyond = row_lengths(gaps[around].mean(axis=1) - shift)
    is_apart = (separation > APART) & (beyond > reach * max(radius, 2 * distance))
    is_apart &= lengths > OWN_GAP * np.sqrt(variances)

    graph = neighbor_matrix(np.where(is_apart[:, None] & is_apart[around], around, -1), len(new))
    groups = connected_components(graph, directed=False)[1]
    # Means that were grouped by fewer columns than the fitted ones reach further out in those.
    is_clear = np.bincount(groups, separation - APART) * (1 - view.absent_share) > LEAST_EXCESS
    is_clear &= row_lengths(cluster_means(directions, groups)) > COHERENCE
    return np.where(is_clear[groups] & is_apart, groups, -1)
