"""From a data set and a method to a `Result`: what is learned from, and what is kept."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import undirected
from nearkin.estimators.known import guided
from nearkin.ingest.align import reading_of
from nearkin.ingest.blocks import is_lazy, load, row_bytes
from nearkin.ingest.convert import input_columns
from nearkin.methods.consensus.graph import fit_graph
from nearkin.methods.consensus.views import fit_views
from nearkin.methods.consensus.voters import TRAINING_ROWS
from nearkin.methods.fitted import Fitted, Poll
from nearkin.model.anonymity import find_rare
from nearkin.model.assignment import ASSIGNED, OTHER_KIND, lacking_evidence
from nearkin.model.drivers import axis_features, link_quality, link_weights, view_shares
from nearkin.model.imputation.reference import remember
from nearkin.model.novelty import Novelty
from nearkin.model.result import PER_SAMPLE, Result
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.batches import warn_of_confounding
from nearkin.preprocessing.ordering import by_content, by_id
from nearkin.preprocessing.projection import topped_up
from nearkin.preprocessing.weighting import Overrides, check_overlap

# The bounds of the sample from which data beyond memory is learned.
SAMPLE_BYTES = 200_000_000
FEWEST_ROWS = 2000
MOST_ROWS = 50_000
STABLE = 0.5  # From this stability on, clusters are called stable.

# Takes the data, the numbers of clusters that are allowed, and a seed.
Method = Callable[[Dataset, range, int], Fitted]


def default_method(
    dataset: Dataset, allowed: range, seed: int, preparations: Mapping[str, str] | None = None
) -> Fitted:
    """For views or for a graph, with every setting left to the data."""
    fit = fit_views if dataset.adjacency is None else fit_graph
    return fit(dataset, Overrides(preparations or {}), allowed, None, seed)


def default_rows(dataset: Dataset, n_clusters: int, seed: int) -> Array | None:
    """The rows that the default method learns from. Their order ignores that of the input."""
    if dataset.adjacency is not None:
        return by_id(dataset.ids)
    return by_content(dataset, max(TRAINING_ROWS, 2 * n_clusters), np.random.default_rng(seed))


def learning_sample(dataset: Dataset, known: pd.Series | None = None) -> Dataset:
    """What a model learns from, in memory: the data set itself, unless it is lazy."""
    if not is_lazy(dataset):
        return dataset
    return load(dataset.take(learning_rows(dataset, None if known is None else known.index)))


def learning_rows(dataset: Dataset, labelled: pd.Index | None = None) -> Array | slice:
    """Random rows that fit in memory, with some of each view and batch, and labelled ids."""
    rng = np.random.default_rng(0)
    limit = int(np.clip(SAMPLE_BYTES // row_bytes(dataset), FEWEST_ROWS, MOST_ROWS))
    chosen = [sample_rows(len(dataset), limit, rng)]
    if labelled is not None:
        chosen.append(sample_rows(dataset.ids.get_indexer(labelled), limit, rng))
    rows = np.unique(np.hstack(chosen))
    for view in dataset.views:
        rows = topped_up(rows, view, limit, rng)
    return slice(None) if len(rows) == len(dataset) else rows


def check_fittable(dataset: Dataset, n_clusters: int) -> None:
    _check_count(dataset.is_target.sum(), n_clusters)
    for view in dataset.views:
        if not view.present.any():
            raise InputError(f"View {view.name!r} has no observed value. Leave it out.")
    if not dataset.views and not undirected(dataset.contacts).nnz:
        raise InputError(
            "The graph has neither edges nor features, so nothing tells its nodes apart."
        )
    check_overlap(dataset)


def has_evidence(dataset: Dataset) -> Array:
    """Which samples have a view, or edges that can place them."""
    reasons = lacking_evidence(dataset.presence().sum(axis=1) > 0, dataset)
    return np.isin(reasons, (ASSIGNED, OTHER_KIND))


def learn(
    method: Method,
    dataset: Dataset,
    rows: Array | None,
    allowed: range,
    seed: int,
    skips_blank: bool = True,
) -> tuple[Fitted, Dataset]:
    """Run the method on these rows. Gives its fit for all in their own order, and what it saw."""
    usable = has_evidence(dataset) | (not skips_blank)
    if not usable.all():
        rows = np.flatnonzero(usable) if rows is None else rows[usable[rows]]
        _check_count(dataset.is_target[rows].sum(), allowed.start)
    if rows is None:
        return method(dataset, allowed, seed), dataset
    training = dataset.take(rows)
    fitted = method(training, allowed, seed)
    if fitted.poll:
        fitted = replace(fitted, poll=replace(fitted.poll, rows=rows[fitted.poll.rows]))
    if len(rows) < usable.sum():
        return replace(fitted, positions=fitted.model.place(dataset)), training
    back = np.full(len(dataset), -1)
    back[rows] = np.arange(len(rows))
    positions = fitted.positions[back]
    positions[~usable] = 0
    return replace(fitted, model=fitted.model.take(back), positions=positions), training


def result_of(
    fitted: Fitted,
    dataset: Dataset,
    training: Dataset,
    known: pd.Series | None,
    allowed: range,
    seed: int,
) -> Result:
    """A method's fit, guided by any known labels, with all that is said of it."""
    known_table = None
    if known is not None:
        fitted, known_table = guided(fitted, dataset, known, allowed)
    projections = fitted.model.projections
    views = {
        view.name: {"preparation": projection.scaling.preparation, "weight": float(weight)}
        for view, projection, weight in zip(
            dataset.views, projections, fitted.view_weights, strict=True
        )
    }
    no_samples: dict[str, Any] = dict.fromkeys(PER_SAMPLE)
    result = Result(
        model=replace(fitted.model, target_kind=dataset.target_kind),
        clusters=fitted.clusters,
        reference=remember(fitted.model, training),
        novelty=Novelty.fit(projections, training, fitted.view_weights > 0),
        reading=reading_of(dataset),
        input_columns=input_columns(dataset),
        choices={"n_clusters": len(fitted.clusters), "seed": seed, "views": views} | fitted.choices,
        count_scores=fitted.count_scores,
        history=fitted.history,
        known=known_table,
        rare=find_rare(dataset, known),
        **no_samples,
    )
    placed = result.predictor.measure(dataset, positions=fitted.positions)
    result = result.fitted_on(dataset, placed).without_empty_clusters(allowed.start)
    if len(result.clusters) < allowed.start:
        note = (
            f"{allowed.start} clusters were asked for, but too few samples differ from each "
            f"other, so the result has {len(result.clusters)}."
        )
        warnings.warn(note, UserWarning, stacklevel=4)
        result.choices["notes"] = [*result.choices.get("notes", ()), note]
    if fitted.poll:
        labels = result.clusters.labels(fitted.positions[fitted.poll.rows])
        result = replace(result, voted=voted_stability(fitted.poll, labels, len(result.clusters)))
    warn_of_confounding(dataset.views, [own.doubts for own in projections], result.labels)
    return _explained(result, dataset, fitted.view_weights)


