"""The default method for one table or several: the spaces in which its voters look."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from nearkin.core.cluster.discriminant import within_whitening
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.graph.neighbors import nearest_others
from nearkin.core.graph.smoothing import Walk
from nearkin.core.linalg import Reduction, principal_axes
from nearkin.core.model.maps import Linear
from nearkin.core.model.model import Model, Step
from nearkin.core.model.views import Fuse
from nearkin.core.preprocessing.fusion import JOINED_WIDTH, PAIRWISE_VIEWS, Fusion
from nearkin.core.preprocessing.scaling import BY_DEPTH
from nearkin.core.preprocessing.views import Overrides, Prepared, prepare, project
from nearkin.core.rows import unit_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.data.wording import listing
from nearkin.methods.auto.anchors import anchor
from nearkin.methods.auto.null import find_structure
from nearkin.methods.auto.plain import plain_spaces
from nearkin.methods.auto.result import result
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.ties import distinct_rows, dithered, without_idle_codes
from nearkin.methods.auto.vote import Vote
from nearkin.methods.auto.voters import Space, Voter, centroid_voters, neighbor_voters, voting_rows
from nearkin.methods.fitted import Fitted

SECOND_ROUND = 0.4  # The weight of the last space, against all the others together.


def fit_views(
    dataset: Dataset,
    overrides: Overrides,
    n_clusters: int | None,
    n_neighbors: int | None,
    seed: int,
) -> Fitted:
    # With streams of their own, a view that is prepared and then ignored changes no later draw.
    screening, preparing, rng = np.random.default_rng(seed).spawn(3)
    whole, distinct = dataset, distinct_rows(dataset, max(n_clusters or 0, 2))
    dataset = dataset.take(distinct) if len(distinct) < len(dataset) else dataset
    dataset, idle = without_idle_codes(dataset, overrides, screening)
    prepared = prepare(dataset, overrides, preparing)
    fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
    features = fusion(prepared.points, prepared.present)
    placed = np.flatnonzero(features.any(axis=1))
    placed = placed if len(placed) >= max(n_clusters or 0, 2) else np.arange(len(features))
    placed = placed[voting_rows(features, placed, n_clusters, rng, SETTINGS.smoothing_rows)]
    chosen = voting_rows(features, placed, n_clusters, rng)
    rows, width = placed[chosen], max(SETTINGS.width, 2 * (n_clusters or 0) + 4)
    sample = dataset.take(rows)
    dither = partial(dithered, weights=prepared.weights, rng=rng)
    exact, blurred = features, dither(dataset)
    if any(view.categories for view in dataset.views):
        features = fusion(project(prepared.projections, blurred), prepared.present)

    # Small clusters have few neighbours.
    size = min(np.sqrt(len(placed) / 2), max(len(placed) / (n_clusters or 1) / 2, 3))
    n_neighbors = n_neighbors or int(np.clip(size, 1, SETTINGS.n_neighbors))
    diffused = _smoothed(prepared, features, placed, n_neighbors)
    smoothed = Space("the smoothed features", Reduction.fit(diffused, width, rng)(diffused[chosen]))
    centered = exact[rows] - exact[rows].mean(axis=0)
    axes = Linear(principal_axes(centered, max(width, JOINED_WIDTH), rng)[0])
    spaces = [Space("the prepared features", unit_rows(axes(features[rows])))]
    # The spaces in which a model can place new samples.
    homes: list[tuple[tuple[Step, ...], Array]] = [((Fuse(), axes), axes(exact[rows]))]
    if all(view.batch is None for view in dataset.views):  # Plain columns keep batch effects.
        for space, scale in plain_spaces(sample, dither, prepared, overrides, rng):
            spaces.append(space)
            homes += [((scale,), scale.components(sample))] if scale else []
    spaces += _single_views(prepared, sample, rows)
    # Smoothing pays where one row says little: among counts, or where views are joined.
    is_faint = len(homes) == 1 or int(np.count_nonzero(prepared.weights)) > 1
    is_faint |= any(one.scaling.preparation in BY_DEPTH for one in prepared.projections)
    voters = centroid_voters(smoothed if is_faint else spaces[1], n_clusters, rng, is_faint)
    vote = _two_rounds(voters, smoothed, spaces, n_clusters, rng)

    home, clusters = anchor(vote, [points for _, points in homes], rng)
    model = Model(prepared.projections, fusion, homes[home][0])
    return result(
        model,
        axes(exact) if not home and len(dataset) == len(whole) else model.place(whole),
        clusters,
        prepared.weights,
        vote,
        distinct[rows],
        find_structure(vote, prepared.projections, blurred.take(rows), rng),
        n_clusters,
        _notes(dataset, prepared, overrides, idle),
        settings={"n_neighbors": n_neighbors, "voting_samples": len(rows)},
    )


def _two_rounds(
    voters: list[Voter],
    smoothed: Space,
    spaces: list[Space],
    count: int | None,
    rng: np.random.Generator,
) -> Vote:
    """The first result shows which directions are only scatter, and one more space damps them."""
    voters = voters + neighbor_voters([smoothed, *spaces], count, rng)
    first = Vote.hold(voters, smoothed.points, count, rng)
    agreement = {voter.name: own for voter, own, _ in first.by_space(first.labels)}
    whole = [space for space in spaces if space.is_whole]
    leader = max(whole, key=lambda space: agreement.get(space.name, 0))
    points = leader.points @ within_whitening(leader.points, first.labels)
    damped = Space("the discriminant directions", points, SECOND_ROUND * (len(spaces) + 1))
    return Vote.hold(voters + neighbor_voters([damped], count, rng), smoothed.points, count, rng)


def _smoothed(prepared: Prepared, features: Array, rows: Array, k: int) -> Array:
    """Along the neighbours by all views together, and in each view. Mutual ones count double."""

    def neighbors(points: Array, present: Array) -> sparse.csr_array:
        return neighbor_matrix(nearest_others(points[rows], present[rows], k), len(rows))

    graph = neighbors(features, np.ones(len(features), bool))
    # One of many views adds little to what they say together.
    if 1 < np.count_nonzero(prepared.weights) <= PAIRWISE_VIEWS:
        shares = prepared.weights / prepared.weights.sum()
        for points, present, share in zip(prepared.points, prepared.present.T, shares, strict=True):
            if share:
                graph += 2 * share * neighbors(points, present)
    graph = graph + graph.T + 2 * graph.minimum(graph.T)
    return Walk(graph, balance=1).diffuse(features[rows], SETTINGS.decay, SETTINGS.hops)


def _single_views(prepared: Prepared, sample: Dataset, rows: Array) -> Iterator[Space]:
    """Each of several views alone. Together they count as two spaces, or more if few are paired."""
    if not 1 < np.count_nonzero(prepared.weights) <= PAIRWISE_VIEWS:
        return
    shares = prepared.weights / prepared.weights.sum()
    paired = np.mean(sample.presence()[:, shares > 0].sum(axis=1) > 1)
    shares = shares / np.sqrt(max(paired, 0.01))
    for view, points, share in zip(sample.views, prepared.points, shares, strict=True):
        if share and view.present.sum() >= 2 * SETTINGS.least_group:
            own, seen = unit_rows(points[rows, : SETTINGS.width]), view.present
            yield Space(
                f"view {view.name!r}", own, 2 * share, None if seen.all() else seen, is_whole=False
            )


def _notes(
    dataset: Dataset, prepared: Prepared, overrides: Overrides, idle: list[str]
) -> list[str]:
    notes = []
    if idle:
        notes.append(
            f"Left out of the clustering, as categories or codes that relate to no other column: "
            f"{listing(idle)}. Give their view a weight in view_weights to keep them."
        )
    unplaced = ~prepared.present[:, prepared.weights > 0].any(axis=1)
    for view, weight in zip(dataset.views, prepared.weights, strict=True):
        if not weight and view.name not in overrides.weights:
            alone = np.count_nonzero(unplaced & view.present)
            notes.append(
                f"View {view.name!r} does not count: its columns relate neither to each other nor "
                "to another view. Give it a weight in view_weights to keep it."
                + (f" {alone} samples have nothing else, and are not placed." if alone else "")
            )
    return notes
