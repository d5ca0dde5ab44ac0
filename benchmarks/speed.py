"""Speed at middle sizes and with many clusters, beside igraph's Leiden and EVoC."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from benchmarks.corpus_peers import by_leiden
from benchmarks.harness import Bench, Case, Page, Result, Run, main
from nearkin import GraphClustering, MultiViewClustering
from nearkin.data.dataset import Array


def communities(n_nodes: int, count: int, skew: float = 0) -> tuple[sparse.csr_array, Array]:
    """Ten edges a node, of which 70% stay in a community. `skew` spreads the log of the degrees."""
    rng = np.random.default_rng(0)
    truth = np.sort(rng.integers(count, size=n_nodes))
    reach = np.cumsum(rng.lognormal(0, skew, n_nodes))
    ends = np.r_[0, reach[np.cumsum(np.bincount(truth)) - 1]]
    sources = reach.searchsorted(rng.uniform(0, reach[-1], 10 * n_nodes))
    stays = rng.random(len(sources)) < 0.7
    low, high = ends[truth[sources]], ends[truth[sources] + 1]
    targets = reach.searchsorted(rng.uniform(low * stays, np.where(stays, high, reach[-1])))
    order = rng.permutation(n_nodes)
    pairs = order[np.c_[sources, targets][sources != targets]]
    edges = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (n_nodes, n_nodes))
    return (edges + edges.T).sign(), truth[np.argsort(order)]


def embeddings(n_rows: int, count: int, width: int = 384) -> tuple[Array, Array]:
    """Vectors of length 1. The largest cluster is twenty times the smallest."""
    rng, shares = np.random.default_rng(0), np.geomspace(20, 1, count)
    truth = rng.choice(count, n_rows, p=shares / shares.sum())
    centers = rng.standard_normal((count, width), np.float32) / 2
    return normalize(centers[truth] + rng.standard_normal((n_rows, width), np.float32)), truth


def by_nearkin(data: Any, n_clusters: int | str = "auto") -> Array:
    if sparse.issparse(data):
        return GraphClustering(n_clusters, random_state=0).fit_predict(None, adjacency=data)
    return MultiViewClustering(n_clusters, random_state=0).fit_predict(data)


def by_evoc(data: Array) -> Array:
    from evoc import EVoC

    return EVoC(random_state=0).fit_predict(data)


DATA: dict[str, Callable[[int, int], tuple[Any, Array]]] = {
    "communities": communities,
    "skewed communities": lambda n_nodes, count: communities(n_nodes, count, skew=1),
    "embeddings": embeddings,
}
METHODS = {"auto": by_nearkin, "Leiden": by_leiden, "EVoC": by_evoc}


def timed(run: Run) -> Result:
    """A task: wall seconds of a fit, after a small one that imports and compiles."""
    make, cluster, count = DATA[run.case.name], METHODS[run.method], run.params["count"]
    cluster(make(3000, 5)[0])
    (data, truth), start = make(run.case.n_samples, count), perf_counter()
    labels = cluster(data, count) if run.params.get("given") else cluster(data)
    return {
        "seconds": perf_counter() - start,
        "ari": adjusted_rand_score(truth, labels),
        "found": len(np.unique(labels[labels >= 0])),
    }


def _table(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "case": runs["case"],
            "method": runs["method"].replace("auto", "nearkin"),
            "clusters": runs["found"],
            "ARI": (100 * runs["ari"]).round(1),
            "seconds": runs["seconds"].round(2),
        }
    )


def peers(bench: Bench) -> Page:
    """Many clusters, found automatically

    The graph has a million edges, no features and 250 planted communities. The embeddings have 384
    columns and 50 planted clusters, of which the largest is twenty times the smallest. Seconds are
    wall time from the matrix to the labels, without imports and compiling.
    """
    rivals = [("communities", 100_000, 250, "Leiden")]
    rivals += [("embeddings", n_rows, 50, "EVoC") for n_rows in (20_000, 200_000)]
    runs = bench.run(
        Run(Case(name, n_samples=size), method, params={"count": count}, task=timed)
        for name, size, count, peer in rivals
        for method in ("auto", peer)
    )
    ratios = runs["seconds"] / runs.groupby("case")["seconds"].transform("last")
    yield _table(runs).assign(**{"time against the peer's": ratios.round(2)})


def counts(bench: Bench) -> Page:
    """Ten times the clusters

    The number is given. The graph has log-normal degrees with a mean of 20, and no features. The
    embeddings have 384 columns. Seconds are wall time.
    """
    runs = bench.run(
        Run(Case(name, n_samples=24_000), "auto", 0, {"count": count, "given": True}, timed)
        for name in ("skewed communities", "embeddings")
        for count in (18, 176)
    )
    ratios = runs["seconds"] / runs.groupby("case")["seconds"].transform("first")
    yield _table(runs).drop(columns="method").assign(**{"time against 18": ratios.round(2)})


if __name__ == "__main__":
    main(peers, counts, threads=2)
