"""Dividing one cluster: the default method on its samples alone, as a further step of the model."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.fitting import check_fittable, default_method, default_rows, learn
from nearkin.estimators.parameters import allowed_counts
from nearkin.methods.fitted import Fitted
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters
from nearkin.model.result import Result
from nearkin.model.steps import Columns, NodePositions, Part, Step
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import cluster_means

# How far apart the parts that edges find are set, in spreads of the cluster.
PARTS_APART = 30
# At this temperature, in squared gaps, a node that is wholly of one part is all but sure of it.
TEMPERATURE = 1 / 3
# A preparation that is given also vouches for the view's codes, whose ties would then be the parts.
CHOSEN_ANEW = ("amounts", "measurements")


class Parts(NamedTuple):
    steps: tuple[Step, ...]  # From the whole's positions to further columns.
    positions: Array  # Those columns, for all the fitted samples.
    clusters: Clusters
    first_column: int  # The first of all the columns that these clusters read.


def split(result: Result, cluster: int | str, dataset: Dataset | None, allowed: range) -> Result:
    """The result with this cluster in parts. Without the fitted data, the embedding is used."""
    number = result.number(cluster)
    least = allowed.start if len(allowed) == 1 else max(allowed.start, 2)
    if not len(result.labels):
        raise InputError(
            "An anonymous model has no samples to split. Split the model before it is saved, "
            "or use nearkin edit on its output folder."
        )
    members = np.flatnonzero(result.labels == number)
    if not 2 <= least <= len(members):
        raise InputError(
            f"Cluster {number} has {len(members)} samples, and cannot be split in {least}."
        )
    whole = result.positions
    if not np.ptp(whole[members], axis=0).any():
        raise InputError(f"The samples of cluster {number} are all alike, and cannot be split.")
    if dataset is not None:
        dataset = _in_order(result.predictor.aligned(dataset), pd.Index(result.ids))

    parts = _parts(result, dataset, members, allowed)
    if len(allowed) > 1 and len(parts.clusters) < 2:
        message = f"Cluster {number} shows no distinct groups. It is cut in two all the same."
        warnings.warn(message, UserWarning, stacklevel=3)
        parts = _parts(result, dataset, members, allowed_counts(2))

    clusters = result.clusters.split(number, parts.clusters, parts.first_column)
    result = replace(result, model=result.model.extended(parts.steps, whole.shape[1]))
    result = result.at(np.hstack([whole, parts.positions], dtype=whole.dtype))
    result = result.regrouped(clusters, f"split cluster {number} into {len(parts.clusters)}")
    if len(np.unique(result.labels[members])) < 2:
        raise InputError(f"The samples of cluster {number} cannot be told apart.")
    return replace(result, clusters=result.clusters.named(result.clusters.given_names()))


def _in_order(dataset: Dataset, ids: pd.Index) -> Dataset:
    if dataset.ids.equals(ids):
        return dataset
    if len(dataset) != len(ids) or (rows := dataset.ids.get_indexer(ids)).min() < 0:
        raise InputError(
            f"These {len(dataset):,} samples are not the {len(ids):,} that were fitted. Give "
            "the whole data, as it was given to fit."
        )
    return dataset.take(rows)


def _parts(result: Result, dataset: Dataset | None, members: Array, allowed: range) -> Parts:
    """By the cluster's own edges, or else its views. Otherwise by the embedding.

    That serves batches, tissue, and roles, which the nodes have only in the whole graph.
    """
    fit = partial(_fit, members, allowed, result.choices.get("seed", 0))
    choices = result.choices["views"]
    width = result.positions.shape[1]
    if dataset is not None and dataset.coordinates is None and "by" not in result.choices:
        if dataset.adjacency is not None and result.choices.get("graph_trust", 1):
            return _by_edges(fit(dataset, choices)[1], dataset, result.positions, members)
        if not any(projection.batches for projection in result.model.projections):
            dataset = replace(dataset, adjacency=None)
            views, fitted = fit(dataset, choices)
            positions = fitted.model.place(_with_views(dataset, views))
            return Parts((Part(fitted.model, views),), positions, fitted.clusters, width)
    dataset = Part.as_dataset(result.embedding)
    fitted = fit(dataset, {"points": {"preparation": "raw", "weight": 1}})[1]
    steps: tuple[Step, ...] = (*result.model.output, Part(fitted.model, None))
    return Parts(steps, fitted.model.place(dataset), fitted.clusters, width)


def _by_edges(fitted: Fitted, dataset: Dataset, whole: Array, members: Array) -> Parts:
    """A new node follows the members that it is linked to, or else the whole's positions."""
    probabilities = fitted.clusters.probabilities(fitted.positions)
    # A member without a neighbour in the cluster is left to the whole's positions.
    is_placed = fitted.positions.any(axis=1)
    found, labels = np.unique(probabilities[is_placed].argmax(axis=1), return_inverse=True)
    gap = PARTS_APART * np.sqrt(whole[members].var(axis=0).sum()) or 1
    positions = np.zeros((len(dataset), len(found)), np.float32)
    positions[members[is_placed]] = gap * probabilities[is_placed][:, found]
    means = cluster_means(whole[members[is_placed]], labels, len(found))
    centers = np.hstack([means, gap * np.eye(len(found))])
    assignment = Centers(centers, TEMPERATURE * gap**2, centers, np.arange(len(found)))
    clusters = Clusters.around(assignment, np.hstack([whole, positions])[members])
    step = NodePositions(positions, Walk(dataset.adjacency, 1).n_neighbors, by_links=True)
    return Parts((step, Columns(whole.shape[1], None)), positions, clusters, first_column=0)


def _fit(
    members: Array, allowed: range, seed: int, dataset: Dataset, choices: Mapping[str, Any]
) -> tuple[tuple[int, ...], Fitted]:
    """Also gives the views that it used: those that count, and that the members have."""
    part = dataset.take(members)
    views = tuple(
        number
        for number, view in enumerate(part.views)
        if choices[view.name]["weight"] and view.present.sum() > 1
    )
    part = _with_views(part, views)
    check_fittable(part, allowed.start)
    preparations = {view.name: choices[view.name]["preparation"] for view in part.views}
    preparations = {name: own for name, own in preparations.items() if own not in CHOSEN_ANEW}
    method = partial(default_method, preparations=preparations)
    return views, learn(method, part, default_rows(part, 1, seed), allowed, seed)[0]


def _with_views(dataset: Dataset, views: Sequence[int]) -> Dataset:
    return replace(dataset, views=tuple(dataset.views[view] for view in views))
