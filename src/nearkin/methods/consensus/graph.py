"""The default method for a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nearkin.data.dataset import Array, Dataset
from nearkin.data.edge_blocks import every_edge, subgraph
from nearkin.data.matrices import undirected
from nearkin.methods.consensus.anchors import anchor
from nearkin.methods.consensus.belief import belief_voters, propagate, shared_directions
from nearkin.methods.consensus.dips import LEAST_GROUP
from nearkin.methods.consensus.spaces import HOPS
from nearkin.methods.consensus.structure import (
    Structure,
    description_gain,
    edges_structure,
    respect_groups,
    views_structure,
)
from nearkin.methods.consensus.summary import SECOND_GROUPING, result
from nearkin.methods.consensus.ties import untie
from nearkin.methods.consensus.vote import Vote, hold_vote
from nearkin.methods.consensus.voters import (
    WIDTH,
    Space,
    Voter,
    communities,
    space_voters,
    usual_count,
    voting_rows,
)
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import NodeFeatures, is_large, spectral_positions
from nearkin.methods.relations import relation_views
from nearkin.model.steps import Diffusion, Join, Model, NodePositions
from nearkin.numerics.graphs import Walk, is_affinity, strongest_edges, without_leaves
from nearkin.numerics.kmeans import compact
from nearkin.numerics.linalg import Reduction
from nearkin.numerics.rows import unit_rows
from nearkin.numerics.statistics import extend
from nearkin.preprocessing.weighting import Overrides, prepare

# A graph's own communities lie nearer to resolution 1 than those of nearest neighbours do.
EDGE_RESOLUTIONS = (3.0, 2.0, 1.4, 1.0, 0.7, 0.45, 0.3)
EDGE_RUNS = 3  # Louvain's method depends on the order of the nodes. A large graph affords one run.
LIGHT_TRUST = 0.5  # With it, a node's own features count as much as all that reaches it.
FEW_HOPS = 5  # They do as well as more if the trust is light, and a large graph affords no more.
NOISY_HOPS = 2  # Where a node's own features are noise, these last hops let its neighbours speak.
ISLANDS = 0.02  # Connected components that together hold less of the nodes are not groups.


class _Outcome(NamedTuple):
    """A vote among the nodes `rows`, and the space of all nodes in which a model keeps it."""

    vote: Vote
    rows: Array
    space: Space
    voters: Sequence[Voter] = ()

    @property
    def labels(self) -> Array:
        return extend(self.space.points, self.rows, self.vote.labels)


def fit_graph(
    dataset: Dataset, overrides: Overrides, allowed: range, graph_trust: float | None, seed: int
) -> Fitted:
    """Cluster a graph's nodes into one of the `allowed` numbers of clusters."""
    preparing, rng = default_rng(seed).spawn(2)
    prepared = prepare(dataset, overrides, preparing)
    walk = Walk(dataset.adjacency, balance=1)
    edges = strongest_edges(dataset.adjacency) if is_affinity(dataset.adjacency) else walk.adjacency
    if dataset.relations and not edges.nnz:  # Every edge is negative.
        edges = undirected(dataset.contacts)
    graph = _Graph(walk, edges, dataset.is_target, allowed, rng)
    is_free = graph_trust is None and not overrides.weights

    def by_views(outcome: _Outcome) -> Structure:
        sample = untie(replace(dataset, adjacency=None).take(outcome.rows), (), rng)[0]
        return views_structure(prepared.projections, sample, outcome.vote.labels)

    nodes = NodeFeatures()
    if prepared.weights.any():
        nodes, features = NodeFeatures.fit(prepared, walk.adjacency, allowed.start, is_free, rng)
    # Edges between kinds seldom have features at both ends. The relations' views bring those in.
    is_typed = dataset.target_kind is not None and graph_trust is None
    if is_typed or graph_trust is not None:
        nodes = replace(nodes, graph_trust=1.0 if graph_trust is None else graph_trust)
    if nodes.fusion and not is_typed:
        outcome = graph.by_features(nodes, features, graph_trust is None)
    else:
        outcome = graph.by_edges()

    # Features that ignore the edges give way to real communities.
    notes = []
    if is_free and edges.nnz and not nodes.graph_trust:
        rival = graph.by_edges()
        if edges_structure(edges, rival.labels, rng) == "clusters":
            if by_views(outcome) == "clusters":
                notes.append(SECOND_GROUPING.format(outcome.space.name, "graph_trust=0"))
            outcome = rival
            nodes = replace(nodes, fusion=None, graph_trust=1.0)
    if dataset.views and is_free and not nodes.fusion:
        notes.append("The features say less than the edges alone. view_weights=1 keeps them.")

    structure = edges_structure(edges, outcome.labels, rng) if nodes.graph_trust else "none"
    if structure == "none":
        structure = by_views(outcome)
        # The one other path: features and edges that are each too noisy may still agree.
        if nodes.fusion and nodes.noisy and graph_trust is None:
            features = nodes.fusion(prepared.points, prepared.present)
            if shared := shared_directions(edges, features, rng):
                outcome = graph.by_belief(outcome, features, shared + 1)
                structure = "continuum"

    choices: dict[str, object] = {"graph_trust": nodes.graph_trust}
    if graph_trust != 0:
        views = relation_views(dataset, prepared, nodes, allowed.start, rng)
        choices |= views.choices
        if views.spaces:
            outcome = graph.by_relations(
                outcome, views.spaces, structure != "none", bool(nodes.fusion)
            )
            structure = "clusters" if structure == "none" else structure

    vote, rows, space, _ = outcome
    model = Model(prepared.projections, nodes.fusion, space.steps)
    clusters = anchor(vote, [space.points[rows]], rng)[1]
    fitted = Fitted(model, space.points, clusters, prepared.weights * bool(nodes.fusion))
    return result(fitted, vote, rows, structure, allowed, notes, {}, **choices)


