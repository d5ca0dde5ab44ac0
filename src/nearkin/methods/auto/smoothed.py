"""A graph's spaces: its nodes' features or positions, smoothed along the edges more or less."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nearkin.core.graph.nodes import NodeFeatures, is_large
from nearkin.core.graph.smoothing import Walk
from nearkin.core.linalg import Reduction
from nearkin.core.model.graph import Diffusion
from nearkin.core.model.model import Step
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.communities import Communities
from nearkin.methods.auto.settings import SETTINGS


@dataclass(frozen=True)
class Smoothed:
    """All nodes in one space, and the steps that put them there."""

    name: str
    setting: str
    nodes: NodeFeatures
    steps: tuple[Step, ...]
    positions: Array

    @property
    def has_features(self) -> bool:
        return self.nodes.fusion is not None


def smoothed_spaces(
    nodes: NodeFeatures,
    features: Array,
    walk: Walk,
    communities: Communities,
    graph_trust: float | None,
    may_drop_views: bool,
    rng: np.random.Generator,
) -> Iterator[Smoothed]:
    """The first is the one that the features' agreement along the edges speaks for."""
    edges, width = communities.edges, max(SETTINGS.width, 2 * communities.trial_count + 4)

    def smoothed(name: str, setting: str, nodes: NodeFeatures, features: Array) -> Smoothed:
        diffusion = _diffusion(nodes, features, walk)
        points = diffusion.smooth(features, walk)
        known = np.flatnonzero(points.any(axis=1))
        rows = sample_rows(known if len(known) > 1 else len(points), SETTINGS.training_rows, rng)
        reduction = replace(Reduction.fit(points[rows], width, rng), keeps_origin=True)
        steps = (*nodes.steps(), replace(diffusion, sent=walk.send(points)), reduction)
        return Smoothed(name, setting, nodes, steps, reduction(points))

    def edges_alone() -> Smoothed:
        # Long smoothing adds nothing to communities, and levels a graph that links every pair.
        is_faint = edges is walk.adjacency and not communities.give_positions
        trust = graph_trust or (1.0 if is_faint else 0.25)
        own = NodeFeatures(None, communities.positions, None, trust == 1, trust, walk.n_neighbors)
        return smoothed("the edges alone", "view_weights=0", own, communities.positions)

    if nodes.fusion is None:
        yield edges_alone()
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
        yield edges_alone()


def _diffusion(nodes: NodeFeatures, features: Array, walk: Walk) -> Diffusion:
    # Hops that carry less than the margin are not worth their time.
    reach = np.log(SETTINGS.margin) / np.log(np.clip(nodes.graph_trust, 0.01, 0.99))
    most = SETTINGS.large_graph_hops if is_large(walk.adjacency) else SETTINGS.hops
    hops = min(int(reach) + 1, most) if features.any(axis=1).all() else SETTINGS.hops
    plain_hops = SETTINGS.noisy_hops if nodes.noisy and nodes.graph_trust else 0
    return Diffusion(1, nodes.graph_trust, hops, plain_hops)
