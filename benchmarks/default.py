"""The default method beyond its suite scores: gaps, nuisances, prediction and automatic choices."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import (
    GRAPH_SUITE,
    VIEW_SUITE,
    Bench,
    Case,
    Page,
    Result,
    Run,
    fit_model,
    main,
)
from benchmarks.harness.cases import data_folder
from benchmarks.harness.pages import means, yes_no
from nearkin.core.rows import dense
from nearkin.data.dataset import Array, Dataset, View
from nearkin.evaluation import accuracy
from nearkin.io.reading import ReadOptions, read_graph

SUITES = (*VIEW_SUITE, *GRAPH_SUITE)
# The ACC of the plain recipe that the default method grew from, in the order of SUITES.
RECIPE = (
    *(94.9, 87.7, 48.1, 52.0, 72.3, 36.7, 25.3, 70.8, 91.8, 96.8, 91.7, 90.8),
    *(72.9, 69.0, 73.8, 91.3, 72.8, 54.0, 63.6, 46.4, 76.2, 91.4, 34.2),
)
FEATURELESS = {"cora": 71, "citeseer": 64, "amap": 72}
IMPUTED = {VIEW_SUITE[0]: 0.91, VIEW_SUITE[8]: 0.60, VIEW_SUITE[3]: 0.66}
BOOKS = Case("political books")


def recipe(bench: Bench) -> Page:
    """Each case against the plain recipe

    No case should be more than 3 ACC below the recipe. The recipe's figures were not rerun.
    """
    ours = 100 * means(bench.grid(SUITES, "auto", n_seeds=3))["auto"]
    table = pd.DataFrame({"ACC": ours, "recipe": RECIPE, "difference": ours - RECIPE}).round(1)
    yield table.assign(met=(table["difference"] >= -3).map(yes_no)).reset_index()


def hold_out(run: Run) -> Result:
    """A task: fit 80% of the samples, and predict the rest, in a graph through their edges."""
    dataset, truth = run.case.load(run.seed)
    new, old = np.split(np.arange(len(dataset)), [len(dataset) // 5])
    model, result = fit_model(run, dataset.take(old), truth[old])
    links = {} if dataset.adjacency is None else {"links": dataset.adjacency[new][:, old]}
    return result | {"predicted": accuracy(truth[new], model.predict(dataset.take(new), **links))}


def prediction(bench: Bench) -> Page:
    """Held-out samples

    The ACC of predicted samples should be within 3 of the fitted ones'.
    """
    runs = bench.grid(SUITES, "auto", n_seeds=3, task=hold_out)
    table = 100 * pd.DataFrame(
        {"fitted": means(runs)["auto"], "predicted": means(runs, "predicted")["auto"]}
    )
    table.loc["mean"] = table.mean()
    met = (table["predicted"] >= table["fitted"] - 3).map(yes_no)
    yield table.round(1).assign(met=met).reset_index()


def confident_half(run: Run) -> Result:
    dataset, truth = run.case.load(run.seed)
    model, result = fit_model(run, dataset, truth)
    half = np.argsort(-model.confidence_)[: len(truth) // 2]
    return result | {"half": accuracy(truth[half], model.labels_[half])}


def confidence(bench: Bench) -> Page:
    """The more confident half

    On the graph suite its ACC should be 12 above the whole's.
    """
    runs = bench.grid(GRAPH_SUITE, "auto", n_seeds=3, task=confident_half)
    gain = 100 * (runs["half"] - runs["acc"]).mean()
    yield f"The mean gain is **{gain:.1f}** (met: {yes_no(gain >= 12)})."


def count_clusters(run: Run) -> Result:
    dataset, truth = run.case.load(run.seed)
    model, result = fit_model(run, dataset, truth, n_clusters="auto")
    return result | {"found": model.n_clusters_, "classes": len(np.unique(truth))}


def counts(bench: Bench) -> Page:
    """The automatic number of clusters

    It should be within 1, or 25%, of the number of classes in 16 of the 23 cases. The rule was
    chosen on these cases.
    """
    runs = bench.grid(SUITES, "auto", n_seeds=3, task=count_clusters)
    close = (runs["found"] - runs["classes"]).abs() <= np.maximum(1, runs["classes"] / 4)
    found = runs.groupby(["case", "classes"], sort=False)["found"]
    yield found.agg(lambda counts: ", ".join(map(str, counts))).reset_index()
    hits = close.groupby(runs["seed"]).sum()
    met = yes_no(hits.mean() >= 16)
    yield f"Close, by seed: {hits.tolist()}; mean **{hits.mean():.1f}** (met: {met})."


def halve_features(run: Run) -> Result:
    dataset, truth = run.case.load(run.seed)
    view = replace(dataset.views[0], present=np.arange(len(dataset)) % 2 == 0)
    return fit_model(run, replace(dataset, views=(view,)), truth)[1]


def featureless(bench: Bench) -> Page:
    """Graphs with half of the feature rows removed"""
    runs = bench.grid(map(Case, FEATURELESS), "auto", n_seeds=3, task=halve_features)
    table = pd.DataFrame({"ACC": 100 * means(runs)["auto"], "target": FEATURELESS})
    yield (
        table.round(1)
        .assign(met=(table["ACC"] >= table["target"]).map(yes_no))
        .reset_index(names="case")
    )


def _load(run: Run) -> tuple[Dataset, Array]:
    if run.case != BOOKS:
        return run.case.load(run.seed)
    folder = data_folder() / "files/graphs/gephi"
    options = ReadOptions(label_column="political_ideology")
    study = read_graph(
        folder / "political-books-edges.csv", [folder / "political-books-nodes.csv"], options
    )
    return study.dataset, np.asarray(study.labels)


def _with_view(dataset: Dataset, values: Array) -> Dataset:
    view = View("nuisance", values, np.ones(len(dataset), bool))
    return replace(dataset, views=(*dataset.views, view))


def _shifted(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Half of the samples move by one deviation in every column, up or down."""
    batch = rng.integers(2, size=len(dataset))
    views = []
    for view in dataset.views:
        shift = np.nanstd(view.values, axis=0) * rng.choice([-1, 1], view.values.shape[1])
        views.append(
            replace(view, values=view.values + batch[:, None] * shift, batch=batch.astype(str))
        )
    return replace(dataset, views=tuple(views))