@dataclass(frozen=True)
class _Graph:
    """The ways to hold a vote on one graph."""

    walk: Walk
    edges: csr_array  # Undirected. Of an affinity matrix, only the strongest.
    is_target: Array  # Only these nodes vote.
    allowed: range
    rng: Generator

    def by_features(self, nodes: NodeFeatures, features: Array, may_vary: bool) -> _Outcome:
        """The features, smoothed as far as they agree along the edges, and smoothed a little."""
        trust = nodes.graph_trust
        name = "the features, smoothed along the edges" if trust else "the features alone"
        # The space that a model keeps takes twice the memory, so a large graph makes it last.
        first = None if is_large(self.edges) else self.smoothed(name, nodes, features)
        others = []
        if may_vary and trust > LIGHT_TRUST and not nodes.noisy:
            light = replace(nodes, graph_trust=LIGHT_TRUST)
            label = "the features, smoothed a little"
            others.append(Space(label, self.smoothed(label, light, features).points))
        return self.vote([first or self.smoothed(name, nodes, features), *others], [], 0, trust > 0)

    def by_edges(self) -> _Outcome:
        """Louvain's communities, and the nodes' positions. Connected components are separated."""
        edges = self.edges
        core, hosts = without_leaves(edges)
        runs = [core] * (1 if is_large(core) else EDGE_RUNS)
        found = [
            own[hosts]
            for own in chain(*communities(runs, EDGE_RESOLUTIONS, self.allowed, self.rng))
        ]
        # Nodes by `WIDTH`: directions that are the nearer, the more voters put two nodes together.
        positions = sum(
            self.rng.standard_normal((own.max() + 1, WIDTH), np.float32)[own] for own in found
        )
        positions = unit_rows(np.sign(self.walk.n_neighbors, dtype="float32")[:, None] * positions)
        trust = LIGHT_TRUST / 2  # Communities need little smoothing.
        # In a large graph, real communities spare the eigenvectors.
        are_real = is_large(edges) and description_gain(edges, found[0]) > 0
        if not are_real:
            spectral = spectral_positions(edges, self.allowed.start, self.rng)
            positions = np.hstack([positions / 2, spectral])
            if edges is self.walk.adjacency:  # Long smoothing would level an affinity matrix.
                trust = 1.0
        nodes = NodeFeatures(noisy=False, graph_trust=trust).at(positions, self.walk.n_neighbors)
        count = usual_count(found[0])
        space = self.smoothed("the edges alone", nodes, positions)
        vote, rows, _, voters = self.vote(
            [space], found, count, True, are_real and len(self.allowed) > 1
        )

        components = connected_components(edges)[1]
        sizes = np.bincount(components)
        components[sizes[components] < LEAST_GROUP] = sizes.argmax()
        groups = components[rows]

        def is_whole(own: Array) -> bool:
            inside = components == groups[own][0]
            labels = compact(found[EDGE_RESOLUTIONS.index(1)][inside])
            return edges_structure(subgraph(edges, inside), labels, self.rng, 0) != "clusters"

        if np.mean(groups != sizes.argmax()) >= ISLANDS:
            vote = respect_groups(vote, compact(groups), is_whole, self.allowed)
        return _Outcome(vote, rows, space, voters)

    def by_relations(
        self, summed: _Outcome, spaces: list[Space], has_voice: bool, is_modular: bool
    ) -> _Outcome:
        """The relations' spaces vote, and with `has_voice` so do the voters of the summed edges."""
        rows = summed.rows
        voters = self.voters(spaces, rows) + [*summed.voters] * has_voice
        both = spaces[0], summed.space
        join = Join(tuple(own.steps for own in both), (1.0, 1.0))
        space = Space("", np.hstack([own.points for own in both]), steps=(join,))
        edges = self.edges[rows][:, rows] if has_voice and is_modular else None
        return _Outcome(hold_vote(voters, self.allowed, self.rng, edges), rows, space)

    def by_belief(self, start: _Outcome, features: Array, count: int) -> _Outcome:
        """Belief propagation from a vote for the nearest allowed number to `count`."""
        count = min(max(count, self.allowed.start), self.allowed[-1])
        given = replace(self, allowed=range(count, count + 1))
        start = given.vote([start.space], [], count, False)
        beliefs = propagate(self.edges, features, start.labels, self.rng)
        vote = hold_vote(belief_voters(beliefs[start.rows], self.rng), given.allowed, self.rng)
        # No smoothing gives these clusters, so the model keeps the beliefs.
        steps = (*start.space.steps, NodePositions(beliefs, self.walk.n_neighbors, by_links=True))
        space = Space("the beliefs", np.c_[start.space.points, beliefs], steps=steps)
        return _Outcome(vote, start.rows, space)

    def vote(
        self,
        spaces: list[Space],
        found: list[Array],
        count: int,
        is_modular: bool,
        alone: bool = False,
    ) -> _Outcome:
        """Among a sample that can show `count` clusters. `found` are voters on all the nodes.

        With `is_modular`, the level must be nearly as modular as the best. Where the spaces only
        restate them, the `found` vote `alone`: voters on a sample would blur small communities.
        """
        targets = np.flatnonzero(self.is_target)
        count = max(count, self.allowed.start)
        rows = targets[voting_rows(spaces[0].points[targets], count, self.rng)]
        voters = [Voter("the edges' communities", compact(labels[rows])) for labels in found]
        if not alone:
            voters += self.voters(spaces, rows)
        edges = every_edge(self.edges)[rows][:, rows] if is_modular else None
        return _Outcome(hold_vote(voters, self.allowed, self.rng, edges), rows, spaces[0], voters)

    def voters(self, spaces: list[Space], rows: Array) -> list[Voter]:
        spaces = [Space(own.name, own.points[rows]) for own in spaces]
        return space_voters(spaces, self.allowed, self.rng)

    def smoothed(self, name: str, nodes: NodeFeatures, features: Array) -> Space:
        """All the nodes' features, diffused along the edges and reduced."""
        trust = nodes.graph_trust
        is_short = trust <= LIGHT_TRUST or is_large(self.edges)
        # Only many hops reach all the nodes that lack features.
        hops = FEW_HOPS if is_short and features.any(axis=1).all() else HOPS
        diffusion = Diffusion(1, trust, hops, NOISY_HOPS if nodes.noisy and trust else 0)
        points = diffusion.smooth(features, self.walk)
        reduction = Reduction.fit(points, max(WIDTH, 2 * self.allowed.start), self.rng)
        reduction = replace(reduction, keeps_origin=True)
        steps = (*nodes.steps(), replace(diffusion, sent=self.walk.send(points)), reduction)
        return Space(name, reduction(points), steps=steps)
