"""From a tissue's views and neighbours to its domains."""

from dataclasses import replace

import numpy as np

from nearkin.core.linalg import principal_axes
from nearkin.core.model.maps import Linear
from nearkin.core.model.model import Model
from nearkin.core.model.views import AlignSections, Fuse, by_section
from nearkin.core.preprocessing.confounding import warn_of_doubts
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import Overrides, prepare
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Dataset
from nearkin.methods.auto.anchors import anchor
from nearkin.methods.auto.null import Structure, find_structure
from nearkin.methods.auto.result import result
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.ties import dithered
from nearkin.methods.auto.vote import Vote
from nearkin.methods.auto.voters import Space, centroid_voters, neighbor_voters, voting_rows
from nearkin.methods.fitted import Fitted
from nearkin.methods.spatial.smoothing import Smoothing

LONGEST = 3.0  # In usual lengths. An outlier further out would colour all its neighbours.
NO_PATTERN = (
    "Neighbours in the tissue are no more alike than random samples, so nothing was smoothed and "
    "the clusters are not domains. Check that the coordinates belong to these samples."
)


def fit_tissue(
    dataset: Dataset,
    overrides: Overrides,
    n_clusters: int | None,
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
    smoothed, sections = smoothing(features, dataset.adjacency), None
    if align_sections and dataset.section is not None:
        # Domains stand out only once they are smoothed, so that is where they are paired.
        sections = Projection.fit(by_section(smoothed, dataset), None, "raw", rng)
        smoothed = sections(by_section(smoothed, dataset))
        warn_of_doubts(sections.doubts, "section")
    # A large domain lies near the mean, so the points keep their lengths.
    rows = sample_rows(len(smoothed), SETTINGS.training_rows, rng)
    mean = smoothed[rows].mean(axis=0)
    axes, variances = principal_axes(smoothed[rows] - mean, smoothed.shape[1], rng)
    axes = (axes / np.sqrt(variances.sum())).astype(np.float32)
    embedding = (smoothed - mean) @ axes
    rows = voting_rows(embedding, np.arange(len(embedding)), n_clusters, rng)
    space = Space("the features, smoothed over the tissue", embedding[rows, : SETTINGS.width])
    voters = centroid_voters(space, n_clusters, rng) + neighbor_voters([space], n_clusters, rng)
    vote = Vote.hold(voters, space.points, n_clusters, rng)
    # Neighbours that are alike are a pattern, whether or not its domains have sharp borders.
    structure: Structure = "clusters"
    if not smoothing.hops:
        sample = dithered(dataset.take(rows), prepared.weights, rng)
        structure = find_structure(vote, prepared.projections, sample, rng)
    aligning = [AlignSections(sections)] if sections else []
    return result(
        replace(model, steps=(*model.steps, *smoothing.steps(), *aligning, Linear(axes, mean))),
        embedding,
        anchor(vote, [embedding[rows]], rng)[1],
        prepared.weights,
        vote,
        rows,
        structure,
        n_clusters,
        [] if smoothing.hops or hops is not None else [NO_PATTERN],
        settings={"smoothing_steps": smoothing.hops, "aligned_sections": bool(sections)},
    )
