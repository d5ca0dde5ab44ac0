"""New samples: groups of a new kind, new batches, and files that lack some fitted columns."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData, read_h5ad

from benchmarks.harness import Bench, Case, Page, Result, Run, main
from benchmarks.harness.cases import data_folder
from benchmarks.harness.corpus import corpus_index, read_labelled
from nearkin import MultiViewClustering
from nearkin.data.dataset import Array

FITTED = 0.75
HANDFUL = 10
ABSENT = (0.1, 0.3, 0.5, 0.7)
BATCHES = {
    "pbmc_chemistries": ["3pv1", "3pv2", "5p"],
    "protein_pbmc": ["asap_3", "asap_4", "cite_1", "cite_2"],
    "jurkat_293t": ["half", "jurkat", "t293"],
}


def groups(bench: Bench) -> Page:
    """Finding a type that the fit never saw

    Each set is fitted on three quarters of its rows, without its second largest type, and again
    without its third. All the other rows are then annotated together. "found" is the percent of
    that type with the cluster -1, "kept" the percent of the other types with a cluster, and
    "by predict" what `predict` finds. In "found if rare", only a quarter of the type is among the
    new rows. The last three columns are the percent in a new group where there should be none:
    among the known types alone, the largest of them alone, and ten rows.

    The thresholds were chosen on the sets marked "development", with other splits of the rows, and
    on the studies' batches. Only the number of dissenting votes was chosen on all the sets.
    """
    for kind in "cells", "table":
        runs = bench.run(Run(case, "auto", task=_left_out) for case in _cases(kind))
        table = _percent(runs, _LEFT_OUT)
        number = np.arange(len(table))
        is_developed = number % 3 < 2 if kind == "cells" else number % 2 == 0
        sets = pd.Series(np.where(is_developed, "development", "set aside"), table.index)
        means = table.groupby(sets).mean()
        means.loc["all"] = table.mean()
        yield means.round(1).rename_axis(f"{len(table)} sets of kind {kind}").reset_index()
        if kind == "cells":
            yield table.round(1).assign(set=sets).reset_index()


def batches(bench: Bench) -> Page:
    """A new batch of known types

    Each batch of a study is annotated by a fit on its other batches, with the batches given to both
    and to neither. "grouped" is the percent of its cells in a new group, and "unassigned" also
    counts those that `predict` finds unlike one by one. "found" is the percent of the second
    largest type with the cluster -1, when the fit leaves that type out.

    Without its mixed batch, each batch of jurkat_293t holds one cell line. Given those as batches,
    the fit warns that it cannot tell batch from biology, and lays one line over the other. There,
    and between the batches of that study when they are not given, `predict` itself finds many cells
    unlike the fitted ones.
    """
    cases = [Case(f"{study}:{batch}") for study, own in BATCHES.items() for batch in own]
    runs = bench.run(Run(case, "auto", task=_new_batch) for case in cases)
    scores = ["grouped", "unassigned", "found"]
    columns = [f"{score}, {way}" for way in ("given", "not given") for score in scores]
    yield _percent(runs, columns).round(1).reset_index()


def lacking(bench: Bench) -> Page:
    """New samples that lack some of the fitted columns

    Each set is fitted on three quarters of its rows. The others are annotated whole, and without a
    random share of the columns. The figures are means over the sets, in percent: how many keep
    their cluster, their mean confidence, and how many are in a new group. "commonest" leaves out
    the 2% of the columns with the highest means, which in counts hold much of a cell's depth.
    Sets of under five columns are left out.
    """
    for kind in "cells", "table":
        runs = bench.run(Run(case, "auto", task=_lacking) for case in _cases(kind))
        means = 100 * runs.filter(like="|").astype(float).mean()
        means.index = means.index.str.split("|", expand=True)
        yield (
            means.unstack().dropna(how="all").round(1).rename_axis(f"absent, {kind}").reset_index()
        )


_LEFT_OUT = ["found", "kept", "by predict", "found if rare", "known", "one type", "ten rows"]


def _cases(kind: str) -> list[Case]:
    index = corpus_index()
    return [Case(f"{kind}:{name}") for name in index["name"][index["kind"] == kind]]


def _percent(runs: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return 100 * runs.groupby("case", sort=False)[columns].mean()


def _drawn(n_rows: int) -> Array:
    return np.random.default_rng(1).random(n_rows) < FITTED


def _annotated(model: Any, X: Any, **arguments: Any) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        return model.annotate(X, **arguments)


def _left_out(run: Run) -> Result:
    data = read_labelled(*run.case.name.split(":"))
    types = pd.Series(data.truth[data.truth >= 0]).value_counts().index
    is_drawn = _drawn(len(data.truth))
    found = []
    for left_out in types[1:3]:
        is_novel = data.truth == left_out
        is_new = ~is_drawn | is_novel
        is_known = ~is_drawn & ~is_novel
        model = MultiViewClustering(random_state=run.seed).fit(data.features[~is_new])
        is_out = _annotated(model, data.features[is_new])["cluster"].to_numpy() < 0
        is_out_if_rare = _annotated(model, data.features[~is_drawn])["cluster"].to_numpy() < 0
        with warnings.catch_warnings(action="ignore"):
            by_predict = model.predict(data.features[is_novel]) < 0
        scores = [is_out[is_novel[is_new]], ~is_out[~is_novel[is_new]], by_predict]
        scores.append(is_out_if_rare[is_novel[~is_drawn]])
        handful = is_known & (is_known.cumsum() <= HANDFUL)
        for rows in is_known, is_known & (data.truth == types[0]), handful:
            scores.append(_annotated(model, data.features[rows])["new_group"].notna())
        found.append([pd.Series(score).mean() for score in scores])
    return pd.DataFrame(found, columns=_LEFT_OUT).mean().to_dict()


def _new_batch(run: Run) -> Result:
    study, batch = run.case.name.split(":")
    cells = read_h5ad(data_folder() / f"data/studies/{study}.h5ad")
    is_new = (cells.obs["batch"] == batch).to_numpy()
    types = cells.obs["label"].value_counts().index
    is_novel = (cells.obs["label"] == types[1]).to_numpy()

    def annotated(is_fitted: Array, way: str) -> pd.DataFrame:
        old, new = cells[is_fitted], cells[is_new]
        given = [own.obs["batch"] if way == "given" else None for own in (old, new)]
        with warnings.catch_warnings(action="ignore"):
            model = MultiViewClustering(random_state=run.seed).fit(old, batch=given[0])
        return _annotated(model, new, batch=given[1])

    scores = {}
    for way in "given", "not given":
        table = annotated(~is_new, way)
        scores[f"grouped, {way}"] = float(table["new_group"].notna().mean())
        scores[f"unassigned, {way}"] = float((table["cluster"] < 0).mean())
        if len(types) > 2:
            table = annotated(~is_new & ~is_novel, way)
            scores[f"found, {way}"] = float((table["cluster"][is_novel[is_new]] < 0).mean())
    return scores


def _lacking(run: Run) -> Result:
    X = read_labelled(*run.case.name.split(":")).features
    n_rows, width = X.shape
    if width < 5:
        return {}
    order = np.random.default_rng(0).permutation(width)
    kept = {f"{share:.0%}": order[round(share * width) :] for share in (0, *ABSENT)}
    is_table = isinstance(X, pd.DataFrame)
    if not is_table:
        kept["commonest"] = np.argsort(-X.mean(axis=0))[width // 50 + 1 :]
        X = AnnData(X, var=pd.DataFrame(index=[f"gene{at}" for at in range(width)]))
    is_fitted = _drawn(n_rows)
    model = MultiViewClustering(random_state=run.seed).fit(X[is_fitted])
    new = X[~is_fitted]
    whole = _annotated(model, new)
    scores = {}
    for name, columns in kept.items():
        table = _annotated(model, new.iloc[:, columns] if is_table else new[:, columns].copy())
        scores[f"{name}|same cluster"] = float((table["cluster"] == whole["cluster"]).mean())
        scores[f"{name}|confidence"] = float(table["confidence"].mean())
        scores[f"{name}|in a new group"] = float(table["new_group"].notna().mean())
    return scores


if __name__ == "__main__":
    main(groups, batches, lacking, preload=["nearkin.estimators.base"])
