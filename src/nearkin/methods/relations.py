"""A graph's relations as views: which there are, how much each counts, and the spaces they give.

A view is the nodes' features, smoothed along one relation. Without features, the relations'
singular vectors stand in for them. A directed relation has a view for each of its two ends.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.voters import WIDTH, Space
from nearkin.methods.nodes import NodeFeatures
from nearkin.model.relations import Along
from nearkin.model.steps import Diffusion, Fuse, Join, NodePositions, Step
from nearkin.numerics.graphs import Walk, unsigned
from nearkin.numerics.linalg import Reduction, principal_axes
from nearkin.numerics.rows import unit_rows
from nearkin.preprocessing.weighting import Prepared

MOST_RELATIONS = 8  # The smallest of more are one view together, which bounds the model's size.
# Edges such as "same subject" form large cliques, along which full trust would level the features.
SMOOTHING = Diffusion(trust=0.9, hops=10)
OWN_GAIN = 0.3
LEAST_SIGNAL = 0.2  # Random edges reach about half of it.
LEAST_GAIN = 0.1  # With no noise left, groups lie on a line, which the voters cut anywhere.
WHITENING = 0.25
# Beside the singular vectors: each view's share of a node's edges, and that it has any in a view.
SHARES_GAIN = 3
PRESENCE_GAIN = 0.5


class RelationViews(NamedTuple):
    spaces: list[Space]  # The joined views come first. There are none if no relation has a signal.
    choices: dict[str, object]


class _Spectrum(NamedTuple):
    """A view's singular vectors, their variances, and how far those exceed chance."""

    vectors: Array
    variances: Array
    excess: Array

    @property
    def positions(self) -> Array:
        """The vectors, as far as they beat chance."""
        gains = (self.excess / self.excess.max()) ** 2
        return unit_rows(self.vectors * gains.clip(LEAST_GAIN))


def relation_views(
    dataset: Dataset, prepared: Prepared, nodes: NodeFeatures, n_clusters: int, rng: Generator
) -> RelationViews:
    """There are no spaces for a graph that is no more than the sum of its edges."""
    alongs = _alongs(dataset)
    if not alongs:
        return RelationViews([], {})
    is_target = dataset.is_target
    graphs = [along.edges(dataset)[0] for along in alongs]
    summed = RelationViews([], _choices(dataset, alongs, [graph.nnz for graph in graphs]))
    by_features = bool(nodes.fusion and (nodes.graph_trust or dataset.target_kind))
    if not (by_features or dataset.relations or len(alongs) > 1):
        return summed

    def reduced(
        points: Array, steps: Sequence[Step], rows: Array = is_target, whitening: float = 0
    ) -> Space:
        reduction = Reduction.fit(points[rows], max(WIDTH, 2 * n_clusters), rng, whitening)
        reduction = replace(reduction, keeps_origin=True)
        return Space("the relations together", reduction(points), steps=(*steps, reduction))

    start = Space("", np.zeros((len(dataset), 0), np.float32))
    if nodes.fusion:
        start = reduced(nodes.fusion(prepared.points, prepared.present), [Fuse()])
    described = start.points[is_target] if by_features else None
    spectra = [_spectrum(graph[:, is_target], described, rng) for graph in graphs]
    if max(np.max(own.excess / own.variances) for own in spectra) < LEAST_SIGNAL:
        return summed
    # Large cliques beat chance by far, but in few directions. So all directions add up.
    gains = unit_rows(np.array([[own.excess.sum() for own in spectra]]))[0].tolist()

    if by_features:
        alongs = [replace(along, diffusion=SMOOTHING, own_gain=OWN_GAIN) for along in alongs]
    else:
        # Whether a node mostly sends or receives, and by which relation, is part of its place.
        shares = unit_rows(np.sqrt([unsigned(graph).sum(axis=1) for graph in graphs]).T)
        parts = [gain * own.positions for gain, own in zip(gains, spectra, strict=True)]
        table = np.hstack([*parts, SHARES_GAIN * dataset.directed * shares], dtype=np.float32)
        positions = reduced(table, (), np.any(table, 1)).points
        positions = np.insert(positions, 0, PRESENCE_GAIN * dataset.directed, axis=1)
        step = NodePositions(positions, Walk(dataset.adjacency, 1).n_neighbors)
        start = Space("", np.c_[start.points, positions], steps=(*start.steps, step))

    pairs = zip(alongs, graphs, strict=True)
    views, steps = zip(*(own.describe(start.points, graph) for own, graph in pairs), strict=True)
    joined = np.hstack(list(map(np.multiply, gains, views)), dtype=np.float32)
    spaces = [reduced(joined, (*start.steps, Join(tuple(zip(steps)), tuple(gains))))]
    if dataset.directed and not by_features:  # Or the summed edges would outvote the direction.
        spaces.append(reduced(joined, (), whitening=WHITENING))
    return RelationViews(spaces, _choices(dataset, alongs, np.square(gains)))


