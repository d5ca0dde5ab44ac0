"""From a tissue to its domains: who lies next to whom, how far to smooth, and the vote.

Smoothing goes as far as it helps to predict samples that were left out.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.anchors import anchor
from nearkin.methods.consensus.structure import Structure, views_structure
from nearkin.methods.consensus.summary import result
from nearkin.methods.consensus.ties import untie
from nearkin.methods.consensus.vote import hold_vote
from nearkin.methods.consensus.voters import TRAINING_ROWS, WIDTH, Space, space_voters, voting_rows
from nearkin.methods.fitted import Fitted
from nearkin.model.steps import AlignSections, Diffusion, Fuse, Linear, Model, Step, by_section
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import cluster_means, compact
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import sample_rows
from nearkin.numerics.statistics import SIGNIFICANCE, refine
from nearkin.preprocessing.batches import warn_of_doubts
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.weighting import Overrides, prepare

LONGEST = 3.0  # In usual lengths. An outlier further out would colour all its neighbours.
REFINEMENTS = 8  # By then few samples still move.
NO_PATTERN = (
    "Neighbours in the tissue are no more alike than random samples, so nothing was smoothed and "
    "the clusters are not domains. Check that the coordinates belong to these samples."
)

MAX_HOPS = 40
FOLDS = 6
ENOUGH_HELD_OUT = 3000  # A large tissue needs only some of the folds.
SHUFFLES = 5  # They show how much neighbours agree by chance.
LEAST_NOISE = 1e-3  # Along any axis, against the deviation of the points.


def fit_tissue(
    dataset: Dataset,
    overrides: Overrides,
    allowed: range,
    hops: int | None,
    align_sections: bool,
    seed: int,
) -> Fitted:
    """Takes a data set whose adjacency is the tissue's graph."""
    preparing, rng = default_rng(seed).spawn(2)
    # Smoothing removes a dominant direction that is a nuisance. One that is left is the tissue.
    prepared = prepare(dataset, overrides, preparing, levelled=False)
    fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
    model = Model(prepared.projections, fusion, (Fuse(LONGEST),))
    features = model.place(dataset)

    # Smooth, and lay the sections over each other.
    walk = Walk(dataset.adjacency, balance=0)
    spatial_axes, diffusion = _fit_smoothing(features, dataset, walk, hops, rng)
    smoothed = diffusion.smooth(features @ spatial_axes, walk)
    steps: list[Step] = [*model.steps, Linear(spatial_axes), diffusion]
    sections = None
    if align_sections and dataset.section is not None:
        # Domains stand out only once they are smoothed, so that is where they are paired.
        sections = Projection.fit(by_section(smoothed, dataset), None, "raw", rng)
        smoothed = sections(by_section(smoothed, dataset))
        warn_of_doubts(sections.doubts, "section")
        steps.append(AlignSections(sections))

    # A large domain lies near the mean, so the points keep their lengths.
    rows = sample_rows(len(smoothed), TRAINING_ROWS, rng)
    mean = smoothed[rows].mean(axis=0)
    axes, variances = principal_axes(smoothed[rows] - mean, WIDTH, rng)
    rotation = Linear((axes / np.sqrt(variances.sum())).astype(np.float32), mean)
    embedding = rotation(smoothed)
    rows = voting_rows(embedding, allowed.start, rng)
    space = Space("the features, smoothed over the tissue", embedding[rows])
    # Smoothing turns noise into patches, which discriminant analysis damps.
    voters = [
        replace(voter, labels=refine(space.points, voter.labels, REFINEMENTS))
        for voter in space_voters([space], allowed, rng)
    ]
    vote = hold_vote(voters, allowed, rng)
    # Neighbours that are alike are a pattern, whether or not its domains have sharp borders.
    structure: Structure = "clusters"
    if not diffusion.plain_hops:
        sample = untie(dataset.take(rows), (), rng)[0]
        structure = views_structure(prepared.projections, sample, vote.labels)

    model = replace(model, steps=(*steps, rotation))
    clusters = anchor(vote, [embedding[rows]], rng)[1]
    return result(
        Fitted(model, embedding, clusters, prepared.weights),
        vote,
        rows,
        structure,
        allowed,
        [] if diffusion.plain_hops or hops is not None else [NO_PATTERN],
        {"smoothing_steps": diffusion.plain_hops, "aligned_sections": bool(sections)},
    )


def _fit_smoothing(
    features: Array, dataset: Dataset, walk: Walk, hops: int | None, rng: Generator
) -> tuple[Array, Diffusion]:
    """The directions in which neighbours agree most, and the smoothing of points along those.

    It averages over `hops` steps. In one more, each sample leans to the side that it resembles.
    """
    graph = dataset.adjacency
    # That all of a section's samples differ from another's is no pattern in space.
    sections = compact(np.asarray(by_section(features, dataset).batch))
    features = features - cluster_means(features, sections)[sections]
    agreements, axes = _agreements(features, graph)
    axes = axes[:, :WIDTH]
    if hops is None:
        chance = [_agreements(rng.permutation(features), graph)[0][0] for _ in range(SHUFFLES)]
        is_spatial = agreements[:WIDTH] > max(chance) + SIGNIFICANCE * np.std(chance)
        spatial = features @ axes[:, is_spatial]
        hops = _best_hops(spatial / spatial.std(axis=0), walk, rng) if is_spatial.any() else 0
    diffusion = Diffusion(balance=0, plain_hops=hops)
    if not hops:
        return axes, diffusion
    points = features @ axes
    noise = (points - diffusion.smooth(points, walk)).std(axis=0)
    return axes, replace(diffusion, noise=np.maximum(noise, LEAST_NOISE * points.std() + TINY))


def _agreements(features: Array, graph: csr_array) -> tuple[Array, Array]:
    """The covariance of neighbours along each direction, from the greatest, and the directions."""
    covariance = features.T @ (graph @ features) / max(graph.nnz, 1)
    agreements, axes = np.linalg.eigh(covariance)
    return agreements[::-1], axes[:, ::-1].copy()


def _best_hops(points: Array, walk: Walk, rng: Generator) -> int:
    """Cross-validation. Few hops leave noise, and many reach into other domains."""
    n_folds = min(FOLDS, 1 + FOLDS * ENOUGH_HELD_OUT // len(points))
    is_held = rng.integers(FOLDS, size=(len(points), 1)) == np.arange(n_folds)
    rows, folds = np.nonzero(is_held)
    # The last column counts how much has arrived from the samples that are not held out.
    counted = np.hstack([points, np.ones((len(points), 1), np.float32)])
    arrived = ~is_held[:, :, None] * counted[:, None]
    least = np.inf
    for hops in range(MAX_HOPS):
        arrived = walk.hop(arrived.reshape(len(points), -1)).reshape(arrived.shape)
        sums = arrived[rows, folds]
        error = np.square(sums[:, :-1] / np.maximum(sums[:, -1:], TINY) - points[rows]).sum()
        if error >= least:
            return hops
        least = error
    return MAX_HOPS
