"""Imputation on real studies, beside scikit-learn's KNNImputer.

python -m benchmarks.imputation
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from threadpoolctl import threadpool_limits

import nearkin
from benchmarks.harness.cases import ROOT, data_folder
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.data.dataset import Array
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.numerics.rows import dense, sample_rows

MOST_ROWS, MOST_COLUMNS = 1200, 400
SCORES = ["nearkin", "KNNImputer", "nearkin, rounded", "KNNImputer, rounded"]
STUDIES = {
    "scmt": "files/views/scmt/*_*.csv",
    "cll": "files/views/cll/*.csv",
    "tcga_breast": "files/views/tcga_breast.h5mu",
    **{
        name: f"data/studies/{name}.h5*"
        for name in (
            *("tcga_acc", "tcga_gbm", "tcga_kirc", "citeseq_pbmc", "snare_cortex"),
            *("protein_pbmc", "pbmc_chemistries", "jurkat_293t", "dlpfc", "osmfish"),
        )
    },
}
INTRODUCTION = f"""# Imputation on real studies

The error of the filled values over that of column means, so 1 is no gain and lower is better. For
"rows", a fifth of the samples that have several views lose one of them. For "cells", a tenth of
the observed cells are emptied. nearkin is fitted on what is left, with its default settings,
and so is ACTIVE, with the same number of clusters but at least 2.
KNNImputer, with its own, gets the views side by side, as they are and with standardised columns;
the table has the better of the two. Both give fractions, as nearkin does for arrays. For tables,
nearkin gives whole numbers in columns that hold only those; "rounded" applies that rule to both.
A study is cut to {MOST_ROWS:,} random samples, and a view to {MOST_COLUMNS:,} random columns.
The method's constants were chosen with these studies in view."""


def study(name: str) -> dict[str, Array]:
    paths, rng = sorted(data_folder().glob(STUDIES[name])), np.random.default_rng(0)
    dataset = read_views(paths, ReadOptions()).dataset
    dataset = dataset.take(sample_rows(len(dataset), MOST_ROWS, rng))
    views = {}
    for view in dataset.views:
        values = dense(view.values[:, sample_rows(view.values.shape[1], MOST_COLUMNS, rng)])
        views[view.name] = np.where(view.present[:, None], values.astype(float), np.nan)
    return views


def with_gaps(views: list[Array], kind: str, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)
    if kind == "cells":
        return [np.where(rng.random(view.shape) < 0.1, np.nan, view) for view in views]
    present = np.array([~np.isnan(view).all(axis=1) for view in views])
    losing = np.flatnonzero((present.sum(axis=0) > 1) & (rng.random(present.shape[1]) < 0.2))
    lost = (rng.random(present.shape) * present).argmax(axis=0)
    views = [view.copy() for view in views]
    for row in losing:
        views[lost[row]][row] = np.nan
    return views


def by_neighbors(views: list[Array], standardise: bool) -> list[Array]:
    table = np.hstack(views)
    scales = np.nan_to_num(np.nanstd(table, axis=0)) if standardise else np.ones(table.shape[1])
    scales[scales == 0] = 1
    filled = KNNImputer(keep_empty_features=True).fit_transform(table / scales) * scales
    return np.split(filled, np.cumsum([view.shape[1] for view in views])[:-1], axis=1)


def rounded(filled: Array, given: Array) -> Array:
    return np.where((given % 1 > 0).any(axis=0), filled, np.rint(filled))


def error(truth: Array, given: Array, filled: Array) -> Array:
    """The squared errors of the filled values and of the column means."""
    means = np.nanmean(given, axis=0)
    judged = np.isnan(given) & ~np.isnan(truth + means)
    return np.array([np.square(truth - guess)[judged].sum() for guess in (filled, means)])


def compare(name: str) -> Iterator[dict[str, object]]:
    views = study(name)
    truth = list(views.values())
    for kind in ("rows", "cells")[len(truth) < 2 :]:
        errors = 0
        for seed in range(3 if len(truth[0]) < 500 and kind == "rows" else 1):
            given = with_gaps(truth, kind, seed)
            model = nearkin.MultiViewClustering(random_state=0).fit(given)
            active = nearkin.ACTIVE(max(model.n_clusters_, 2), random_state=0).fit(given)
            fills = [model.impute(given), by_neighbors(given, False), by_neighbors(given, True)]
            fills.append(active.impute(given))
            fills += [list(map(rounded, filled, given)) for filled in fills]
            errors += np.array([list(map(error, truth, given, filled)) for filled in fills])
        ratios = np.sqrt(errors[..., 0] / errors[..., 1])
        for view, (exact, whole) in zip(views, ratios.T.reshape(-1, 2, 4), strict=True):
            scores = (exact[0], exact[1:3].min(), whole[0], whole[1:3].min())
            yield {
                "study": name,
                "view": view,
                "gaps": kind,
                **dict(zip(SCORES, scores, strict=True)),
                "ACTIVE": exact[3],
            }


def main() -> None:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(row for name in STUDIES for row in compare(name))
    ours, theirs = (table[SCORES[start::2]].to_numpy().round(3) for start in (0, 1))
    lost = table[(ours > theirs).any(axis=1)]
    names = "; ".join(f"{row.study} {row.view} {row.gaps}" for row in lost.itertuples()) or "none"
    blocks = [
        INTRODUCTION,
        f"Of {len(table)} cases, KNNImputer is better, rounded or not, on: {names}.",
        table.assign(**{name: table[name].map("{:.3f}".format) for name in [*SCORES, "ACTIVE"]}),
        f"Command: `python -m benchmarks.imputation`. Machine: {describe_machine()}.",
    ]
    print(write_page(ROOT / "benchmarks/results/imputation.md", blocks))


if __name__ == "__main__":
    main()
