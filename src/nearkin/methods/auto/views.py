"""The default method for views: smoothing among nearest kin, unless the groups are obvious."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import adjusted_rand_score

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.cluster.kmeans import cluster_means
from nearkin.core.model.views import Scale
from nearkin.core.preprocessing.views import Overrides, Prepared, prepare
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.data.wording import listing
from nearkin.methods.auto.categories import without_idle_categories
from nearkin.methods.auto.judge import verdicts_on
from nearkin.methods.auto.kin import fit_kin
from nearkin.methods.auto.null import gap_in_views, is_clustered, views_are_clustered
from nearkin.methods.auto.obvious import Reading, plain_readings
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voting import sharpen
from nearkin.methods.fitted import Fitted

KIN = "smoothed among nearest kin"


def fit_views(
    dataset: Dataset,
    overrides: Overrides,
    n_clusters: int | None,
    n_neighbors: int | None,
    seed: int,
) -> Fitted:
    # With streams of their own, a view that is prepared and then ignored changes no later draw.
    preparing, rng, judging = np.random.default_rng(seed).spawn(3)
    dataset, idle = without_idle_categories(dataset, overrides, judging)
    prepared = prepare(dataset, overrides, preparing)
    rows = sample_rows(len(dataset), max(SETTINGS.judged_rows, 20 * (n_clusters or 0)), judging)
    rows = np.union1d(rows, prepared.present.argmax(axis=0))  # No view may vanish.
    sample, readings = dataset.take(rows), []
    # Only the first candidate has neighbours to set, and corrects batches.
    if n_neighbors is None and all(view.batch is None for view in dataset.views):
        readings = plain_readings(sample, overrides, n_clusters, judging)
    plain = max(readings, key=lambda reading: reading.gap, default=None)
    plain = plain if plain and plain.gap > SETTINGS.significance else None

    fitted = fit_kin(prepared, n_clusters, n_neighbors, rng)
    labels = fitted.labels(rows)
    gap = gap_in_views(prepared.projections, sample, labels)
    notes = _notes(dataset, prepared, overrides, idle)
    is_real = (
        n_clusters is not None
        or gap > SETTINGS.significance
        or len(dataset) < 2 * SETTINGS.least_group  # Too few to test.
        or views_are_clustered(prepared.projections, sample, judging)
    )
    winner = KIN
    if plain is not None:
        by_depth = [p.scaling.preparation in ("counts", "words") for p in prepared.projections]
        agreement = adjusted_rand_score(labels, plain.labels)
        is_rival = any(by_depth) and gap > SETTINGS.significance and agreement < SETTINGS.unrelated
        if n_clusters is None:
            is_better = not is_real or not _has_more_inside(plain, judging)
        else:
            is_better = plain.gap > gap
        if is_rival:
            notes.append(
                "The rows form groups both by their totals and by their proportions. The totals "
                'were taken for depth and divided out; preparation="standard" keeps them.'
            )
        elif is_better and (agreement < 1 - SETTINGS.margin or not is_real):
            fitted, winner = _as_plain(fitted, plain, dataset, rows, overrides), plain.name
            if any(by_depth):
                notes.append(
                    "The groups are plain in the values as they are, so the rows' totals were "
                    'kept. preparation="counts" takes the totals for depth and divides them out.'
                )
    elif not is_real:
        fitted = fitted.as_one_cluster()
    gaps = {KIN: gap} | {reading.name: reading.gap for reading in readings}
    return fitted.judged(verdicts_on("features", gaps, winner), notes)


def _has_more_inside(reading: Reading, rng: np.random.Generator) -> bool:
    groups = (reading.points[reading.labels == label] for label in np.unique(reading.labels))
    return any(is_clustered(points, rng) for points in groups)


def _as_plain(
    fitted: Fitted, reading: Reading, dataset: Dataset, rows: Array, overrides: Overrides
) -> Fitted:
    embedding = reading.columns.components(dataset)
    count = reading.labels.max() + 1
    labels, _, whitening = sharpen(embedding[rows] @ reading.lens, reading.labels, count, 2)
    weights = np.array([overrides.weights.get(view.name, 1.0) for view in dataset.views])
    views = {
        view.name: {"preparation": scaling.preparation, "weight": float(weight)}
        for view, scaling, weight in zip(
            dataset.views, reading.columns.scalings, weights, strict=True
        )
    }
    return replace(
        fitted,
        model=replace(fitted.model, steps=(Scale(**vars(reading.columns)),)),
        positions=embedding,
        clusters=Clusters.from_centers(
            embedding, cluster_means(embedding[rows], labels, count), reading.lens @ whitening
        ),
        view_weights=weights,
        choices={"views": views, "settings": fitted.choices["settings"]},
        count_scores=reading.count_scores,
    )


def _notes(
    dataset: Dataset, prepared: Prepared, overrides: Overrides, idle: list[str]
) -> list[str]:
    notes = []
    if idle:
        notes.append(
            f"Left out of the clustering, as categories that relate to no other column: "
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
