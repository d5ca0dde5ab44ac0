"""Time and memory at a million samples, and the building blocks that decide them."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Case, Page, Result, Run, fit_model, main, warm_up
from benchmarks.harness.cases import HARD
from benchmarks.harness.pages import acc_nmi
from benchmarks.harness.runs import DONE
from nearkin.numerics.graphs import ThreadedProduct
from nearkin.numerics.kmeans import cluster_means, squared_distances
from nearkin.numerics.neighbors import NeighborIndex, exact_search
from nearkin.preprocessing.weighting import Overrides, prepare

SMALL, LARGE = 100_000, 1_000_000
UNTRAINED = {
    "active": {"stage_one_epochs": 0, "stage_two_epochs": 0, "fine_tune_epochs": 0},
    "ccgc": {"warmup_epochs": 0, "guided_epochs": 0},
}
ESTIMATORS = {  # The data and the method of each.
    "GraphClustering": ("planted_graph", "auto"),
    "MultiViewClustering": ("planted_views", "auto"),
    "CCGC": ("planted_graph", "ccgc"),
    "ACTIVE": ("planted_views", "active"),
}
RIVAL_SECONDS = 600


def seconds(function: Callable[[], Any]) -> float:
    start = perf_counter()
    function()
    return perf_counter() - start


def fit_warm(run: Run) -> Result:
    """A task: one fit, with imports left out of its time."""
    dataset, truth = run.case.load(run.seed)
    warm_up(run.method, dataset, **UNTRAINED.get(run.method, {}))
    return fit_model(run, dataset, truth)[1]


def time_products(run: Run) -> Result:
    """A task: seconds for one product of the adjacency, the better of two tries."""
    import torch

    dataset, _ = run.case.load(run.seed)
    adjacency, features = dataset.adjacency, dataset.views[0].values
    narrow, threaded = features[:, :32].copy(), ThreadedProduct(adjacency)
    parts = (adjacency.indptr, adjacency.indices, adjacency.data)
    tensor = torch.sparse_csr_tensor(*map(torch.from_numpy, parts), adjacency.shape)
    candidates = {
        "SciPy, 128 columns": lambda: adjacency @ features,
        "SciPy, 32 columns": lambda: adjacency @ narrow,
        "SciPy in threads, 32 columns (kept)": lambda: threaded(narrow),
        "PyTorch CSR, 32 columns": lambda: tensor @ torch.from_numpy(narrow),
    }
    return {"products": {name: min(seconds(f), seconds(f)) for name, f in candidates.items()}}


def million(bench: Bench) -> Page:
    """The default estimators at 100,000 and 1,000,000 samples

    Planted data with 20 clusters, the number given. Times are wall seconds. The unit "products" is
    one SciPy `adjacency @ features` at a million nodes, timed in the same run. Peak memory is the
    whole process's, with the input and its generation.
    """
    yield from _million(bench, ("GraphClustering", "MultiViewClustering"))


def trained(bench: Bench) -> Page:
    """ACTIVE and CCGC at 100,000 and 1,000,000 samples

    The data and the units are those of [the default estimators](scale_million.md).
    """
    yield from _million(bench, ("CCGC", "ACTIVE"))


def _million(bench: Bench, names: tuple[str, ...]) -> Page:
    graph = Case("planted_graph", n_samples=LARGE)
    products = bench.run([Run(graph, "auto", task=time_products)])["products"][0]
    unit, rows = products["SciPy, 128 columns"], []
    for name in names:
        data, method = ESTIMATORS[name]
        cases = [Case(data, n_samples=size) for size in (SMALL, LARGE)]
        small, large = bench.run(Run(case, method, task=fit_warm) for case in cases).itertuples()
        untrained = "-"
        if method in UNTRAINED:
            run = Run(cases[1], method, params=UNTRAINED[method], task=fit_warm)
            untrained = f"{100 * bench.run([run])['acc'][0]:.2f}"
        growth, cost, gb = large.seconds / small.seconds, large.seconds / unit, large.peak_mb / 1000
        rows.append(
            {
                "estimator": name,
                "seconds": f"{small.seconds:.1f}, {large.seconds:.1f}",
                "growth": f"{growth:.1f}",
                "products": f"{cost:.1f}",
                "peak GB": f"{gb:.2f}",
                "ACC": f"{100 * small.acc:.2f}, {100 * large.acc:.2f}",
                "untrained ACC": untrained,
            }
        )
    yield pd.DataFrame(rows)
    yield pd.DataFrame({"product": list(products), "seconds": np.round(list(products.values()), 2)})


def fit_rival(run: Run) -> Result:
    from benchmarks.peers import make_peer

    return fit_model(run, *run.case.load(run.seed), make_peer)[1]


def ceilings(run: Run) -> Result:
    """A task: the ACC of Bayes' rule, told the generator and the cluster of every other node."""
    dataset, truth = run.case.load(run.seed)
    features, shares = dataset.views[0].values, np.bincount(truth) / len(truth)
    lift = np.log1p(HARD["inside"] / (1 - HARD["inside"]) / shares)
    evidence = {
        "features": -squared_distances(features, cluster_means(features, truth, len(shares))) / 2,
        "edges": dataset.adjacency @ np.diag(lift)[truth],
    }
    evidence["both"] = evidence["features"] + evidence["edges"]
    guesses = {name: (odds + np.log(shares)).argmax(axis=1) for name, odds in evidence.items()}
    return {"ceilings": {name: float(np.mean(guess == truth)) for name, guess in guesses.items()}}


