"""What a vote hands back, for views, graphs and tissue alike."""

from dataclasses import replace
from functools import partial

import numpy as np

from nearkin.data.dataset import Array
from nearkin.methods.consensus.dips import LEAST_GROUP
from nearkin.methods.consensus.structure import Structure
from nearkin.methods.consensus.vote import Memberships, Vote
from nearkin.methods.consensus.voters import Voter
from nearkin.methods.fitted import Fitted, Poll

SECOND_GROUPING = (
    "There is a second grouping, which cuts across these clusters, in {}. {} gives it."
)
NOTES = {
    "none": "No clusters were found: the samples are no more grouped than chance would leave them. "
    "To split them all the same, give a number of clusters, or take a finer level.",
    "continuum": "The samples form a continuum: they do not thin out between the clusters, which "
    "are only cuts through it. Other cuts may serve as well.",
}


def result(
    fitted: Fitted,
    vote: Vote,
    rows: Array,
    structure: Structure,
    allowed: range,
    notes: list[str],
    settings: dict,
    **choices: object,
) -> Fitted:
    """A fit with what its vote knows. `rows` voted. Noise has one cluster, if that is allowed."""
    if vote.groups is not None or len(rows) < 2 * LEAST_GROUP:  # Separated, or too few to test.
        structure = "clusters"
    is_one = structure == "none" and 1 in allowed
    if is_one or structure == "continuum":
        notes = [*notes, NOTES[structure]]
    clusters = fitted.clusters
    if is_one or len(clusters) < allowed.start:  # The anchors may tell more apart than the voters.
        clusters = clusters.cut(allowed.start)
    scores = {1: 1.0} if is_one else dict(sorted(vote.scores.items()))
    voters = [
        {"name": name, "weight": share, "agreement": agreement}
        for name, (share, agreement, _) in vote.memberships.by_space(vote.labels).items()
    ]
    choices["settings"] = settings | {"voting_samples": len(rows)}
    return replace(
        fitted,
        clusters=clusters,
        choices=choices | {"structure": structure, "voters": voters, "notes": notes},
        count_scores=scores if len(allowed) > 1 else {},
        poll=Poll(rows, partial(stability, vote), structure == "clusters"),
    )


def stability(vote: Vote, labels: Array, count: int) -> tuple[float, Array]:
    """How well the spaces, or else the separated groups, give these `count` clusters again.

    The whole's is a mean adjusted Rand index, and each cluster's a mean Jaccard index.
    """
    shares, agreement, matches = zip(*vote.memberships.by_space(labels).values(), strict=True)
    whole = np.dot(shares, agreement)
    each = np.dot(shares, matches)
    if vote.groups is not None:
        _, by_dips, each_by_dips = Memberships([Voter("", vote.groups)]).by_space(labels)[""]
        whole = max(whole, by_dips)
        each = np.maximum(each, each_by_dips)
    return min(float(whole), 1.0), np.pad(each, (0, count))[:count]
