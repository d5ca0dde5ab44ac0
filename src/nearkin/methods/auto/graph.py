"""The default method for a graph: its spaces, weighed by how well they describe the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.cluster.discriminant import extend
from nearkin.core.graph.matrices import is_affinity, strongest_edges, without_leaves
from nearkin.core.graph.nodes import NodeFeatures
from nearkin.core.graph.smoothing import Walk
from nearkin.core.model.graph import NodePositions
from nearkin.core.model.maps import Linear
from nearkin.core.model.model import Model
from nearkin.core.preprocessing.views import Overrides, Prepared, prepare
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.anchors import anchor
from nearkin.methods.auto.belief import propagate, shared_directions
from nearkin.methods.auto.communities import Communities
from nearkin.methods.auto.description import Evidence, edges_pay_for, entropy
from nearkin.methods.auto.null import find_structure, views_are_clustered
from nearkin.methods.auto.result import are_unrelated, result, second_grouping
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.smoothed import Smoothed, smoothed_spaces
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

TOLERANCE = 0.04  # A space that describes the data worse by this share has 1/e of the weight.


@dataclass(frozen=True)
class Ranking:
    """Each space's own clusters say how much it counts, and whether it is of the leader's camp."""

    trials: list[Array]
    gains: Array
    weights: Array
    leader: int
    rival: int | None  # The best of the spaces whose clusters are unrelated to the leader's.

    @classmethod
    def of(
        cls, spaces: list[Smoothed], evidence: Evidence, count: int, rng: np.random.Generator
    ) -> Self:
        trials = [_trial(space.positions, count, rng) for space in spaces]
        gains = np.array([evidence.gain(labels) for labels in trials])
        best = int(np.argmax(np.r_[gains[0] + SETTINGS.margin * abs(gains[0]), gains[1:]]))
        scale = TOLERANCE * (abs(gains[best]) + entropy(trials[best]) + 1e-9)
        weights = np.exp(np.minimum(gains - gains[best], 0) / scale)
        rows = evidence.rows
        rivals = [
            at
            for at, labels in enumerate(trials)
            if at != best and are_unrelated(labels[rows], trials[best][rows])
        ]
        # Smoothed features have heard the edges already.
        is_heard = [spaces[best].has_features and not space.has_features for space in spaces]
        weights[(weights < 0.05) | is_heard] = weights[rivals] = 0
        return cls(trials, gains, weights, best, max(rivals, key=gains.__getitem__, default=None))


def fit_graph(
    dataset: Dataset,
    overrides: Overrides,
    n_clusters: int | None,
    graph_trust: float | None,
    seed: int,
) -> Fitted:
    preparing, rng = np.random.default_rng(seed).spawn(2)
    prepared, walk = prepare(dataset, overrides, preparing), Walk(dataset.adjacency, balance=1)
    edges = strongest_edges(dataset.adjacency) if is_affinity(dataset.adjacency) else walk.adjacency
    found, may_drop = (
        Communities(edges, n_clusters, rng),
        graph_trust != 0 and not overrides.weights,
    )
    nodes, features = NodeFeatures.fit(
        prepared, walk.adjacency, n_clusters or 1, may_drop, rng, locate=lambda: found.positions
    )
    spaces = list(smoothed_spaces(nodes, features, walk, found, graph_trust, may_drop, rng))
    evidence = Evidence.of(dataset, prepared, edges, rng)
    ranking = Ranking.of(spaces, evidence, found.trial_count, rng)
    leader, weights = spaces[ranking.leader], ranking.weights

    if weights[-1] and not spaces[-1].has_features:
        found.add_edges(weights[-1])
    may_believe = n_clusters and nodes.noisy and edges.nnz and graph_trust is None
    if may_believe and not edges_pay_for(ranking.trials[0], edges, rng):
        own = np.zeros((len(dataset), 0), np.float32)
        own = nodes.fusion(prepared.points, prepared.present) if nodes.fusion else own
        labels = (beliefs := propagate(edges, own, ranking.trials[0], rng)).argmax(axis=1)
        is_better = evidence.gain(labels) > ranking.gains[ranking.leader]
        if is_better and len(np.unique(labels)) == n_clusters:
            found.believe(beliefs)
            weights = weights / 1e4

    def blurred(rows: Array) -> Dataset:
        return dithered(replace(dataset, adjacency=None).take(rows), prepared.weights, rng)

    rows, vote = _vote(spaces, weights, leader, found, rng)
    model, positions, clusters = _model(prepared, leader, found, walk, vote, rows, rng)
    graph = (
        (edges, extend(positions, rows, vote.labels)) if graph_trust != 0 and edges.nnz else None
    )
    notes = _rival_notes(spaces, ranking, found, prepared, blurred, rng)
    if dataset.views and not leader.has_features and may_drop:
        notes.append("The features say less than the edges alone. view_weights=1 keeps them.")
    structure = find_structure(vote, prepared.projections, blurred(rows), rng, graph)
    # Features and edges that are each too faint may still agree with each other.
    counted = list(compress(prepared.points, prepared.weights))
    is_faint = structure == "none" and graph and counted
    if is_faint and (shared := shared_directions(edges, np.hstack(counted), rng)):
        if not n_clusters:
            fitted = fit_graph(dataset, overrides, shared + 1, graph_trust, seed)
            return replace(fitted, count_scores={shared + 1: 1.0})
        structure = "continuum"
    return result(
        model,
        positions,
        clusters,
        prepared.weights * leader.has_features,
        vote,
        rows,
        structure,
        n_clusters,
        notes,
        graph_trust=leader.nodes.graph_trust,
        settings={
            "graph_positions": leader.nodes.positions is not None,
            "faint_features": leader.nodes.noisy,
            "voting_samples": len(rows),
        },
    )


def _trial(positions: Array, count: int, rng: np.random.Generator) -> Array:
    """One quick clustering of all the nodes."""
    rows = sample_rows(len(positions), max(SETTINGS.voting_rows, 15 * count), rng)
    return extend(positions, rows, partition(positions[rows], count, rng))


def _vote(
    spaces: list[Smoothed],
    weights: Array,
    leader: Smoothed,
    found: Communities,
    rng: np.random.Generator,
) -> tuple[Array, Vote]:
    """The nodes that are voted on, and the vote."""
    count, known = found.n_clusters, np.flatnonzero(leader.positions.any(axis=1))
    if not leader.has_features:  # A leaf only repeats its host.
        known = known[without_leaves(found.edges)[1][known] == known]
    known = known if len(known) >= max(count or 0, 2) else np.arange(len(leader.positions))
    rows = known[voting_rows(leader.positions, known, count or found.count, rng)]
    counted = [
        Space(space.name, space.positions[rows], weight, setting=space.setting)
        for space, weight in zip(spaces, weights, strict=True)
        if weight
    ]
    voters = found.among(rows) + neighbor_voters(counted, count, rng)
    for space in counted:
        voters += centroid_voters(space, count, rng, merging=False)
    return rows, Vote.hold(voters, leader.positions[rows], count, rng)


def _model(
    prepared: Prepared,
    leader: Smoothed,
    found: Communities,
    walk: Walk,
    vote: Vote,
    rows: Array,
    rng: np.random.Generator,
) -> tuple[Model, Array, Clusters]:
    """Communities of the edges are no function of the leader's space, so they may need keeping."""
    model, positions = (
        Model(prepared.projections, leader.nodes.fusion, leader.steps),
        leader.positions,
    )
    codes = None if not leader.has_features and found.give_positions else found.codes()
    homes = [positions[rows]] + ([] if codes is None else [np.c_[positions[rows], codes[rows]]])
    home, clusters = anchor(vote, homes, rng)
    if not home or codes is None:
        return model, positions, clusters
    steps = (*leader.steps, NodePositions(codes, walk.n_neighbors, by_links=True))
    output = Linear(np.eye(homes[1].shape[1], positions.shape[1], dtype=np.float32))
    return replace(model, steps=steps, output=(output,)), np.c_[positions, codes], clusters


def _rival_notes(
    spaces: list[Smoothed],
    ranking: Ranking,
    found: Communities,
    prepared: Prepared,
    blurred: Callable[[Array], Dataset],
    rng: np.random.Generator,
) -> list[str]:
    """A rival is named if its clusters are real."""
    if ranking.rival is None:
        return []
    rival, labels = spaces[ranking.rival], ranking.trials[ranking.rival]
    if rival.has_features:
        sample = blurred(sample_rows(len(labels), SETTINGS.voting_rows, rng))
        is_real = views_are_clustered(prepared.projections, sample, rng)
    else:
        is_real = edges_pay_for(labels, found.edges, rng)
    return [second_grouping(rival.name, rival.setting)] * is_real
