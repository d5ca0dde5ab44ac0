"""What each part of the default method adds on the corpus.

python -m benchmarks.ablation [--jobs N] [KIND or NAME ...]
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.corpus import ari, fit, main
from benchmarks.harness.corpus import Labelled, read_labelled
from benchmarks.harness.pages import Block
from nearkin import GraphClustering, MultiViewClustering
from nearkin.methods.auto import graph, views, vote
from nearkin.methods.auto.voters import Voter

INTRODUCTION = """# What each part of the default method adds

The change in mean ARI times 100 on [the corpus](corpus.md) when one part is left out: with the
number of clusters given, then automatic. A negative change means that the part helps, and a dash
that it never took part. On kinds with few sets, a change of a point or two can be chance.

Each set is fitted once, at seed 0. Its last vote is then held again without the part, and scored on
the samples that voted. Dithering, leaving out idle codes, cutting off leaves and belief propagation
have no row: they are for inputs that the tests and [the hard graph](scale_hard.md) cover."""
SPACES = {  # By a word of the voters' names.
    "the smoothed features": "the smoothed features",
    "the prepared features": "prepared",
    "the standardised columns": "standardised",
    "the columns in their own units": "own units",
    "the partly whitened spaces": "whitened",
    "the principal components of counts": "principal",
    "the directions with a dip": "dip",
    "each view alone": "view '",
    "the second round": "discriminant",
    "the edges' communities": "communities",
    "the positions by the edges alone": "edges alone",
}


def spy(stack: ExitStack, owner: Any, name: str, calls: list[tuple[tuple, Any]]) -> None:
    function = getattr(owner, name)

    def recorded(*arguments: Any, **options: Any) -> Any:
        calls.append((arguments, found := function(*arguments, **options)))
        return found

    stack.enter_context(patch.object(owner, name, recorded))


def ablate(kind: str, name: str) -> dict[str, float]:
    data, fits, holds, centroids = read_labelled(kind, name), [], [], []
    with ExitStack() as stack:
        spy(stack, vote.Vote, "hold", holds)
        for module, estimator in [(views, MultiViewClustering), (graph, GraphClustering)]:
            spy(stack, module, "centroid_voters", centroids)
            spy(stack, estimator, "_fit_method", fits)
        ids = pd.Index(fit(data, "auto").sample_ids_)
    ((_, dataset, *_), fitted), ((voters, points, *_), _) = fits[-1], holds[-1]
    voted = Labelled(None, None, data.truth[ids.get_indexer(dataset.ids)][fitted.poll.rows])

    def scores(voters: list[Voter], counts: tuple[int | None, ...] = (data.n_classes, None)) -> Any:
        votes = (vote.Vote.hold(voters, points, n, np.random.default_rng(0)) for n in counts)
        return np.array([ari(voted, one.labels) for one in votes])

    def without(is_out: Callable[[Voter], bool]) -> Any:
        kept = [voter for voter in voters if not is_out(voter)]
        return scores(kept) if 0 < len(kept) < len(voters) else whole

    whole, by_means = scores(voters), {id(voter) for _, found in centroids for voter in found}
    changed = {
        title: without(lambda voter, words=words: words in voter.name)
        for title, words in SPACES.items()
    }
    changed["k-means"] = without(lambda voter: id(voter) in by_means)
    changed["Louvain"] = without(lambda voter: id(voter) not in by_means)
    changed["the voters' weights"] = scores([replace(voter, weight=1.0) for voter in voters])
    has_dips = any(voter.parted is not None for voter in voters)
    changed["dips"] = (
        scores([replace(voter, parted=None) for voter in voters]) if has_dips else whole
    )
    with patch.object(vote, "silhouette", lambda *_: 0):
        changed["the silhouette in choosing the level"] = np.r_[whole[0], scores(voters, (None,))]
    return {
        f"{title}|{how}": value
        for title, own in changed.items()
        for how, value in zip(("given", "automatic"), own - whole, strict=True)
    }


def page(sets: pd.DataFrame) -> Iterator[Block]:
    changes = sets.filter(like="|").groupby(sets["kind"], sort=False).mean()

    def change(title: str, kind: str) -> str:
        pair = changes.loc[kind, [f"{title}|given", f"{title}|automatic"]]
        return "{:+.1f} / {:+.1f}".format(*pair) if pair.any() else "-"

    yield INTRODUCTION
    yield pd.DataFrame(
        {"without": title} | {kind: change(title, kind) for kind in changes.index}
        for title in dict.fromkeys(column.split("|")[0] for column in changes)
    )


if __name__ == "__main__":
    main("ablation", ablate, page)
