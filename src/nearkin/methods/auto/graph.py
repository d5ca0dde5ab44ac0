"""The default method for graphs: the judge says how far the edges are to be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.graph.matrices import is_affinity, strongest_edges
from nearkin.core.graph.nodes import NodeFeatures, is_large, spectral_positions
from nearkin.core.graph.smoothing import Walk
from nearkin.core.model.graph import Diffusion
from nearkin.core.model.model import Model
from nearkin.core.preprocessing.views import Overrides, prepare
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.evidence import Evidence, edges_pay_for, separate_pieces
from nearkin.methods.auto.judge import verdicts_on
from nearkin.methods.auto.null import views_are_clustered
from nearkin.methods.auto.partition import partition
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.fitted import Fitted


@dataclass(frozen=True)
class _Candidate:
    name: str
    nodes: NodeFeatures
    smoothed: Array
    diffusion: Diffusion


def fit_graph(
    dataset: Dataset,
    overrides: Overrides,
    n_clusters: int | None,
    graph_trust: float | None,
    seed: int,
) -> Fitted:
    preparing, rng, judging = np.random.default_rng(seed).spawn(3)
    prepared, walk = prepare(dataset, overrides, preparing), Walk(dataset.adjacency, balance=1)
    may_drop_views = graph_trust != 0 and not overrides.weights
    nodes, features = NodeFeatures.fit(
        prepared, walk.adjacency, n_clusters or 1, may_drop_views, rng
    )
    evidence, notes = Evidence.of(dataset, prepared, walk.adjacency, judging), []
    are_clustered = cache(lambda: views_are_clustered(prepared.projections, dataset, judging))
    if graph_trust is not None:
        nodes = replace(nodes, graph_trust=graph_trust)
    pieces = separate_pieces(walk.adjacency, n_clusters) if nodes.fusion is None else None
    by_affinity, count = is_affinity(dataset.adjacency), n_clusters or SETTINGS.trial_count
    edges = strongest_edges(dataset.adjacency) if by_affinity else walk.adjacency
    if pieces is not None:
        # Each piece has an axis of its own, beside which its inner positions are details.
        axes = np.eye(pieces.max() + 1, dtype=np.float32)[pieces] * (walk.n_neighbors > 0)[:, None]
        features = np.hstack([features / 4, axes])
        nodes = replace(nodes, positions=features, axes=None)
        best = _candidate("separate pieces", nodes, features, walk)
        found = partition(best.smoothed, int(pieces.max()) + 1, rng, start=pieces)
        found = replace(found, count_scores={} if n_clusters else {len(found.centers): 1.0})
        scores = {best.name: evidence.gain(pieces)}
        notes.append("The clusters are the graph's separate pieces. Finer levels cut them further.")
    elif by_affinity and nodes.fusion is None and graph_trust is None:
        best = _edges_alone(walk, edges, count, judging)  # Long smoothing would level everything.
        found = partition(best.smoothed, n_clusters, rng)
        scores = {best.name: evidence.gain(found.labels(best.smoothed))}
    else:
        first = _candidate("smoothed as far as features agree", nodes, features, walk)

        def others() -> Iterator[_Candidate]:
            if graph_trust is not None or not walk.adjacency.nnz:
                return
            yield from _less_trusting(nodes, features, walk)
            # Clustered features that disagree with the edges are the user's other question.
            may_drop = may_drop_views and not is_large(walk.adjacency)
            if may_drop and (nodes.graph_trust > 0.5 or not are_clustered()):
                yield _edges_alone(walk, edges, count, judging)

        best, scores = _judge(first, others(), evidence, n_clusters, walk, judging)
        del first
        found = partition(best.smoothed, n_clusters, rng)
    nodes, embedding = best.nodes, found.reduction(best.smoothed)
    diffusion = replace(best.diffusion, sent=walk.send(best.smoothed))
    model = Model(prepared.projections, nodes.fusion, (*nodes.steps(), diffusion, found.reduction))
    choices = {
        "graph_trust": nodes.graph_trust,
        "settings": {
            "graph_positions": nodes.positions is not None,
            "faint_features": nodes.noisy,
            "smoothed_columns": best.smoothed.shape[1],
        },
        "candidates": found.verdicts,
    }
    fitted = Fitted(
        model,
        embedding,
        Clusters.from_centers(embedding, found.centers, found.whitening),
        prepared.weights * (nodes.fusion is not None),
        choices,
        found.count_scores,
    )
    if n_clusters is None and pieces is None:
        is_real = edges_pay_for(fitted.labels(), edges, judging)
        if not is_real and not are_clustered():
            fitted = fitted.as_one_cluster()
    if dataset.views and nodes.fusion is None and may_drop_views:
        notes.append("The features say less than the edges alone. view_weights=1 keeps them.")
    return fitted.judged(verdicts_on("features", scores, best.name), notes)


def _less_trusting(nodes: NodeFeatures, features: Array, walk: Walk) -> Iterator[_Candidate]:
    for name, trust in [("features alone", 0.0), ("smoothed a little", 0.5)]:
        if nodes.fusion is not None and (trust < nodes.graph_trust or (trust and nodes.noisy)):
            yield _candidate(name, replace(nodes, graph_trust=trust, noisy=False), features, walk)


def _edges_alone(
    walk: Walk, edges: sparse.csr_array, n_clusters: int, rng: np.random.Generator
) -> _Candidate:
    positions = spectral_positions(edges, n_clusters, rng)
    # The positions are smooth already, and much more would level a dense graph.
    nodes = NodeFeatures(None, positions, None, False, 0.25, walk.n_neighbors)
    return _candidate("edges alone", nodes, positions, walk)


def _candidate(name: str, nodes: NodeFeatures, features: Array, walk: Walk) -> _Candidate:
    # Hops that carry less than the margin are not worth their time.
    reach = np.log(SETTINGS.margin) / np.log(np.clip(nodes.graph_trust, 0.01, 0.99))
    most = SETTINGS.large_graph_hops if is_large(walk.adjacency) else SETTINGS.hops
    hops = min(int(reach) + 1, most) if features.any(axis=1).all() else SETTINGS.hops
    plain_hops = SETTINGS.noisy_hops if nodes.noisy and nodes.graph_trust else 0
    diffusion = Diffusion(1, nodes.graph_trust, hops, plain_hops)
    return _Candidate(name, nodes, diffusion.smooth(features, walk), diffusion)


def _judge(
    first: _Candidate,
    others: Iterator[_Candidate],
    evidence: Evidence,
    n_clusters: int | None,
    walk: Walk,
    rng: np.random.Generator,
) -> tuple[_Candidate, dict[str, float]]:
    """The first candidate, unless another's clusters explain the data clearly better."""
    count = n_clusters or int(np.clip(len(evidence.rows) // 30, 2, SETTINGS.trial_count))

    def gain(one: _Candidate) -> float:
        return evidence.gain(partition(one.smoothed, count, rng, draws=2).labels(one.smoothed))

    best, scores = first, {first.name: (own := gain(first))}
    for other in others:
        scores[other.name] = gain(other)
        if scores[other.name] > max(scores[best.name], own + SETTINGS.margin * abs(own)):
            best = other
        # Where less trust loses all that the edges gave, a large graph is spared the rest.
        if is_large(walk.adjacency) and scores[other.name] < 0 < own:
            break
    return best, scores
