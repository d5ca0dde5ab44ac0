"""Evidence about a clustering that needs no labels."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.random import Generator, default_rng

from nearkin.data.dataset import Array, Dataset
from nearkin.estimators.fitting import Method, default_method, has_evidence, voted_stability
from nearkin.estimators.parameters import allowed_counts
from nearkin.ingest.align import align
from nearkin.methods.consensus.summary import stability
from nearkin.methods.consensus.vote import Memberships, Vote
from nearkin.methods.consensus.voters import Voter
from nearkin.methods.fitted import Poll
from nearkin.model.drivers import neighbor_agreement
from nearkin.model.result import Result
from nearkin.model.steps import Model
from nearkin.numerics.rows import sample_rows
from nearkin.numerics.statistics import rand_index

RESAMPLES = 3
RESAMPLED_SHARE = 0.8
SCORED_ROWS = 5000
SEEDS_AGREE = 0.95
VOTERS_AGREE = 0.8
UNAIDED = (
    "These clusters were guided or edited. Their stability says how well the method finds them "
    "unaided."
)


@dataclass(frozen=True)
class Diagnostics:
    """What ``diagnose`` finds. Views are scored on at most 5,000 samples.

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


def diagnose(result: Result, whole: Dataset, method: Method, allowed: range) -> Diagnostics:
    """By further fits. `allowed` are the numbers of clusters that the first could choose among."""
    rng = default_rng(0)
    seed = result.choices["seed"]
    # A thinned graph falls apart.
    by_graph = result.choices.get("graph_trust", whole.adjacency is not None)
    rows = _resample(whole, len(whole) if by_graph else SCORED_ROWS, rng)
    dataset = whole.take(rows) if len(rows) < len(whole) else whole
    if whole.adjacency is None:
        positions = result.model.place(dataset)
    else:  # A node is placed by its neighbours too.
        positions = result.model.place(whole)[rows]
    labels = result.clusters.labels(positions)
    n_clusters = min(len(result.clusters), len(dataset))
    if len(allowed) == 1 or result.known is not None:
        allowed = allowed_counts(n_clusters)

    other = method(dataset, allowed, seed + 1)
    kept = _are_judged(dataset)
    seed_count = len(other.clusters)
    seed_agreement = rand_index(labels[kept], other.labels()[kept])
    poll = other.poll
    if poll is None:  # The default method's test still says whether there are clusters at all.
        voted = cast(Poll, default_method(dataset, allowed_counts(n_clusters), seed).poll)
        resampled = partial(_resampled, method, dataset, rng)
        poll = Poll(np.arange(len(dataset)), resampled, voted.has_clusters)

    notes = []
    edits = result.choices.get("edits", ())
    if result.known is not None or any(edit.startswith(("split", "merged")) for edit in edits):
        notes.append(UNAIDED)  # Another fit differs for that reason, not by its seed.
    elif seed_agreement < SEEDS_AGREE:
        notes.append(
            f"The result depends on the seed: another gives {seed_count} clusters (adjusted Rand "
            f"index {seed_agreement:.2f} of 1). Rely on the clusters with a high stability."
        )
    return Diagnostics(
        **voted_stability(poll, labels[poll.rows], n_clusters),
        view_agreement=_view_agreements(result.model, dataset, labels),
        seed_agreement=seed_agreement,
        seed_n_clusters=seed_count,
        notes=notes,
    )


def diagnose_quickly(estimator: Any, dataset: Dataset) -> Diagnostics:
    """For the fitted samples. Unedited, a vote knows its own stability without another fit."""
    result = estimator.result_
    if (voted := result.voted) is None:
        return estimator.diagnose(dataset)
    dataset = align(dataset, result.predictor.views)
    agreements = _view_agreements(result.model, dataset, result.labels)
    notes = []
    if voted["stable"] and voted["stability"] < VOTERS_AGREE:
        notes.append(
            f"The ways of clustering agree only in part (stability {voted['stability']:.2f} of 1), "
            "so another seed may give other borders. Rely on the clusters with a high stability."
        )
    return Diagnostics(**voted, view_agreement=agreements, notes=notes)


def _resampled(
    method: Method, dataset: Dataset, rng: Generator, labels: Array, n_clusters: int
) -> tuple[float, Array]:
    """The stability of the whole and of each cluster. Fits to resamples take the voters' place."""
    voters = []
    for number in range(RESAMPLES):
        rows = _resample(dataset, max(2, round(RESAMPLED_SHARE * len(dataset))), rng)
        part = dataset.take(rows)
        fitted = method(part, allowed_counts(min(n_clusters, len(rows))), number)
        found = np.full(len(dataset), -1)
        found[rows] = np.where(_are_judged(part), fitted.labels(), -1)
        voters.append(Voter(str(number), found))
    return stability(Vote(Memberships(voters), labels, {}, labels), labels, n_clusters)


def _are_judged(dataset: Dataset) -> Array:
    """The other samples fall anywhere."""
    return has_evidence(dataset) & dataset.is_target


def _resample(dataset: Dataset, size: int, rng: Generator) -> Array:
    """No view may vanish."""
    return np.union1d(sample_rows(len(dataset), size, rng), dataset.presence().argmax(axis=0))


def _view_agreements(model: Model, dataset: Dataset, labels: Array) -> dict[str, float]:
    """By view, how often neighbours in it share a cluster, from chance (0) to always (1)."""
    rows = sample_rows(len(dataset), SCORED_ROWS, default_rng(0))
    agreements = {}
    for projection, view in zip(model.projections, dataset.views, strict=True):
        scored = rows[view.present[rows] & (labels[rows] >= 0)]
        agreements[view.name] = neighbor_agreement(projection(view.take(scored)), labels[scored])
    return agreements
