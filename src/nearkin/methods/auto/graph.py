"""The default method for a graph: its spaces, weighed by how well they describe the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nearkin.core.cluster.discriminant import within_whitening
from nearkin.core.cluster.kmeans import assign, cluster_means
from nearkin.core.graph.matrices import is_affinity, strongest_edges, without_leaves
from nearkin.core.graph.nodes import NodeFeatures, is_large, spectral_positions
from nearkin.core.graph.smoothing import Walk
from nearkin.core.linalg import Reduction
from nearkin.core.model.graph import Diffusion, NodePositions
from nearkin.core.model.maps import Linear
from nearkin.core.model.model import Model, Step
from nearkin.core.preprocessing.views import Overrides, Prepared, prepare
from nearkin.core.rows import in_blocks, sample_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.anchors import anchor
from nearkin.methods.auto.belief import propagate
from nearkin.methods.auto.communities import Communities
from nearkin.methods.auto.description import Evidence, edges_pay_for, entropy
from nearkin.methods.auto.null import find_structure, views_are_clustered
from nearkin.methods.auto.result import are_unrelated, result, second_grouping
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.ties import dithered
from nearkin.methods.auto.vote import Vote
from nearkin.methods.auto.voters import (
    Space,
    centroid_voters,
    neighbor_voters,
    partition,
    voting_rows,
)
from nearkin.methods.fitted import Fitted

TRIAL_COUNT = 8  # While the number of clusters is unknown, the spaces are compared at this one.
TOLERANCE = (
    0.04  # A space that describes the data by this share worse has 1/e of the best's weight.
)


@dataclass(frozen=True)
class Smoothed:
    """All nodes in one space, and the steps that put them there."""

    name: str
    setting: str
    nodes: NodeFeatures
    steps: tuple[Step, ...]
    positions: Array


def fit_graph(
    dataset: Dataset,
    overrides: Overrides,
    n_clusters: int | None,
    graph_trust: float | None,
    seed: int,
) -> Fitted:
    preparing, rng = np.random.default_rng(seed).spawn(2)
    prepared, walk = prepare(dataset, overrides, preparing), Walk(dataset.adjacency, balance=1)
    may_drop_views = graph_trust != 0 and not overrides.weights
    nodes, features = NodeFeatures.fit(
        prepared, walk.adjacency, n_clusters or 1, may_drop_views, rng
    )
    edges = strongest_edges(dataset.adjacency) if is_affinity(dataset.adjacency) else walk.adjacency
    count = n_clusters or int(np.clip(len(dataset) // 30, 2, TRIAL_COUNT))
    spaces = list(_spaces(nodes, features, walk, edges, count, graph_trust, may_drop_views, rng))

    # Each space's own clusters say how much it counts, and whether it is of the leader's camp.
    evidence = Evidence.of(dataset, prepared, edges, rng)
    trials = [_trial(space.positions, count, rng) for space in spaces]
    gains = np.array([evidence.gain(labels) for labels in trials])
    best = int(np.argmax(gains + SETTINGS.margin * abs(gains[0]) * (np.arange(len(gains)) == 0)))
    leader, scale = spaces[best], TOLERANCE * (abs(gains[best]) + entropy(trials[best]) + 1e-9)
    is_rival = np.array([are_unrelated(labels, trials[best]) for labels in trials])
    is_rival[best] = False
    weights = np.exp(np.minimum(gains - gains[best], 0) / scale) * ~is_rival
    # Smoothed features have heard the edges already.
    is_heard = [space.nodes.fusion is None and leader.nodes.fusion is not None for space in spaces]
    weights[(weights < 0.05) | is_heard] = 0
    drawn = sample_rows(len(dataset), SETTINGS.voting_rows, rng)
    notes = []
    for at in np.flatnonzero(is_rival)[np.argsort(-gains[is_rival])][:1]:
        if spaces[at].nodes.fusion is None:
            is_real = edges_pay_for(trials[at], edges, rng)
        else:
            is_real = views_are_clustered(
                prepared.projections, _blurred(dataset, drawn, prepared, rng), rng
            )
        notes += [second_grouping(spaces[at].name, spaces[at].setting)] * is_real
    if dataset.views and leader.nodes.fusion is None and may_drop_views:
        notes.append("The features say less than the edges alone. view_weights=1 keeps them.")

    found = Communities(edges, n_clusters)
    for space, weight in zip(spaces, weights, strict=True):
        if weight and space.nodes.fusion is None:
            found.add_edges(weight, rng)
    if weights[0] and nodes.fusion is not None and spaces[0].nodes.graph_trust > 0.5:
        found.add_joined(features, weights[0], rng)
    is_faint = nodes.noisy and not edges_pay_for(trials[0], edges, rng)
    if n_clusters and is_faint and edges.nnz and graph_trust is None:
        own = np.zeros((len(dataset), 0), np.float32)
        own = nodes.fusion(prepared.points, prepared.present) if nodes.fusion else own
        beliefs = propagate(edges, own, trials[0], rng)
        labels = beliefs.argmax(axis=1)
        if len(np.unique(labels)) == n_clusters and evidence.gain(labels) > gains[best]:
            found.believe(beliefs, rng)
            weights = weights / 1e4

    known = np.flatnonzero(leader.positions.any(axis=1))
    if leader.nodes.fusion is None:  # A leaf only repeats its host.
        known = known[without_leaves(edges)[1][known] == known]
    known = known if len(known) >= max(n_clusters or 0, 2) else np.arange(len(dataset))
    rows = known[voting_rows(leader.positions, known, n_clusters or found.count, rng)]
    counted = [
        Space(space.name, space.positions[rows], weight, setting=space.setting)
        for space, weight in zip(spaces, weights, strict=True)
        if weight
    ]
    voters = found.among(rows) + neighbor_voters(counted, n_clusters, rng)
    for own_space in counted:
        voters += centroid_voters(own_space, n_clusters, rng, merging=False)
    vote = Vote.hold(voters, leader.positions[rows], n_clusters, rng)

    # Communities of the edges are no function of the smoothed features, so they may need keeping.
    steps, positions, codes = leader.steps, leader.positions, found.codes(rng)
    homes = [positions[rows]] + ([] if codes is None else [np.c_[positions[rows], codes[rows]]])
    home, clusters = anchor(vote, homes, rng)
    if home and codes is not None:
        steps += (NodePositions(codes, walk.n_neighbors, by_links=True),)
        positions = np.c_[positions, codes]
    output = (Linear(np.eye(positions.shape[1], leader.positions.shape[1], dtype=np.float32)),)
    view_weights = prepared.weights * (leader.nodes.fusion is not None)
    sample = _blurred(dataset, rows, prepared, rng)
    graph = (edges, clusters.labels(positions)) if graph_trust != 0 and edges.nnz else None
    return result(
        Model(prepared.projections, leader.nodes.fusion, steps, output if home else ()),
        positions,
        clusters,
        view_weights,
        vote,
        rows,
        find_structure(vote, prepared.projections, sample, rng, graph),
        n_clusters,
        notes,
        graph_trust=leader.nodes.graph_trust,
        settings={
            "graph_positions": leader.nodes.positions is not None,
            "faint_features": leader.nodes.noisy,
            "voting_samples": len(rows),
        },
    )


def _spaces(
    nodes: NodeFeatures,
    features: Array,
    walk: Walk,
    edges: sparse.csr_array,
    count: int,
    graph_trust: float | None,
    may_drop_views: bool,
    rng: np.random.Generator,
) -> Iterator[Smoothed]:
    """The first is the one that the features' agreement along the edges speaks for."""

    def smoothed(name: str, setting: str, nodes: NodeFeatures, features: Array) -> Smoothed:
        # Hops that carry less than the margin are not worth their time.
        reach = np.log(SETTINGS.margin) / np.log(np.clip(nodes.graph_trust, 0.01, 0.99))
        most = SETTINGS.large_graph_hops if is_large(walk.adjacency) else SETTINGS.hops
        hops = min(int(reach) + 1, most) if features.any(axis=1).all() else SETTINGS.hops
        plain_hops = SETTINGS.noisy_hops if nodes.noisy and nodes.graph_trust else 0
        diffusion = Diffusion(1, nodes.graph_trust, hops, plain_hops)
        points = diffusion.smooth(features, walk)
        known = np.flatnonzero(points.any(axis=1))
        rows = sample_rows(known if len(known) > 1 else len(points), SETTINGS.training_rows, rng)
        reduction = Reduction.fit(points[rows], max(SETTINGS.width, 2 * count + 4), rng)
        reduction = replace(reduction, keeps_origin=True)
        steps = (*nodes.steps(), replace(diffusion, sent=walk.send(points)), reduction)
        return Smoothed(name, setting, nodes, steps, reduction(points))

    def edges_alone(positions: Array) -> Smoothed:
        # Where every pair has a weight, long smoothing would level everything.
        trust = graph_trust or (1.0 if edges is walk.adjacency else 0.25)
        own = NodeFeatures(None, positions, None, trust == 1, trust, walk.n_neighbors)
        return smoothed("the edges alone", "view_weights=0", own, positions)

    if nodes.fusion is None:
        is_ready = edges is walk.adjacency
        yield edges_alone(features if is_ready else spectral_positions(edges, count, rng))
        return
    nodes = nodes if graph_trust is None else replace(nodes, graph_trust=graph_trust)
    name = "the features, smoothed along the edges" if nodes.graph_trust else "the features alone"
    yield smoothed(name, f"graph_trust={nodes.graph_trust:.2g}", nodes, features)
    if graph_trust is not None or not edges.nnz or (is_large(edges) and nodes.noisy):
        return
    for name, trust in [("the features alone", 0.0), ("the features, smoothed a little", 0.5)]:
        if trust < nodes.graph_trust or (trust and nodes.noisy):
            plain = replace(nodes, graph_trust=trust, noisy=False)
            yield smoothed(name, f"graph_trust={trust:g}", plain, features)
    if may_drop_views and not is_large(edges):
        yield edges_alone(spectral_positions(edges, count, rng))


def _blurred(
    dataset: Dataset, rows: Array, prepared: Prepared, rng: np.random.Generator
) -> Dataset:
    return dithered(replace(dataset, adjacency=None).take(rows), prepared.weights, rng)


def _trial(positions: Array, count: int, rng: np.random.Generator) -> Array:
    """One quick clustering of all the nodes."""
    sample = positions[sample_rows(len(positions), max(SETTINGS.voting_rows, 15 * count), rng)]
    labels = partition(sample, count, rng)
    metric = within_whitening(sample, labels, 1.0)
    centers = cluster_means(sample, labels, labels.max() + 1) @ metric
    return in_blocks(lambda rows: assign(positions[rows] @ metric, centers), *positions.shape)