NUISANCES: dict[str, tuple[Case, Callable[[Dataset, np.random.Generator], Dataset]]] = {
    "a view of 2,000 noise columns": (
        VIEW_SUITE[8],
        lambda d, rng: _with_view(d, rng.normal(size=(len(d), 2000))),
    ),
    "a random two-valued column as a view": (
        VIEW_SUITE[11],
        lambda d, rng: _with_view(d, rng.integers(2, size=(len(d), 1)) * 1.0),
    ),
    "a batch shift, batch given": (VIEW_SUITE[11], _shifted),
    "three random columns": (BOOKS, lambda d, rng: _with_view(d, rng.normal(size=(len(d), 3)))),
}


def disturb(run: Run) -> Result:
    """A task: the ACC without and with the nuisance that `run.params` names."""
    dataset, truth = _load(run)
    disturbed = NUISANCES[run.params["nuisance"]][1](dataset, np.random.default_rng(run.seed))
    without, with_it = (
        fit_model(replace(run, params={}), d, truth)[1] for d in (dataset, disturbed)
    )
    return with_it | {"without": without["acc"]}


def nuisances(bench: Bench) -> Page:
    """Noise views and batch shifts

    ACC should stay within 3 of that without the nuisance.
    """
    runs = bench.run(
        Run(case, "auto", seed, {"nuisance": name}, disturb, name)
        for name, (case, _) in NUISANCES.items()
        for seed in bench.seeds(3)
    ).rename(columns={"method": "nuisance", "acc": "with"})
    table = 100 * runs.groupby(["case", "nuisance"], sort=False)[["without", "with"]].mean()
    yield (
        table.round(1).assign(met=(table["with"] >= table["without"] - 3).map(yes_no)).reset_index()
    )


def fill_views(run: Run) -> Result:
    """A task: the imputed rows' RMSE over that of the column means, as a mean over the views."""
    dataset, truth = run.case.load(run.seed)
    model, result = fit_model(run, dataset, truth)
    whole, ratios = Case(run.case.name).load(run.seed)[0], []
    for view, filled, true in zip(
        dataset.views, model.impute(dataset).views, whole.views, strict=True
    ):
        values, absent = dense(true.values), ~view.present
        guesses = filled.values[absent], values[view.present].mean(axis=0)
        ours, by_mean = (np.linalg.norm(guess - values[absent]) for guess in guesses)
        ratios.append(ours / by_mean)
    return result | {"ratio": float(np.mean(ratios))}


def imputation(bench: Bench) -> Page:
    """Imputation

    The RMSE of the imputed rows in the original units, over that of filling with the column means,
    as a mean over the views.
    """
    runs = bench.grid(IMPUTED, "auto", n_seeds=3, task=fill_views)
    table = pd.DataFrame({"ratio": means(runs, "ratio")["auto"], "target": list(IMPUTED.values())})
    yield table.round(3).assign(met=(table["ratio"] <= table["target"]).map(yes_no)).reset_index()


if __name__ == "__main__":
    experiments = (recipe, prediction, confidence, counts, featureless, nuisances, imputation)
    main(*experiments, preload=["nearkin.estimators.auto"])
