"""The default method on the whole corpus, beside k-means, Leiden and HDBSCAN.

python -m benchmarks.corpus [--jobs N] [--compare VARIANT VARIANT] [KIND or NAME ...]
"""

import argparse
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.corpus_peers import by_hdbscan, by_kmeans, by_leiden, peer_points
from benchmarks.harness.cases import ROOT
from benchmarks.harness.corpus import ari, corpus_index, fit, read_labelled
from benchmarks.harness.pages import Block, describe_machine, write_page
from benchmarks.variants import paired, scores
from nearkin.evaluation import accuracy

INTRODUCTION = """# The corpus

Mean ARI times 100 at seed 0, with the number of clusters given or automatic, and every other
setting at its default. Samples of unknown class are not scored. A sample that a method leaves
unassigned counts as a cluster of its own. The defaults were developed on all of these sets.

The peers work on 40 principal components of the standardised columns and 0/1 categories, on the
raw points of shapes, on 30 components of depth-normalised log counts (or of the values themselves,
if some are negative), and on 100 components of
TF-IDF at length 1. Several views stand side by side at equal variance. Leiden is igraph's, at
resolution 1, on up to 15 neighbours or on a graph's own edges. K-means and HDBSCAN are
scikit-learn's, and are not run on graphs."""
GIVEN, AUTOMATIC = "nearkin, given", "nearkin, automatic"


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
    start = process_time()
    communities = by_leiden(points)
    return row | {
        "leiden_seconds": process_time() - start,
        "k-means, given": ari(data, by_kmeans(points, data.n_classes)),
        "Leiden": ari(data, communities),
        "HDBSCAN": ari(data, by_hdbscan(points)),
    }


def comparison_page(sets: pd.DataFrame) -> Iterator[Block]:
    methods = sets.filter([GIVEN, "k-means, given", AUTOMATIC, "Leiden", "HDBSCAN"]).columns
    yield INTRODUCTION
    by_kind = pd.concat([sets, sets.assign(kind="all")]).groupby("kind", sort=False)
    means = by_kind[methods].mean().round(1).astype("string").fillna("-")
    yield from ("## Means", means.assign(sets=by_kind.size()).reset_index())
    yield "K-means and HDBSCAN are not run on graphs, so their means of all are of fewer sets."
    yield "## Losses"
    for ours, peer in [(GIVEN, "k-means, given"), (AUTOMATIC, "Leiden"), (GIVEN, "Leiden")]:
        rows = sets[sets["kind"] == "graph"] if (ours, peer) == (GIVEN, "Leiden") else sets
        lost = rows[rows[ours] <= rows.get(peer, np.nan) - 10].groupby("kind", sort=False)["name"]
        names = "; ".join(f"{kind}: {', '.join(own)}" for kind, own in lost) or "none"
        yield f'"{ours}" is 10 or more below "{peer}" on {lost.size().sum()} sets: {names}.'
    yield f"One cluster was found in: {', '.join(sets['name'][sets['found'] == 1]) or 'none'}."
    if len(tables := sets[sets["kind"] == "table"]):
        ratio = tables["seconds"].sum() / tables["leiden_seconds"].sum()
        yield "## Time"
        yield (
            f"The tables' fits, from DataFrames, take {ratio:.1f} times as long as one neighbour "
            "search and one run of Leiden on their prepared components."
        )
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


def _quietly(kind: str, name: str) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return compare(kind, name)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.corpus")
    add = parser.add_argument
    add("only", nargs="*", help="print these kinds or sets, and write no page")
    add("--jobs", type=int, default=1, help="sets at a time (default 1)")
    add("--compare", nargs=2, metavar="VARIANT", help="print the second's gain: see variants.py")
    options = parser.parse_args()
    sets = corpus_index()
    if options.only:
        sets = sets[sets[["kind", "name"]].isin(options.only).any(axis=1)]
    if options.compare:
        first, second = (scores(variant, sets, options.jobs) for variant in options.compare)
        print(pd.DataFrame(paired(first, second)).to_string(index=False))
        return
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(_quietly, sets["kind"], sets["name"]))
    blocks = list(comparison_page(sets.join(pd.DataFrame(rows, sets.index))))
    if options.only:
        print(
            *(b if isinstance(b, str) else b.to_string(index=False) for b in blocks[1:]), sep="\n"
        )
        return
    blocks.append(f"Command: `python -m benchmarks.corpus`. Machine: {describe_machine()}.")
    print(write_page(ROOT / "benchmarks/results/corpus.md", blocks))


if __name__ == "__main__":
    main()
