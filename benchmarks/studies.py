"""Real studies of cells, tissue and patients, beside scanpy, Harmony and BANKSY.

python -m benchmarks.studies [--redo-peers] [STUDY ...]
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from time import process_time
from typing import Any

import anndata
import mudata
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import nearkin
from benchmarks.harness.cache import Cache
from benchmarks.harness.cases import ROOT, Case, data_folder
from benchmarks.harness.pages import describe_machine, write_page
from benchmarks.harness.runs import DONE, Result, Run
from nearkin.data.dataset import Array

SEEDS = range(3)
INTRODUCTION = """# Real studies

ARI times 100 against the authors' annotation, with the number of clusters given: the median of
three seeds, their range, and the median CPU seconds on one thread. nearkin has its default settings
and is given the batch or the positions. Those defaults were developed with these studies at hand,
and the peers' were not.

The peers take counts to the log scale, standardise them and keep 30 principal components; the
modalities of a study stand side by side, at equal variance. Harmony (harmonypy) corrects those
components. BANKSY (pybanksy) has the weight 0.8 that its makers advise for domains. Leiden is
scanpy's, on exact neighbours, and its time includes the search for a resolution that gives the
number of clusters. Compiling is not timed. [Survival](survival.md) compares tcga_acc with SNF."""
CREDITS = """Data and annotations: jurkat_293t, Korsunsky et al. 2019; pbmc_chemistries, Kang et al.
2021; protein_pbmc, Mimitou et al. 2021; dlpfc, Maynard et al. 2021; osmfish, Codeluppi et al. 2018;
citeseq_pbmc, Wang et al. 2020; tcga_acc, Zheng et al. 2016; snare_cortex, Chen et al. 2019."""


@dataclass(frozen=True)
class Study:
    name: str
    column: str
    peers: tuple[str, ...]  # Each names a function of `scverse` that embeds the study.


STUDIES = (
    Study("jurkat_293t", "label", ("harmony", "pca")),
    Study("pbmc_chemistries", "label", ("harmony", "pca")),
    Study("protein_pbmc", "fine", ("harmony", "pca")),
    Study("dlpfc", "label", ("banksy", "pca")),
    Study("osmfish", "label", ("banksy", "pca")),
    Study("citeseq_pbmc", "label", ("pca",)),
    Study("tcga_acc", "C1A.C1B", ()),
    Study("tcga_acc", "COC", ()),
)
TITLES = {"harmony": "Harmony", "banksy": "BANKSY", "pca": "scanpy's PCA"}


def by_nearkin(data: Any, count: int, seed: int) -> Array:
    if "spatial" in data.obsm:
        return nearkin.SpatialClustering(count, random_state=seed).fit_predict(data)
    model = nearkin.MultiViewClustering(count, random_state=seed)
    model.fit(data, batch=data.obs.get("batch"))
    return pd.Series(model.labels_, model.sample_ids_)[data.obs_names].to_numpy()


def by_peer(study: Study, peer: str, seed: int) -> Result:
    """The scores and times of one embedding, under both ways to cluster it."""
    scverse, (data, truth) = _warm_scverse(), _read(study)
    embed, start = getattr(scverse, peer), process_time()
    parts = [embed(part, seed) for part in getattr(data, "mod", {"": data}).values()]
    points = np.hstack([part / np.sqrt(part.var(axis=0).sum()) for part in parts])
    embedding_seconds, result = process_time() - start, {"status": DONE}
    for title, cluster in {"Leiden": scverse.by_leiden, "k-means": scverse.by_kmeans}.items():
        start = process_time() - embedding_seconds
        result[title] = _scored(truth, cluster(points, truth.nunique(), seed), start)
    return result


def runs(study: Study, redo_peers: bool) -> Iterator[dict[str, Any]]:
    (data, truth), kept = _read(study), Cache(ROOT / "benchmarks/cache", threads=1)
    for seed in SEEDS:
        start = process_time()
        yield {"method": "nearkin"} | _scored(truth, by_nearkin(data, truth.nunique(), seed), start)
        for peer in study.peers:
            run = Run(Case(study.name), peer, seed, {"column": study.column})
            if is_new := redo_peers or not (result := kept.get(run)):
                kept.put(run, result := by_peer(study, peer, seed))
            for title in ("Leiden", "k-means"):
                yield {"method": f"{TITLES[peer]}, {title}", "cached": not is_new} | result[title]


def rare_types() -> str:
    """How many of a study's rare types some cluster matches, at each level of one fit."""
    data, truth = _read(Study("snare_cortex", "label", ()))
    model = nearkin.MultiViewClustering(random_state=0).fit(data)
    truth = truth[model.sample_ids_].to_numpy()
    shares, found = pd.Series(truth).value_counts(normalize=True), []
    rare = shares.index[shares < 0.03]
    for level in model.levels_:
        table = pd.crosstab(truth, model.cut(level).labels_)
        f1 = 2 * table / np.add.outer(table.sum(axis=1).to_numpy(), table.sum().to_numpy())
        found.append(f"{(f1.max(axis=1)[rare] > 0.5).sum()} at {level}")
    return (
        f"snare_cortex has {len(rare)} types of under 3% of its cells. One fit with the automatic "
        f"number ({model.n_clusters_}) matches so many of them with an F1 above 0.5, by the number "
        f"of clusters in each of its levels: {', '.join(found)}."
    )


