"""The default method on the whole corpus, beside k-means, Leiden and HDBSCAN.

python -m benchmarks.corpus [--jobs N] [KIND or NAME ...]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.corpus_peers import by_hdbscan, by_kmeans, by_leiden, peer_points
from benchmarks.harness.cases import ROOT
from benchmarks.harness.corpus import KINDS, Labelled, corpus_index, read_labelled
from benchmarks.harness.pages import Block, describe_machine, write_page
from nearkin import GraphClustering, MultiViewClustering
from nearkin.data.dataset import Array
from nearkin.evaluation import accuracy, score

INTRODUCTION = """# The corpus

Mean ARI times 100 at seed 0, with the number of clusters given or automatic, and every other
setting at its default. Samples of unknown class are not scored. A sample that a method leaves
unassigned counts as a cluster of its own. A third of the families of sets, chosen by a hash of
their names, were held out while the method was designed. They were scored a few times after that,
so they are not wholly unseen.

The peers work on 40 principal components of the standardised columns and 0/1 categories, on the
raw points of shapes, on 30 components of depth-normalised log counts, and on 100 components of
TF-IDF at length 1. Several views stand side by side at equal variance. Leiden is igraph's, at
resolution 1, on up to 15 neighbours or on a graph's own edges. K-means and HDBSCAN are
scikit-learn's, and are not run on graphs."""
Task = Callable[[str, str], dict[str, float]]
GIVEN, AUTOMATIC = "nearkin, given", "nearkin, automatic"


def fit(data: Labelled, n_clusters: int | str) -> Any:
    if data.adjacency is None:
        return MultiViewClustering(n_clusters, random_state=0).fit(data.features)
    return GraphClustering(n_clusters, random_state=0).fit(data.features, adjacency=data.adjacency)


def ari(data: Labelled, labels: Array) -> float:
    known = data.truth >= 0
    return 100 * score(data.truth[known], labels[known])["ari"]


def compare(kind: str, name: str) -> dict[str, float]:
    data, start = read_labelled(kind, name), process_time()
    given, free = fit(data, data.n_classes), fit(data, "auto")
    known = data.truth >= 0
    row = {
        "classes": data.n_classes,
        "found": free.n_clusters_,
        "seconds": (process_time() - start) / 2,
        "accuracy": 100 * accuracy(data.truth[known], given.labels_[known]),
        "confidence": 100 * given.confidence_[known].mean(),
        GIVEN: ari(data, given.labels_),
        AUTOMATIC: ari(data, free.labels_),
    }
    if data.adjacency is not None:
        return row | {"Leiden": ari(data, by_leiden(data.adjacency))}
    points = peer_points(kind, data.features)
    return row | {
        "k-means, given": ari(data, by_kmeans(points, data.n_classes)),
        "Leiden": ari(data, by_leiden(points)),
        "HDBSCAN": ari(data, by_hdbscan(points)),
    }


def comparison_page(sets: pd.DataFrame) -> Iterator[Block]:
    methods = sets.filter([GIVEN, "k-means, given", AUTOMATIC, "Leiden", "HDBSCAN"]).columns
    yield INTRODUCTION
    for title, rows in {"All sets": sets, "The held-out sets": sets[sets["held_out"]]}.items():
        by_kind = rows.groupby("kind", sort=False)
        means = by_kind[methods].mean().round(1).astype("string").fillna("-")
        yield from (f"## {title}", means.assign(sets=by_kind.size()).reset_index())
    yield "## Losses"
    for ours, peer in [(GIVEN, "k-means, given"), (AUTOMATIC, "Leiden"), (GIVEN, "Leiden")]:
        rows = sets[sets["kind"] == "graph"] if (ours, peer) == (GIVEN, "Leiden") else sets
        lost = rows[rows[ours] <= rows.get(peer, np.nan) - 10].groupby("kind", sort=False)["name"]
        names = "; ".join(f"{kind}: {', '.join(own)}" for kind, own in lost) or "none"
        yield f'"{ours}" is 10 or more below "{peer}" on: {names}.'
    if len(tables := sets[sets["kind"] == "table"]):
        off = (tables["confidence"] - tables["accuracy"]).abs().mean()
        yield from (
            "## Confidence",
            f"On the tables, with the number given, the mean confidence is "
            f"{tables['confidence'].mean():.0f}% at an accuracy of {tables['accuracy'].mean():.0f}%"
            f". The two differ by {off:.1f} points a table.",
        )
    yield from ("## Each set", "Seconds are the CPU time of a fit, on one thread.")
    table = sets[["kind", "name", "classes", "found", *methods, "seconds"]]
    yield (
        table.round(dict.fromkeys(methods, 0) | {"seconds": 1})
        .convert_dtypes()
        .astype("string")
        .fillna("-")
    )


def _quietly(task: Task, kind: str, name: str) -> Any:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return task(kind, name)


def main(module: str, task: Task, page: Callable[[pd.DataFrame], Iterator[Block]]) -> None:
    parser = argparse.ArgumentParser(f"python -m benchmarks.{module}")
    parser.add_argument("only", nargs="*", help="print these kinds or sets, and write no page")
    parser.add_argument("--jobs", type=int, default=1, help="sets at a time (default 1)")
    options, sets = parser.parse_args(), corpus_index()
    sets = sets.sort_values("kind", key=lambda kinds: kinds.map(KINDS.index), kind="stable")
    if options.only:
        sets = sets[sets[["kind", "name"]].isin(options.only).any(axis=1)]
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(_quietly, [task] * len(sets), sets["kind"], sets["name"]))
    blocks = list(page(sets.join(pd.DataFrame(rows, sets.index))))
    if options.only:
        print(
            *(b if isinstance(b, str) else b.to_string(index=False) for b in blocks[1:]), sep="\n"
        )
        return
    blocks.append(f"Command: `python -m benchmarks.{module}`. Machine: {describe_machine()}.")
    print(write_page(ROOT / f"benchmarks/results/{module}.md", blocks))


if __name__ == "__main__":
    main("corpus", compare, comparison_page)
