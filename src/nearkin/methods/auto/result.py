"""What a vote hands back, for views, graphs and tissue alike."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import mutual_info_score

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.model.model import Model
from nearkin.data.dataset import Array
from nearkin.methods.auto.description import entropy
from nearkin.methods.auto.null import NOTES, Structure
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.vote import Vote
from nearkin.methods.fitted import Fitted, Poll


def result(
    model: Model,
    positions: Array,
    clusters: Clusters,
    view_weights: Array,
    vote: Vote,
    rows: Array,
    structure: Structure,
    n_clusters: int | None,
    notes: Sequence[str],
    **choices: object,
) -> Fitted:
    """`rows` are those that voted. Unless their number was given, noise has one cluster."""
    notes, scores = list(notes), vote.scores
    if structure == "none" and not n_clusters:
        clusters, scores = clusters.cut(1), {1: 1.0}
        notes.append(NOTES[structure])
    else:
        notes += _second_grouping(vote) + [NOTES["continuum"]] * (structure == "continuum")
    voters = [
        {"name": voter.name, "weight": round(float(share), 4), "agreement": round(float(own), 4)}
        for voter, own, share in vote.by_space(vote.labels)
    ]
    if n_clusters and len(clusters) < n_clusters:  # The distinct samples are too few.
        clusters = clusters.cut(n_clusters)
    choices |= {"structure": structure, "voters": voters, "notes": notes}
    poll = Poll(rows, vote.stability, structure == "clusters")
    return Fitted(model, positions, clusters, view_weights, choices, scores, poll=poll)


def are_unrelated(labels: Array, others: Array) -> bool:
    """Whether the two share little of the information that the coarser one holds."""
    least = min(entropy(labels), entropy(others))
    chance = (labels.max() * others.max()) / (2 * len(labels))
    return bool(mutual_info_score(labels, others) - chance < SETTINGS.unrelated * least)


def second_grouping(name: str, setting: str) -> str:
    cure = f" {setting} gives it." if setting else ""
    return f"There is a second grouping, unrelated to these clusters, in {name}.{cure}"


def _second_grouping(vote: Vote) -> list[str]:
    """Voters whose clusters are real, and yet have nothing to do with the result."""
    agreement = vote.ballots.agreement(vote.labels)
    camp = {voter.name for voter, own in zip(vote.voters, agreement, strict=True) if own > 0.8}
    for voter in vote.voters:
        voted = np.flatnonzero(voter.labels >= 0)
        is_other = voter.parted is not None and voter.name not in camp
        if is_other and are_unrelated(vote.labels[voted], voter.labels[voted]):
            return [second_grouping(voter.name, voter.setting)]
    return []
