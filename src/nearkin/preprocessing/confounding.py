"""Warnings for a study in which batch and cluster cannot be told apart."""

import warnings
from collections.abc import Mapping, Sequence

import pandas as pd

from nearkin.data.dataset import Array, View
from nearkin.data.wording import listing

EXCLUSIVE = 0.95
LEAST_SAMPLES = 12


def warn_of_confounding(
    views: Sequence[View], doubts: Sequence[Mapping[str, bool]], labels: Array
) -> None:
    """Takes each view's `Projection.doubts`. A view that settles a batch speaks for the others."""
    doubted: dict[str, bool] = {}
    settled: set[str] = set()
    for view, own in zip(views, doubts, strict=True):
        if view.batch is not None:
            doubted |= own
            settled |= set(view.batch[view.present].tolist()) - own.keys()
    doubted = {batch: matched for batch, matched in doubted.items() if batch not in settled}
    for view in views:
        if view.batch is not None:
            doubted |= dict.fromkeys(_alone(view.batch[view.present], labels[view.present]), False)
    warn_of_doubts(doubted)


def warn_of_doubts(doubts: Mapping[str, bool], noun: str = "batch") -> None:
    """Takes the batches in doubt, and whether each was laid over the others."""
    start = f"{noun.capitalize()} and cluster cannot be told apart for {noun}"
    apart, joined = ([b for b in doubts if doubts[b] == matched] for matched in (False, True))
    messages = {
        f"{start} {listing(apart)}: no other {noun} has samples like its own, so it stays apart. "
        f"That may be biology or an effect of the {noun}; check its markers.": apart,
        f"{start} {listing(joined)}: it lies far from the others and has no distinct groups to "
        f"match with theirs. The distance was removed as an effect of the {noun}, and with it any "
        "biology that it alone has. Compare with a fit without the correction.": joined,
    }
    for message, batches in messages.items():
        if batches:
            warnings.warn(message, UserWarning, stacklevel=5)


def _alone(batch: Array, labels: Array) -> list[str]:
    """The batches that lie in clusters which hold next to nothing else."""
    counts = pd.crosstab(batch, labels)
    if len(counts) < 2:
        return []
    sizes = counts.sum(axis=1)
    # By shares of each batch, so that a large batch does not own every cluster.
    shares = counts.div(sizes + LEAST_SAMPLES, axis=0)
    alone = shares[shares >= EXCLUSIVE * shares.sum()].sum(axis=1) >= EXCLUSIVE * shares.sum(axis=1)
    return list(counts.index[alone & (sizes >= LEAST_SAMPLES)])
