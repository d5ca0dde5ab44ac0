"""Subtypes and survival in three TCGA studies, beside similarity network fusion (SNF).

python -m benchmarks.survival
"""

import warnings
from collections.abc import Iterator
from time import process_time
from unittest.mock import patch

import mudata
import numpy as np
import pandas as pd
import snf
from sklearn.cluster import spectral_clustering
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from sklearn.utils import check_array

import nearkin
from benchmarks.harness.cases import ROOT, data_folder
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.analysis import compare_survival
from nearkin.data.dataset import Array, Dataset, View
from nearkin.ingest.convert import as_dataset
from nearkin.numerics.rows import dense

STUDIES = ("tcga_acc", "tcga_gbm", "tcga_kirc")
COUNTS = (2, 3, 4, "auto")
SEEDS = range(3)
SUBTYPES = {2: "C1A.C1B", 3: "COC"}  # The published subtypes of tcga_acc, by their number.
INTRODUCTION = """# Subtypes and survival against SNF

Both methods get every patient and every view, and never the times or the events. SNF is snfpy's,
with 20 neighbours, mu 0.5 and 20 steps, on standardised columns (after log1p where a view is not
negative and passes 100; principal components stay as they are). It cannot take gaps, so they hold
the column's mean. With `auto` it picks
from 2 to 10 clusters by the eigengap. Of three seeds, the table shows the cluster sizes and the
log-rank p of the one with the middle p, and the median ARI (times 100) and CPU seconds."""


def by_nearkin(dataset: Dataset, count: int | str, seed: int) -> Array:
    return nearkin.MultiViewClustering(count, random_state=seed).fit_predict(dataset)


def by_snf(dataset: Dataset, count: int | str, seed: int) -> Array:
    with patch("snf.compute.check_array", _check_array):
        tables = [_standardised(view) for view in dataset.views]
        fused = snf.snf(snf.make_affinity(tables, K=20, mu=0.5, normalize=False), K=20, t=20)
        if count == "auto":
            count = snf.get_n_clusters(fused, range(2, 11))[0]
    return spectral_clustering(fused, n_clusters=int(count), random_state=seed)


METHODS = {"nearkin": by_nearkin, "SNF": by_snf}


def _check_array(values: Array, force_all_finite: bool = True, **options: bool) -> Array:
    """snfpy uses this argument's old name, which scikit-learn has removed."""
    return check_array(values, ensure_all_finite=force_all_finite, **options)


def _standardised(view: View) -> Array:
    values = np.where(view.present[:, None], dense(view.values), np.nan).astype(float)
    if np.median(np.abs(pd.DataFrame(values[:, :20]).corr())) < 1e-3:
        return values  # Principal components: at one scale, all samples would be equally far apart.
    is_skewed = np.nanmin(values) >= 0 and np.nanmax(values) > 100
    return np.nan_to_num(scale(np.log1p(values) if is_skewed else values))


def runs(name: str) -> Iterator[dict[str, object]]:
    study = mudata.read_h5mu(data_folder() / f"data/studies/{name}.h5mu")
    dataset = as_dataset(study)
    sheet = study.obs.loc[dataset.ids]
    for count in COUNTS:
        subtype = sheet.get(SUBTYPES.get(count))
        for method, cluster in METHODS.items():
            for seed in SEEDS:
                start = process_time()
                labels = cluster(dataset, count, seed)
                row = {
                    "study": name,
                    "k": count,
                    "method": method,
                    "seconds": process_time() - start,
                }
                row["p"] = compare_survival(labels, sheet["time"], sheet["event"]).p_value
                row["sizes"] = ", ".join(map(str, sorted(np.bincount(labels), reverse=True)))
                if subtype is not None:
                    known = subtype.notna().to_numpy()
                    row["ari"] = 100 * adjusted_rand_score(subtype[known], labels[known])
                yield row


def main() -> None:
    warnings.simplefilter("ignore")
    found = pd.DataFrame([row for name in STUDIES for row in runs(name)]).astype({"p": float})
    rows = []
    for (name, count, method), seeds in found.groupby(["study", "k", "method"], sort=False):
        middle, ari = seeds.sort_values("p").iloc[len(seeds) // 2], seeds["ari"].dropna()
        subtypes = f"{SUBTYPES[count]} {ari.median():.0f}" if len(ari) else "-"
        seconds = f"{seeds['seconds'].median():.2f}"
        rows.append((name, count, method, middle["sizes"], middle["p"], subtypes, seconds))
    columns = ["study", "k", "method", "sizes", "log-rank p", "ARI", "CPU s"]
    table = pd.DataFrame(rows, columns=columns)
    ours, theirs = (table["log-rank p"][table["method"] == method].to_numpy() for method in METHODS)
    summary = (
        f"Of the {len(ours)} cases, p is below 0.05 in {np.sum(ours < 0.05)} for nearkin and in "
        f"{np.sum(theirs < 0.05)} for SNF. nearkin's is the lower in {np.sum(ours < theirs)}. "
        "The p-values are not corrected for trying several k."
    )
    table["log-rank p"] = [f"{p:.2g}" if p >= 0 else "one cluster" for p in table["log-rank p"]]
    origin = f"Command: `python -m benchmarks.survival`. Machine: {describe_machine()}."
    print(
        write_page(ROOT / "benchmarks/results/survival.md", [INTRODUCTION, table, summary, origin])
    )


if __name__ == "__main__":
    main()