def hard(bench: Bench) -> Page:
    """A graph that needs both its features and its edges

    Twenty clusters, of which the largest is ten times the smallest. Their number is given, except
    in the row marked automatic. Degrees are log-normal with a mean of 20, and about a quarter of
    the edges lie within a cluster. The ceilings are what Bayes' rule scores when it is told the
    clusters' means and the cluster of every other node. Peak memory is the whole process's.
    """
    case = Case("hard_graph", n_samples=SMALL)
    ours = Run(case, "auto", task=fit_warm, title="GraphClustering")
    free = replace(ours, params={"n_clusters": "auto"}, title="GraphClustering, automatic")
    runs = bench.run([ours, free, Run(case, "MS2CAG", task=fit_rival, limit=RIVAL_SECONDS)])
    outcomes = [
        acc_nmi(runs[row : row + 1]) if status == DONE else status
        for row, status in enumerate(runs["status"])
    ]
    costs = runs[["seconds", "cpu_seconds", "peak_mb"]].round(1).fillna("-")
    yield runs[["case", "method"]].assign(**{"ACC/NMI": outcomes}).join(costs)
    best = bench.run([Run(case, "ceilings", task=ceilings)])["ceilings"][0]
    yield (100 * pd.Series(best)).round(1).rename_axis("evidence").reset_index(name="ceiling ACC")


def time_searches(run: Run) -> Result:
    """A task: ten neighbours for each point of the first view, by both searches."""
    dataset, _ = run.case.load(run.seed)
    prepared = prepare(dataset, Overrides(), np.random.default_rng(run.seed))
    points, found, times = prepared.points[0][prepared.present[:, 0]], [], {}
    for search in (exact_search, approximate_search):
        times[search.__name__] = seconds(lambda s=search: found.append(s(points, points, 10)))
    recall = (found[0][:, :, None] == found[1][:, None]).any(axis=2).mean()
    return times | {"points": len(points), "recall": float(recall)}


def neighbors(bench: Bench) -> Page:
    """Exact and approximate neighbours

    Wall seconds to find ten neighbours of every point, and the share of the exact ones found.
    """
    planted = [Case("planted_views", n_samples=n) for n in (2000, 4000, 8000, 16_000, 28_000)]
    runs = bench.run(
        Run(case, "auto", task=time_searches) for case in [*planted, Case("mnist4000")]
    )
    yield runs[["case", "points", "exact_search", "approximate_search", "recall"]].round(3)


def approximate_search(queries: np.ndarray, reference: np.ndarray, k: int) -> np.ndarray:
    index = NeighborIndex.fit(reference, exact_points=0)
    return index.search(queries, reference, k)


if __name__ == "__main__":
    main(million, trained, hard, neighbors, threads=2)
