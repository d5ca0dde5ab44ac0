"""How much each view counts, from evidence that it is more than noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import TINY
from nearkin.numerics.graphs import neighbor_matrix, sample_edges
from nearkin.numerics.linalg import FIT_ROWS
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import dense, sample_rows
from nearkin.numerics.significance import any_significant, correlation_scores
from nearkin.preprocessing.projection import Projection

# This much structure of its own, or shared with another view, makes a view count in full.
CLEAR_STRUCTURE = 0.02
CLEAR_ALIGNMENT = 0.05
COMPARED_ROWS = 1500
TESTED_FLAGS = 200
FEW = 5  # Neighbours, and views to compare with.
LEAST_FORESIGHT = 1 / 3  # A view with structure of its own keeps a voice against the others.
VIEW_WIDTH = 128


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
    return LEAST_FORESIGHT * CLEAR_STRUCTURE * is_telling


def fullest_columns(view: View, limit: int) -> Array:
    """A bounded number of columns: those with the fewest zeros."""
    if (width := view.values.shape[1]) <= limit:
        return np.arange(width)
    filled = np.ravel((abs(view.values[view.present]) > 0).sum(axis=0))
    return np.sort(np.argsort(-filled, kind="stable")[:limit])


def weigh_views(
    points: Sequence[Array],
    present: Array,
    structures: Sequence[float],
    adjacency: sparse.csr_array | None,
    rng: np.random.Generator,
) -> Array:
    """Weights from 0 to 1, by each view's support against the best supported view's.

    Support is agreement with the graph, if any view has that. Otherwise it is agreement with
    another view, or among the view's own columns. With no evidence at all the views count alike.
    """
    if adjacency is not None and len(points) > 1:
        agreements = np.array([edge_agreement(view, adjacency, rng) for view in points])
        if agreements.any():
            return np.minimum(5 * agreements / agreements.max(), 1)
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
    if len(counted := np.flatnonzero(support).tolist()) > 2:
        support[counted] *= _foresight([points[view] for view in counted], present[:, counted], rng)
    return support / support.max()


def _foresight(points: Sequence[Array], present: Array, rng: np.random.Generator) -> Array:
    """How well each view's neighbours foretell the other views, against the best view's.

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
        agreements = [edge_agreement(points[other], graph, rng, errors=3) for other in others]
        found.append(np.mean(agreements) if agreements else np.inf)
    best = max((value for value in found if value < np.inf), default=0)
    return np.clip(np.array(found) / best, LEAST_FORESIGHT, 1) if best else np.ones(len(points))


def edge_agreement(
    points: Array, adjacency: sparse.csr_array, rng: np.random.Generator, errors: float = -3
) -> float:
    """The correlation of the points along edges, plus so many standard errors, or 0."""
    first, second = (points[end] for end in sample_edges(adjacency, 50_000, rng))
    known = first.any(axis=1) & second.any(axis=1)
    if known.sum() < 4:
        return 0.0
    first, second = (end[known] - end[known].mean(axis=0) for end in (first, second))
    products = np.einsum("ij,ij->i", first, second)
    error = products.std() / np.sqrt(len(products) / 2)  # An edge is stored in both directions.
    variance = np.einsum("ij,ij->", first, first) / len(first)
    return max(0.0, float((products.mean() + errors * error) / max(variance, 1e-12)))


def _shared_structure(first: Array, second: Array) -> float:
    """Linear centred kernel alignment, less what chance gives at this number of samples."""
    n_rows = len(first)
    if n_rows < 4:
        return 0.0
    first = first - first.mean(axis=0)
    second = second - second.mean(axis=0)
    chance = np.square(first).sum() * np.square(second).sum() / (n_rows - 1)
    scale = np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second)
    alignment = (np.square(first.T @ second).sum() - chance) / max(scale, 1e-12)
    # By chance it is a scaled chi-squared, with a degree of freedom for each pair of directions.
    freedom = max((chance * (n_rows - 1) / max(scale, 1e-12)) ** 2, 1)
    margin = (chdtri(freedom, 1e-3) - freedom) / np.sqrt(freedom) / n_rows
    return max(0.0, float(alignment - margin))


@dataclass(frozen=True)
class Overrides:
    """What the user chose in place of the automatic choices, by view name."""

    preparations: Mapping[str, str | None] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    projections: tuple[Projection, ...]
    points: list[Array]
    present: Array
    weights: Array


def prepare(
    dataset: Dataset,
    overrides: Overrides,
    rng: np.random.Generator,
    width: int | None = VIEW_WIDTH,
    levelled: bool = True,
) -> Prepared:
    projections = tuple(
        Projection.fit(view, width, overrides.preparations.get(view.name), rng, levelled)
        for view in dataset.views
    )
    points = project(projections, dataset)
    present = dataset.presence()
    names = [view.name for view in dataset.views]
    weights = np.ones(len(names))
    if set(names) - set(overrides.weights):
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