def voted_stability(poll: Poll, labels: Array, n_clusters: int) -> dict[str, Any]:
    """The fields of `Diagnostics` that a vote knows. `labels` are the voting samples'."""
    stability, by_cluster = poll.stability(labels, n_clusters)
    stability = max(stability, 0.0) if labels.any() else 0.0
    return {
        "stability": stability,
        "stable": bool(stability >= STABLE and poll.has_clusters),
        "cluster_stability": by_cluster.tolist(),
    }


def _explained(result: Result, dataset: Dataset, weights: Array) -> Result:
    """With the views behind each sample, the features behind each axis, and how edges agree."""
    projected = zip(result.model.projections, dataset.views, strict=True)
    points = (projection(view) for projection, view in projected)
    shares = view_shares(points, dataset.presence(), weights, result.embedding)
    table = axis_features(compress(dataset.views, weights), result.embedding)
    features = {name: column.to_numpy() for name, column in table.items()}
    result = replace(result, view_shares=shares, axis_features=features)
    if dataset.adjacency is None or dataset.target_kind:
        return result
    links = link_weights(dataset.adjacency, result.labels, len(result.clusters))
    modularity, conductance = link_quality(links)
    return replace(result, modularity=modularity, conductance=conductance)


def _check_count(n_samples: int, n_clusters: int) -> None:
    if n_samples < max(2, n_clusters):
        raise InputError(
            f"There are too few samples (n_samples={n_samples}) for "
            f"{max(2, n_clusters)} clusters. Ask for fewer clusters, or add samples."
        )
