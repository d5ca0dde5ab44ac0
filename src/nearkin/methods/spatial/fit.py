"""From a tissue's views and neighbours to its domains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.core.linalg import principal_axes
from nearkin.core.preprocessing.confounding import warn_of_doubts
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import Overrides, prepare, project
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.auto.counting import score_counts
from nearkin.methods.auto.null import views_are_clustered
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voting import sharpen, vote
from nearkin.methods.fitted import Fitted
from nearkin.methods.spatial.smoothing import Smoothing

LONGEST = 3.0  # In usual lengths. An outlier further out would colour all its neighbours.
NO_PATTERN = (
    "Neighbours in the tissue are no more alike than random samples, so nothing was smoothed and "
    "the clusters are not domains. Check that the coordinates belong to these samples."
)


@dataclass(frozen=True)
class SpatialModel:
    projections: tuple[Projection, ...]
    fusion: Fusion
    longest: float
    smoothing: Smoothing
    sections: Projection | None  # Lays the sections over each other, as batches are.
    mean: Array
    axes: Array

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        points = project(self.projections, dataset)
        features = _features(self.projections, self.fusion, points, dataset, self.longest)
        smoothed = self.smoothing(features, dataset.adjacency)
        if self.sections is not None:
            smoothed = self.sections(_by_section(smoothed, dataset))
        return (smoothed - self.mean) @ self.axes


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
    features = _features(prepared.projections, fusion, prepared.points, dataset, LONGEST)
    smoothing = Smoothing.fit(features, dataset.adjacency, dataset.section, hops, rng)
    smoothed, sections = smoothing(features, dataset.adjacency), None
    if align_sections and dataset.section is not None:
        # Domains stand out only once they are smoothed, so that is where they are paired.
        sections = Projection.fit(_by_section(smoothed, dataset), None, "raw", rng)
        smoothed = sections(_by_section(smoothed, dataset))
        warn_of_doubts(sections.doubts, "section")
    # A large domain lies near the mean, so the lengths of the points count and not only their
    # directions. That is why this does not call `partition`.
    rows = sample_rows(len(smoothed), SETTINGS.training_rows, rng)
    mean = smoothed[rows].mean(axis=0)
    axes, variances = principal_axes(smoothed[rows] - mean, smoothed.shape[1], rng)
    axes = (axes / np.sqrt(variances.sum())).astype(np.float32)
    embedding = (smoothed - mean) @ axes
    scores = {} if n_clusters else score_counts(embedding[rows], rng)
    count = n_clusters or max(scores, key=scores.__getitem__)
    labels, verdicts = vote(embedding[rows], count, rng, on_sphere=False)
    _, centers, whitening = sharpen(embedding[rows], labels, count, steps=4)
    fitted = Fitted(
        SpatialModel(prepared.projections, fusion, LONGEST, smoothing, sections, mean, axes),
        embedding,
        centers,
        prepared.weights,
        {"settings": {"smoothing_steps": smoothing.hops, "aligned_sections": bool(sections)}},
        scores,
        whitening=whitening,
    ).judged(verdicts, [])
    if smoothing.hops or hops is not None:
        return fitted
    if not n_clusters and not views_are_clustered(prepared.projections, dataset, rng):
        fitted = fitted.as_one_cluster()
    return fitted.judged([], [NO_PATTERN])


def _features(
    projections: Sequence[Projection],
    fusion: Fusion,
    points: Sequence[Array],
    dataset: Dataset,
    longest: float,
) -> Array:
    """The joined views at their own lengths, since it is their means that tell domains apart."""
    present, views = dataset.presence(), zip(projections, dataset.views, strict=True)
    lengths = np.transpose([projection.lengths(view) for projection, view in views]).clip(
        0, longest
    )
    means = lengths @ fusion.weights / np.maximum(present @ fusion.weights, 1e-12)
    return fusion(points, present) * means[:, None]


def _by_section(smoothed: Array, dataset: Dataset) -> View:
    section = np.full(len(dataset), "") if dataset.section is None else dataset.section
    return View("tissue", smoothed, np.ones(len(dataset), bool), batch=section)
