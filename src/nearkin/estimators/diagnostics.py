"""Evidence about a clustering that needs no labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from nearkin.data.dataset import Array, Dataset
from nearkin.estimators.parameters import allowed_counts
from nearkin.methods.consensus.graph import fit_graph
from nearkin.methods.consensus.views import fit_views
from nearkin.methods.fitted import Fitted, Poll
from nearkin.model.steps import Model
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.weighting import Overrides, project

RESAMPLES = 3
RESAMPLED_SHARE = 0.8
JUDGED_ROWS = 5000
STABLE = 0.5
SEEDS_AGREE = 0.95
VOTERS_AGREE = 0.8

# Takes the data, the numbers of clusters that are allowed, and a seed.
Refit = Callable[[Dataset, range, int], Fitted]


@dataclass(frozen=True)
class Diagnostics:
    """What ``diagnose`` finds. Views are judged on at most 5,000 samples.

    Attributes
    ----------
    stability : float
        From 0 to 1: how well other clusterings find these clusters again, as a mean adjusted Rand
        index. Those are the best voter of each space in a vote from another seed, and for
        ACTIVE and CCGC fits to three resamples of 80%.
    stable : bool
        Whether the stability is 0.5 or more, and the data is neither noise nor a continuum.
    cluster_stability : list of float
        Each cluster's mean Jaccard index with its best match in those clusterings.
    view_agreement : dict
        By view, how often neighbours in it share a cluster, from chance (0) to always (1).
    seed_agreement : float
        The adjusted Rand index with a whole fit from another seed. A report that goes by the
        fit's own vote makes no such fit, and run.json then has null here.
    seed_n_clusters : int
        The number of clusters in that fit.
    notes : list of str
        What a reader should be told, such as that the seeds disagree.
    """

    stability: float
    stable: bool
    cluster_stability: list[float]
    view_agreement: dict[str, float]
    seed_agreement: float | None = None
    seed_n_clusters: int | None = None
    notes: list[str] = field(default_factory=list)


def diagnose(
    refit: Refit,
    model: Model,
    dataset: Dataset,
    assign: Callable[[Array], Array],
    n_clusters: int,
    choices: range | None,
    by_graph: bool,
    seed: int,
) -> Diagnostics:
    """`choices` are the numbers of clusters that the fit chose among, if it did."""
    rng = np.random.default_rng(0)
    # A thinned graph falls apart.
    rows = _resample(dataset, len(dataset) if by_graph else JUDGED_ROWS, rng)
    whole = dataset
    dataset = dataset.take(rows) if len(rows) < len(dataset) else dataset
    # A node is placed by its neighbours too.
    labels = assign(model.place(dataset) if whole.adjacency is None else model.place(whole)[rows])
    n_clusters = min(n_clusters, len(dataset))
    other = refit(dataset, choices or allowed_counts(n_clusters), seed + 1)
    kept = _has_evidence(dataset, np.arange(len(dataset)))
    seed_count = len(other.clusters)
    seed_agreement = adjusted_rand_score(labels[kept], other.labels()[kept])

    poll = other.poll or cast(Poll, _by_vote(dataset, n_clusters, seed).poll)
    if other.poll is None:
        stability, by_cluster = _resampled(refit, dataset, labels, n_clusters, rng)
    else:
        stability, by_cluster = poll.stability(labels[poll.rows], n_clusters)
    stability = max(stability, 0.0) if labels.any() else 0.0
    notes = []
    if seed_agreement < SEEDS_AGREE:
        found = f"{seed_count} clusters" if seed_count != n_clusters else "other clusters"
        notes.append(
            f"The result depends on the seed: another gives {found} (adjusted Rand index "
            f"{seed_agreement:.2f} of 1). Rely on the clusters with a high stability."
        )
    return Diagnostics(
        stability,
        bool(stability >= STABLE and poll.has_clusters),
        by_cluster.tolist(),
        _view_agreements(model, dataset, labels, rng),
        float(seed_agreement),
        seed_count,
        notes,
    )


def own_vote(poll: Poll, labels: Array, n_clusters: int) -> dict[str, Any]:
    """The fields of `Diagnostics` that a fit's vote knows. `labels` are the voting samples'."""
    stability, by_cluster = poll.stability(labels, n_clusters)
    stability = max(stability, 0.0) if labels.any() else 0.0
    return {
        "stability": stability,
        "stable": bool(stability >= STABLE and poll.has_clusters),
        "cluster_stability": by_cluster.tolist(),
    }


def from_own_vote(
    voted: Mapping[str, Any], model: Model, dataset: Dataset, labels: Array
) -> Diagnostics:
    """What `diagnose` finds, as far as that takes no other fit."""
    agreements = _view_agreements(model, dataset, labels, np.random.default_rng(0))
    notes = []
    if voted["stable"] and voted["stability"] < VOTERS_AGREE:
        notes.append(
            f"The ways of clustering agree only in part (stability {voted['stability']:.2f} of 1), "
            "so another seed may give other borders. Rely on the clusters with a high stability."
        )
    return Diagnostics(**voted, view_agreement=agreements, notes=notes)


def _by_vote(dataset: Dataset, n_clusters: int, seed: int) -> Fitted:
    """The default method, whose test says whether the data has clusters at all."""
    fit = fit_views if dataset.adjacency is None else fit_graph
    return fit(dataset, Overrides(), allowed_counts(n_clusters), None, seed)


def _resampled(
    refit: Refit, dataset: Dataset, labels: Array, n_clusters: int, rng: np.random.Generator
) -> tuple[float, Array]:
    """The stability of the whole and of each cluster, for a method that holds no vote."""
    agreements = []
    overlaps = []
    for number in range(RESAMPLES):
        rows = _resample(dataset, max(2, round(RESAMPLED_SHARE * len(dataset))), rng)
        allowed = allowed_counts(min(n_clusters, len(rows)))
        again = refit(dataset.take(rows), allowed, number).labels()
        kept = _has_evidence(dataset, rows)
        agreements.append(adjusted_rand_score(labels[rows][kept], again[kept]))
        overlaps.append(_best_overlaps(labels[rows][kept], again[kept], n_clusters))
    return float(np.mean(agreements)), np.mean(overlaps, axis=0)


def _resample(dataset: Dataset, size: int, rng: np.random.Generator) -> Array:
    """No view may vanish."""
    return np.union1d(sample_rows(len(dataset), size, rng), dataset.presence().argmax(axis=0))


def _has_evidence(dataset: Dataset, rows: Array) -> Array:
    """Which of these rows have a view, or an edge to another of them. The rest fall anywhere."""
    known = dataset.presence()[rows].sum(axis=1) > 0
    if dataset.adjacency is not None:
        among = np.bincount(rows, minlength=len(dataset))
        edges = dataset.adjacency
        known |= (edges @ among + edges.T @ among)[rows] > 0
    return known if known.any() else ~known


def _best_overlaps(labels: Array, again: Array, n_clusters: int) -> Array:
    """Each cluster's Jaccard index with its best match."""
    shape = (n_clusters, n_clusters)
    shared = sparse.coo_array((np.ones(len(labels)), (labels, again)), shape).toarray()
    either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    return (shared / np.maximum(either, 1)).max(axis=1)


def _view_agreements(
    model: Model, dataset: Dataset, labels: Array, rng: np.random.Generator
) -> dict[str, float]:
    rows = sample_rows(len(dataset), JUDGED_ROWS, rng)
    sample = dataset.take(rows) if len(rows) < len(dataset) else dataset
    labels = labels[rows]
    by_view = zip(sample.views, project(model.projections, sample), strict=True)
    return {v.name: _view_agreement(p, v.present & (labels >= 0), labels) for v, p in by_view}


def _view_agreement(points: Array, present: Array, labels: Array) -> float:
    """How often neighbours in this view share a cluster, from chance (0) to always (1)."""
    n_present = int(np.count_nonzero(present))
    neighbors = nearest_others(points, present, int(np.clip(n_present // 8, 1, 10)))
    same = (labels[neighbors] == labels[:, None])[neighbors >= 0]
    chance = np.square(np.bincount(labels[present]) / max(n_present, 1)).sum()
    return (
        max(0.0, float((same.mean() - chance) / (1 - chance))) if len(same) and chance < 1 else 0.0
    )
