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
from nearkin.data.matrices import undirected
from nearkin.estimators.fitting import check_fittable, default_method, default_rows, learn
from nearkin.estimators.parameters import allowed_counts
from nearkin.methods.consensus.voters import ROWS_PER_CLUSTER, VOTING_ROWS
from nearkin.methods.fitted import Fitted
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters
from nearkin.model.result import Result
from nearkin.model.steps import Columns, Logits, NodePositions, Part, Step
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import cluster_means
from nearkin.numerics.rows import covering_rows

# In spreads of the cluster. Logits are so short that the levels below the parts ignore them.
LOGIT_SPREADS = 0.01
TEMPERATURE = 300  # In squared spreads. The whole's positions then settle only close calls.
SURE_LOGIT = 6  # That of a node which is wholly of one part.
# A preparation that is given also vouches for the view's codes, whose ties would then be the parts.
CHOSEN_ANEW = ("amounts", "measurements")


class Parts(NamedTuple):
    """A model keeps one further column for each part, however wide the space that showed them."""

    steps: tuple[Step, ...]  # From the whole's positions to those columns.
    logits: Array  # Those columns, for all the fitted samples.
    centers: Centers  # Among all the columns.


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
    if len(allowed) > 1 and len(parts.centers) < 2:
        message = f"Cluster {number} shows no distinct groups. It is cut in two all the same."
        warnings.warn(message, UserWarning, stacklevel=3)
        parts = _parts(result, dataset, members, allowed_counts(2))

    positions = np.hstack([whole, parts.logits], dtype=whole.dtype)
    limit = VOTING_ROWS + ROWS_PER_CLUSTER * len(parts.centers)
    shown = covering_rows(parts.logits[members].argmax(axis=1), limit, np.random.default_rng(0))
    own = Clusters.around(parts.centers, positions[members[shown]])
    clusters = result.clusters.split(number, own)
    result = replace(result, model=result.model.extended(parts.steps, whole.shape[1]))
    result = result.at(positions).regrouped(clusters, f"split cluster {number} into {len(own)}")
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

    That serves batches, tissue, and what the nodes have only in the whole graph.
    """
    fit = partial(_fit, members, allowed, result.choices["seed"])
    choices = result.choices["views"]
    whole = result.positions
    spread = float(np.sqrt(whole[members].var(axis=0).sum()))
    steps: tuple[Step, ...] = ()
    if dataset is not None and _stands_alone(dataset, members, result.choices):
        if dataset.adjacency is not None and result.choices.get("graph_trust", 1):
            return _by_edges(fit(dataset, choices)[1], dataset, whole, members, spread)
        if not result.model.has_batches:
            dataset = replace(dataset, adjacency=None)
            views, fitted = fit(dataset, choices)
            dataset = _with_views(dataset, views)
            steps = (Part(fitted.model, views),)
    if dataset is None or not steps:
        dataset = Part.as_dataset(result.embedding)
        fitted = fit(dataset, {"points": {"preparation": "raw", "weight": 1}})[1]
        steps = (*result.model.output, Part(fitted.model, None))
    logits = Logits(fitted.clusters, LOGIT_SPREADS * spread)
    means = np.zeros((len(fitted.clusters), whole.shape[1]))
    return Parts((*steps, logits), logits(fitted.model.place(dataset)), _centers(means, spread))


def _stands_alone(dataset: Dataset, members: Array, choices: Mapping[str, Any]) -> bool:
    """Not so a domain, a role, or a cluster whose relations mostly lead to other nodes."""
    if dataset.coordinates is not None or "by" in choices:
        return False
    if "relation_weights" not in choices:
        return True
    edges = undirected(dataset.adjacency)[members]
    return edges[:, members].sum() > edges.sum() / 2


def _by_edges(
    fitted: Fitted, dataset: Dataset, whole: Array, members: Array, spread: float
) -> Parts:
    """A new node follows the members that it is linked to, or else the whole's positions."""
    # A member without a neighbour in the cluster is left to the whole's positions.
    is_placed = fitted.positions.any(axis=1)
    placed = members[is_placed]
    probabilities = fitted.clusters.probabilities(fitted.positions[is_placed])
    found, labels = np.unique(probabilities.argmax(axis=1), return_inverse=True)
    logits = np.zeros((len(dataset), len(found)), np.float32)
    logits[placed] = LOGIT_SPREADS * spread * SURE_LOGIT * probabilities[:, found]
    step = NodePositions(logits, Walk(dataset.adjacency, 1).n_neighbors, by_links=True)
    centers = _centers(cluster_means(whole[placed], labels), spread)
    return Parts((step, Columns(whole.shape[1], None)), logits, centers)


def _centers(means: Array, spread: float) -> Centers:
    """So far out along the logits' columns that their softmax is that of the logits."""
    temperature = TEMPERATURE * spread**2
    reach = temperature / (2 * LOGIT_SPREADS * spread)
    centers = np.hstack([means, reach * np.eye(len(means))])
    return Centers(centers, temperature, centers, np.arange(len(means)))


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
