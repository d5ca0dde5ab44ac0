"""Preparing a data set's views together: whether they overlap, and how much each one counts.

A view counts by the evidence that it is more than noise.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import TINY
from nearkin.numerics.graphs import neighbor_matrix, sample_edges
from nearkin.numerics.linalg import FIT_ROWS
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import dense, sample_rows
from nearkin.numerics.statistics import SIGNIFICANCE, any_significant, correlation_scores
from nearkin.preprocessing.projection import Projection

VIEW_WIDTH = 128
THIN_OVERLAP = 20  # Fewer shared samples may match two views' clusters wrongly.
# This much structure of its own, or shared with another view, makes a view count in full.
CLEAR_STRUCTURE = 0.02
CLEAR_ALIGNMENT = 0.05
FULL_AGREEMENT = 5  # So does agreement with a graph within this factor of the best view's.
LEAST_PREDICTABILITY = 1 / 3  # A view with structure of its own keeps a voice against the others.
FALSE_ALIGNMENT = 1e-3  # The chance that two unrelated views support each other.
FEWEST_PAIRS = 4  # Fewer edges or shared samples show nothing.
COMPARED_ROWS = 1500
COMPARED_EDGES = 50_000
TESTED_FLAGS = 200
FEW = 5  # Neighbours, and views to compare with.


def own_support(projection: Projection) -> float:
    """The structure among a view's own columns, as far as it speaks for the view.

    Components are uncorrelated by design. Flags go together wherever a few samples have many, as
    hypermutated tumours do, so they need another view's support.
    """
    by_kind = {"components": 1.0, "binary": 0.0}
    return by_kind.get(projection.scaling.preparation, projection.structure)


def flag_support(view: View, others: Sequence[Array]) -> float:
    """A voice for flags of which a few exclude each other, or follow another view's points.

    So few are lost in the structure of the whole view. A high burden makes no two flags exclusive.
    """
    rows = np.flatnonzero(view.present)[:FIT_ROWS]
    flags = np.nan_to_num(dense(view.values[rows][:, fullest_columns(view, TESTED_FLAGS)]))
    flags = flags - flags.mean(axis=0)
    leading = np.hstack([points[rows, :FEW] for points in others])
    following = abs(correlation_scores(flags, leading - leading.mean(axis=0)))
    # Flags are rare, so the error is that of independent ones, and not of their few joint cases.
    lengths = np.linalg.norm(flags, axis=0) + TINY
    exclusion = -np.sqrt(len(rows)) * (flags / lengths).T @ (flags / lengths)
    is_telling = any_significant(following) or any_significant(np.triu(exclusion))
    return LEAST_PREDICTABILITY * CLEAR_STRUCTURE if is_telling else 0


def fullest_columns(view: View, limit: int) -> Array:
    """A bounded number of columns: those with the fewest zeros."""
    filled = (abs(view.values[view.present]) > 0).sum(axis=0)
    return np.sort(np.argsort(-filled, kind="stable")[:limit])


def weigh_views(
    points: Sequence[Array],
    present: Array,
    structures: Sequence[float],
    adjacency: csr_array | None,
    rng: Generator,
) -> Array:
    """Weights from 0 to 1, by each view's support against the best supported view's.

    Support is agreement with the graph, if any view has that. Otherwise it is agreement with
    another view, or among the view's own columns. With no evidence at all the views count alike.
    """
    if adjacency is not None and len(points) > 1:
        agreements = np.array([edge_agreement(view, adjacency, rng) for view in points])
        if agreements.any():
            return np.minimum(FULL_AGREEMENT * agreements / agreements.max(), 1)
    support = np.array(structures) / CLEAR_STRUCTURE
    for pair in map(list, combinations(range(len(points)), 2)):
        if (support[pair] >= 1).all():
            continue
        both = sample_rows(np.flatnonzero(present[:, pair].all(axis=1)), FIT_ROWS, rng)
        shared = _shared_structure(*(points[view][both] for view in pair))
        support[pair] = np.maximum(support[pair], shared / CLEAR_ALIGNMENT)
    support = np.minimum(support, 1)
    if not support.any():
        return np.ones(len(points))
    counted = np.flatnonzero(support).tolist()
    if len(counted) > 2:
        support[counted] *= _predictability(
            [points[view] for view in counted], present[:, counted], rng
        )
    return support / support.max()


def _predictability(points: Sequence[Array], present: Array, rng: Generator) -> Array:
    """Cross-view predictability: how alike a view's neighbours are in the others, from 0 to 1.

    Of two views that disagree, either may be the poor one. Among more, the others can tell.
    """
    rows = sample_rows(len(present), COMPARED_ROWS, rng)
    points = [view[rows] for view in points]
    present = present[rows]
    found = []
    for number, own in enumerate(points):
        graph = neighbor_matrix(nearest_others(own, present[:, number], FEW), len(rows))
        others = np.roll(np.arange(len(points)), -number)[1 : 1 + FEW]
        others = others[(present[:, others] & present[:, [number]]).sum(axis=0) > FEW**2]
        # Each view has the benefit of the doubt, so that few samples leave the weights alike.
        agreements = [
            edge_agreement(points[other], graph, rng, errors=SIGNIFICANCE) for other in others
        ]
        found.append(np.mean(agreements) if agreements else np.inf)
    best = max((value for value in found if value < np.inf), default=0)
    return (
        np.clip(np.array(found) / best, LEAST_PREDICTABILITY, 1) if best else np.ones(len(points))
    )


def edge_agreement(
    points: Array, adjacency: csr_array, rng: Generator, errors: float = -SIGNIFICANCE
) -> float:
    """The correlation of the points along edges, plus so many standard errors, or 0."""
    first, second = (points[end] for end in sample_edges(adjacency, COMPARED_EDGES, rng))
    known = first.any(axis=1) & second.any(axis=1)
    if known.sum() < FEWEST_PAIRS:
        return 0.0
    first, second = (end[known] - end[known].mean(axis=0) for end in (first, second))
    products = np.einsum("ij,ij->i", first, second)
    error = products.std() / np.sqrt(len(products) / 2)  # An edge is stored in both directions.
    variance = np.einsum("ij,ij->", first, first) / len(first)
    return max(0.0, float((products.mean() + errors * error) / max(variance, TINY)))


def _shared_structure(first: Array, second: Array) -> float:
    """Linear centred kernel alignment, less what chance gives at this number of samples."""
    n_rows = len(first)
    if n_rows < FEWEST_PAIRS:
        return 0.0
    first = first - first.mean(axis=0)
    second = second - second.mean(axis=0)
    chance = np.square(first).sum() * np.square(second).sum() / (n_rows - 1)
    scale = max(np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second), TINY)
    alignment = (np.square(first.T @ second).sum() - chance) / scale
    # By chance it is a scaled chi-squared, with a degree of freedom for each pair of directions.
    freedom = max((chance * (n_rows - 1) / scale) ** 2, 1)
    margin = (chdtri(freedom, FALSE_ALIGNMENT) - freedom) / np.sqrt(freedom) / n_rows
    return max(0.0, float(alignment - margin))


@dataclass(frozen=True)
class Overrides:
    """What the user chose in place of the automatic choices, by view name."""

    preparations: Mapping[str, str | None] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    """A data set's views, projected and weighed."""

    projections: tuple[Projection, ...]
    points: list[Array]  # For each view, samples by components.
    present: Array  # Samples by views.
    weights: Array