def _alongs(dataset: Dataset) -> list[Along]:
    """A step for each view. Kinds that are clustered together get none: views would part them."""
    is_mixed = dataset.node_kind is not None and len(set(dataset.node_kind[dataset.is_target])) > 1
    if is_mixed or not (dataset.relations or dataset.directed or dataset.target_kind):
        return []
    given = dataset.named_relations
    reach = {name: (edges + edges.T)[dataset.is_target].nnz for name, edges in given.items()}
    near = sorted(filter(reach.get, given), key=lambda name: (-reach[name], name))
    # A relation among the other kinds reaches the targets through each of their own.
    far = sorted(given.keys() - near)
    groups = [[name] for name in near[: MOST_RELATIONS - 1]] + [near[MOST_RELATIONS - 1 :]]
    ends: list[Literal["source", "target", "both"]] = (
        ["source", "target"] if dataset.directed else ["both"]
    )
    return [Along((*group, *far), end, Diffusion()) for group in groups if group for end in ends]


def _spectrum(edges: csr_array, points: Array | None, rng: Generator) -> _Spectrum:
    """Of the edges, or of the points after a hop. Chance has the edges' ends shuffled."""
    shuffled = csr_array((edges.data, rng.permutation(edges.indices), edges.indptr), edges.shape)
    chance = _singular(shuffled.tocoo().tocsr(), points, rng)[1]
    vectors, variances = _singular(edges, points, rng)
    excess = variances - np.resize(chance, len(variances))
    return _Spectrum(vectors, variances, excess.clip(TINY))


def _singular(edges: csr_array, points: Array | None, rng: Generator) -> tuple[Array, Array]:
    """Adding the mean degree to each keeps small components and dangling chains from leading."""
    sizes = unsigned(edges)
    rows, columns = (
        (own + own.sum() / (np.count_nonzero(own) + TINY) + TINY) ** (-1 / 2)
        for own in (sizes.sum(axis=1), sizes.sum(axis=0))
    )
    matrix = csr_array(edges * rows[:, None] * columns, dtype=np.float32)
    if points is not None:
        matrix = matrix @ points
    axes, variances = principal_axes(matrix, WIDTH, rng)
    return matrix @ axes / np.sqrt(variances), variances


def _choices(
    dataset: Dataset, alongs: list[Along], weights: Sequence[float] | Array
) -> dict[str, object]:
    """The weights sum to 1. The relations of one view divide its weight as they do its edges."""
    sizes = {name: edges.nnz for name, edges in dataset.named_relations.items()}
    shares = dict.fromkeys(sizes, 0.0)
    for along, weight in zip(alongs, np.divide(weights, sum(weights)), strict=True):
        for name in along.names:
            shares[name] += float(weight) * sizes[name] / sum(map(sizes.__getitem__, along.names))
    return {"relation_weights": shares, "directed": dataset.directed}