def _read(study: Study) -> tuple[Any, pd.Series]:
    """The study with no annotation but its batches, and the column that scores it."""
    path = next((data_folder() / "data/studies").glob(f"{study.name}.h5*"), None)
    if path is None:
        sys.exit(f"There is no data/studies/{study.name} in {data_folder()}. Set NEARKIN_DATA.")
    data = (mudata.read_h5mu if path.suffix == ".h5mu" else anndata.read_h5ad)(path)
    truth, data.obs = data.obs[study.column], data.obs.filter(["batch"])
    return data, truth


def _scored(truth: pd.Series, labels: Array, start: float) -> dict[str, float]:
    seconds, known = process_time() - start, truth.notna().to_numpy()
    return {"ari": 100 * adjusted_rand_score(truth[known], labels[known]), "seconds": seconds}


@cache
def _warm_scverse() -> Any:
    from benchmarks import scverse

    rng = np.random.default_rng(0)
    data = anndata.AnnData(rng.poisson(2, (200, 50)), obsm={"spatial": rng.random((200, 2))})
    scverse.by_leiden(scverse.pca(data, 0) + scverse.banksy(data, 0)[:, :1], 2, 0)
    return scverse


def _table(study: Study, rows: pd.DataFrame) -> Iterator[dict[str, object]]:
    for method, own in rows.groupby("method", sort=False):
        is_ours, ari = method == "nearkin", own["ari"].median()
        yield {
            "study": f"{study.name}, {study.column}" if is_ours else "",
            "method": method,
            "ARI": f"{ari:.1f}",
            "range": f"{own['ari'].min():.1f} to {own['ari'].max():.1f}",
            "seconds": f"{own['seconds'].median():.1f}",
        }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.studies")
    parser.add_argument("names", nargs="*", help="only print these studies, and write no page")
    parser.add_argument("--redo-peers", action="store_true", help="ignore the peers' cached runs")
    options, table, n_cached = parser.parse_args(), [], 0
    for study in (s for s in STUDIES if s.name in options.names or not options.names):
        rows = list(runs(study, options.redo_peers))
        table += _table(study, pd.DataFrame(rows))
        n_cached += sum(row.get("cached", False) for row in rows)
        print(f"{study.name}: done", file=sys.stderr, flush=True)
    if options.names:
        print(pd.DataFrame(table).to_string(index=False))
        return
    origin = f"Command: `python -m benchmarks.studies`. Machine: {describe_machine()}."
    origin += f" {n_cached} of the peers' runs were cached from an earlier call." * bool(n_cached)
    blocks = [INTRODUCTION, pd.DataFrame(table), rare_types(), CREDITS, origin]
    print(write_page(ROOT / "benchmarks/results/studies.md", blocks))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        main()