def prepare(
    dataset: Dataset,
    overrides: Overrides,
    rng: Generator,
    width: int | None = VIEW_WIDTH,
    levelled: bool = True,
) -> Prepared:
    """`width` and `levelled` are those of `Projection.fit`."""
    projections = tuple(
        Projection.fit(view, width, overrides.preparations.get(view.name), rng, levelled)
        for view in dataset.views
    )
    points = project(projections, dataset)
    present = dataset.presence()
    names = [view.name for view in dataset.views]
    structures = [own_support(projection) for projection in projections]
    for number, projection in enumerate(projections):
        if projection.scaling.preparation == "binary" and len(points) > 1:
            others = points[:number] + points[number + 1 :]
            structures[number] = flag_support(dataset.views[number], others)
    weights = weigh_views(points, present, structures, dataset.adjacency, rng)
    weights = np.array([overrides.weights.get(*pair) for pair in zip(names, weights, strict=True)])
    if len(weights) and not weights.any():  # The user silenced the only view with any support.
        weights = np.array([overrides.weights.get(name, 1.0) for name in names])
    return Prepared(projections, points, present, weights)


def project(projections: Sequence[Projection], dataset: Dataset) -> list[Array]:
    return [projection(view) for projection, view in zip(projections, dataset.views, strict=True)]


def check_overlap(dataset: Dataset) -> None:
    """Refuse views that nothing connects, and warn where only a few samples do."""
    if len(dataset.views) < 2:
        return
    names = np.array([view.name for view in dataset.views])
    present = dataset.presence().astype(np.float32)
    shared = present.T @ present
    sizes = shared.diagonal()
    needed = np.minimum(THIN_OVERLAP, np.minimum.outer(sizes, sizes) / 2)
    if dataset.adjacency is not None and _split(shared >= needed).any():
        components = connected_components(dataset.adjacency > 0, directed=False)[1]
        counts = np.array([np.bincount(components, column) for column in present.T])
        shared = np.array([np.minimum(count, counts).sum(axis=1) for count in counts])
    apart = _split(shared > 0)
    if apart.any():
        raise InputError(
            f"No sample or edge connects the views {listing(names[~apart])} with "
            f"{listing(names[apart])}, so their clusters cannot be matched. Check that the ids "
            "agree, or cluster them separately."
        )
    apart = _split(shared >= needed)
    if apart.any():
        warnings.warn(
            f"The overlap is thin: at most {shared[apart][:, ~apart].max():.0f} samples connect "
            f"the views {listing(names[~apart])} with {listing(names[apart])}. Clusters may be "
            "matched wrongly between them.",
            stacklevel=4,
        )


def _split(connected: Array) -> Array:
    """The views that no chain of connections joins to the first."""
    groups = connected_components(connected, directed=False)[1]
    return groups != groups[0]
