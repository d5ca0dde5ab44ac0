"""From a file of simulated cells to clusters, beside scanpy. --only picks the sizes."""

import warnings
from pathlib import Path
from time import process_time

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import nearkin
from benchmarks.harness import Bench, Case, Page, main
from benchmarks.harness.runs import Result, Run
from nearkin.data.dataset import Array
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions

TYPES, LINEAGES, GENES = 15, 5, 2000
METHOD = """The cells are of 15 types in 5 lineages, the largest type 30 times the smallest, with
negative binomial counts of 2,000 genes, in an .h5ad file. nearkin reads it and fits
`MultiViewClustering`. scanpy reads it, normalises, takes logs, 50 principal components and 15
neighbours, and runs Leiden from igraph at resolution 1. Only the middle row is told the number of
types. Times are CPU seconds, without imports and compiling. Memory is the peak of the process."""


def cell_types(n_cells: int) -> Array:
    shares = np.geomspace(30, 1, TYPES)
    return np.random.default_rng(1).choice(TYPES, n_cells, p=shares / shares.sum())


def write_cells(path: Path, n_cells: int) -> None:
    rng, types = np.random.default_rng(0), cell_types(n_cells)

    def markers(n_groups: int, share: float) -> Array:
        return rng.normal(size=(n_groups, GENES)) * (rng.random((n_groups, GENES)) < share)

    lineages = markers(LINEAGES, 0.15)[np.arange(TYPES) % LINEAGES]
    rates = np.exp(rng.normal(-2.7, 1.4, GENES) + lineages + markers(TYPES, 0.07))
    blocks = []
    for own in np.array_split(types, n_cells // 5000 + 1):
        means = rates[own] * rng.lognormal(0, 0.4, (len(own), 1))
        blocks.append(sparse.csr_matrix(rng.poisson(rng.gamma(2, means / 2)), dtype=np.float32))
    path.parent.mkdir(parents=True, exist_ok=True)
    anndata.AnnData(sparse.vstack(blocks)).write_h5ad(unfinished := path.with_suffix(".part"))
    unfinished.replace(path)


def by_nearkin(path: Path, seed: int, n_clusters: int | str = "auto") -> Array:
    dataset = read_views([path], ReadOptions()).dataset
    return nearkin.MultiViewClustering(n_clusters, random_state=seed).fit_predict(dataset)


def by_scanpy(path: Path, seed: int) -> Array:
    import scanpy as sc
    from pynndescent import PyNNDescentTransformer

    from benchmarks.scverse import leiden

    class Neighbors(PyNNDescentTransformer):
        def fit_transform(self, X: Array, y: None = None) -> sparse.csr_matrix:
            return sparse.csr_matrix(super().fit_transform(X))  # scanpy 1.11 takes no csr_array.

    data = sc.read_h5ad(path)
    sc.pp.normalize_total(data)
    sc.pp.log1p(data)
    sc.pp.pca(data, 50, random_state=seed)
    # It is scanpy's own choice from 8,192 cells. Naming it compiles it in the small first run too.
    sc.pp.neighbors(data, transformer=Neighbors(15, random_state=seed), random_state=seed)
    return leiden(data, seed)


def file_to_clusters(run: Run) -> Result:
    options = dict(run.params)
    folder, cluster = Path(options.pop("folder")), by_nearkin if run.method == "auto" else by_scanpy
    with warnings.catch_warnings(action="ignore"):
        cluster(_path(folder, 500), run.seed, **options)
        start = process_time()
        labels = cluster(_path(folder, run.case.n_samples), run.seed, **options)
    seconds, truth = process_time() - start, cell_types(run.case.n_samples)
    ari, count = adjusted_rand_score(truth, labels), len(np.unique(labels))
    return {"ari": ari, "cpu_seconds": seconds, "clusters": count}


def _path(folder: Path, n_cells: int) -> Path:
    return folder / f"cells_{n_cells}.h5ad"


def _compare(bench: Bench, n_cells: int) -> Page:
    case, where = Case("cells", n_samples=n_cells), {"folder": str(bench.options.cache)}
    for size in (500, n_cells):
        if not _path(bench.options.cache, size).exists():
            write_cells(_path(bench.options.cache, size), size)
    ours = {"nearkin": where, "nearkin, k given": where | {"n_clusters": TYPES}}
    runs = pd.concat(
        bench.grid([case], method, 1, variants, file_to_clusters)
        for method, variants in {"auto": ours, "scanpy": {"scanpy": where}}.items()
    )
    means = runs.groupby("method", sort=False).mean(numeric_only=True)
    yield METHOD
    yield pd.DataFrame(
        {
            "ARI": (100 * means["ari"]).map("{:.1f}".format),
            "clusters": means["clusters"].map("{:.0f}".format),
            "seconds": means["cpu_seconds"].map("{:.1f}".format),
            "times faster": (means["cpu_seconds"]["scanpy"] / means["cpu_seconds"]).round(1),
            "peak MB": means["peak_mb"].map("{:,.0f}".format),
        }
    ).reset_index()


def small(bench: Bench) -> Page:
    """10,000 cells, beside scanpy"""
    yield from _compare(bench, 10_000)


def medium(bench: Bench) -> Page:
    """100,000 cells, beside scanpy"""
    yield from _compare(bench, 100_000)


def large(bench: Bench) -> Page:
    """A million cells, beside scanpy"""
    yield from _compare(bench, 1_000_000)


if __name__ == "__main__":
    main(small, medium, large)
