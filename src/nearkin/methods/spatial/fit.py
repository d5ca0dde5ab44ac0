"""From a tissue's views and neighbours to its domains."""

from dataclasses import replace

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.methods.consensus.anchors import anchor
from nearkin.methods.consensus.result import result
from nearkin.methods.consensus.structure import Structure, views_structure
from nearkin.methods.consensus.ties import untie
from nearkin.methods.consensus.vote import hold_vote
from nearkin.methods.consensus.voters import TRAINING_ROWS, WIDTH, Space, space_voters, voting_rows
from nearkin.methods.fitted import Fitted
from nearkin.methods.spatial.smoothing import Smoothing
from nearkin.model.steps import AlignSections, Fuse, Linear, Model, by_section
from nearkin.numerics.discriminant import refine
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.confounding import warn_of_doubts
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.weighting import Overrides, prepare

LONGEST = 3.0  # In usual lengths. An outlier further out would colour all its neighbours.
REFINEMENTS = 8  # By then few samples still move.
NO_PATTERN = (
    "Neighbours in the tissue are no more alike than random samples, so nothing was smoothed and "
    "the clusters are not domains. Check that the coordinates belong to these samples."
)


def fit_tissue(
    dataset: Dataset,
    overrides: Overrides,
    allowed: range,
    hops: int | None,
    align_sections: bool,
    seed: int,
) -> Fitted:
    """Takes a data set whose adjacency is the tissue's graph."""
    preparing, rng = np.random.default_rng(seed).spawn(2)
    # Smoothing removes a dominant direction that is a nuisance. One that is left is the tissue.
    prepared = prepare(dataset, overrides, preparing, levelled=False)
    fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
    model = Model(prepared.projections, fusion, (Fuse(LONGEST),))
    features = model.place(dataset)
    smoothing = Smoothing.fit(features, dataset.adjacency, dataset.section, hops, rng)
    smoothed = smoothing(features, dataset.adjacency)
    sections = None
    if align_sections and dataset.section is not None:
        # Domains stand out only once they are smoothed, so that is where they are paired.
        sections = Projection.fit(by_section(smoothed, dataset), None, "raw", rng)
        smoothed = sections(by_section(smoothed, dataset))
        warn_of_doubts(sections.doubts, "section")
    # A large domain lies near the mean, so the points keep their lengths.
    rows = sample_rows(len(smoothed), TRAINING_ROWS, rng)
    mean = smoothed[rows].mean(axis=0)
    axes, variances = principal_axes(smoothed[rows] - mean, smoothed.shape[1], rng)
    axes = (axes / np.sqrt(variances.sum())).astype(np.float32)
    embedding = (smoothed - mean) @ axes
    rows = voting_rows(embedding, allowed.start, rng)
    space = Space("the features, smoothed over the tissue", embedding[rows, :WIDTH])
    # Smoothing turns noise into patches, which discriminant analysis damps.
    voters = [
        replace(voter, labels=refine(space.points, voter.labels, REFINEMENTS))
        for voter in space_voters([space], allowed, rng)
    ]
    vote = hold_vote(voters, allowed, rng)
    # Neighbours that are alike are a pattern, whether or not its domains have sharp borders.
    structure: Structure = "clusters"
    if not smoothing.hops:
        sample = untie(dataset.take(rows), (), rng)[0]
        structure = views_structure(prepared.projections, sample, vote.labels)
    aligning = [AlignSections(sections)] if sections else []
    model = replace(model, steps=(*model.steps, *smoothing.steps(), *aligning, Linear(axes, mean)))
    clusters = anchor(vote, [embedding[rows]], rng)[1]
    return result(
        Fitted(model, embedding, clusters, prepared.weights),
        vote,
        rows,
        structure,
        allowed,
        [] if smoothing.hops or hops is not None else [NO_PATTERN],
        {"smoothing_steps": smoothing.hops, "aligned_sections": bool(sections)},
    )
