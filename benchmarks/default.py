"""The default method beyond its suite scores: prediction, seeds, noise and nuisances."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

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
from benchmarks.harness.pages import means
from nearkin import MultiViewClustering
from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.evaluation import accuracy
from nearkin.ingest.read import read_graph, read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.numerics.rows import dense

SUITES = (*VIEW_SUITE, *GRAPH_SUITE)
FEATURELESS = (Case("cora"), Case("citeseer"), Case("amap"))
BOOKS = Case("political books")


def hold_out(run: Run) -> Result:
    """A task: fit 80% of the samples, and predict the rest, in a graph through their edges."""
    dataset, truth = run.case.load(run.seed)
    new, old = np.split(np.arange(len(dataset)), [len(dataset) // 5])
    model, result = fit_model(run, dataset.take(old), truth[old])
    links = {} if dataset.adjacency is None else {"links": dataset.adjacency[new][:, old]}
    return result | {"predicted": accuracy(truth[new], model.predict(dataset.take(new), **links))}


def prediction(bench: Bench) -> Page:
    """Held-out samples

    The ACC of the 80% that were fitted, and of the 20% that were then predicted.
    """
    runs = bench.grid(SUITES, "auto", n_seeds=3, task=hold_out)
    table = 100 * pd.DataFrame(
        {"fitted": means(runs)["auto"], "predicted": means(runs, "predicted")["auto"]}
    )
    table.loc["mean"] = table.mean()
    yield table.round(1).reset_index()


def two_seeds(run: Run) -> Result:
    """A task: fits of the same data from two seeds."""
    dataset, truth = run.case.load(run.seed)
    first, second = (fit_model(run, dataset, truth, random_state=seed)[0] for seed in (0, 1))
    return {"agreement": adjusted_rand_score(first.labels_, second.labels_)}


def seeds(bench: Bench) -> Page:
    """Agreement between seeds

    The ARI between two fits of the same data, with the number of clusters given.
    """
    runs = bench.grid(SUITES, "auto", n_seeds=1, task=two_seeds)
    yield runs[["case", "agreement"]].round(2)
    yield f"The mean is **{runs['agreement'].mean():.2f}**."


def fit_noise(run: Run) -> Result:
    """A task: what is found in one Gaussian with the covariance of a study's first view."""
    real = dense(_first_view(run.case))
    mixing = np.random.default_rng(run.seed).normal(size=(len(real), len(real)))
    drawn = real.mean(axis=0) + mixing @ (real - real.mean(axis=0)) / np.sqrt(len(real) - 1)
    given, free = (MultiViewClustering(k, random_state=0).fit(drawn) for k in (3, "auto"))
    return {"called stable": given.diagnose(drawn).stable, "one cluster": free.n_clusters_ == 1}


def _first_view(case: Case) -> Matrix:
    path = next(data_folder().glob(f"data/studies/{case.name}.h5mu"), None)
    view = (read_views([path], ReadOptions()).dataset if path else case.load(0)[0]).views[0]
    return view.values[view.present]


def noise(bench: Bench) -> Page:
    """Data without clusters

    Each draw is one Gaussian with the size and the covariance of a study's mRNA. It is fitted with
    three clusters, which `diagnose` may call stable, and with the automatic number.
    """
    runs = bench.grid(map(Case, ("tcga_breast", "tcga_gbm")), "auto", n_seeds=20, task=fit_noise)
    draws = runs.groupby("case")
    yield draws[["called stable", "one cluster"]].sum().assign(draws=draws.size()).reset_index()


def halve_features(run: Run) -> Result:
    dataset, truth = run.case.load(run.seed)
    view = replace(dataset.views[0], present=np.arange(len(dataset)) % 2 == 0)
    return fit_model(run, replace(dataset, views=(view,)), truth)[1]


def featureless(bench: Bench) -> Page:
    """Graphs with half of the feature rows removed"""
    runs = bench.grid(FEATURELESS, "auto", n_seeds=3, task=halve_features)
    yield (100 * means(runs)["auto"]).round(1).reset_index(name="ACC")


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

    ACC without and with each nuisance.
    """
    runs = bench.run(
        Run(case, "auto", seed, {"nuisance": name}, disturb, name)
        for name, (case, _) in NUISANCES.items()
        for seed in bench.seeds(3)
    ).rename(columns={"method": "nuisance", "acc": "with"})
    table = 100 * runs.groupby(["case", "nuisance"], sort=False)[["without", "with"]].mean()
    yield table.round(1).reset_index()


if __name__ == "__main__":
    main(prediction, seeds, noise, featureless, nuisances, preload=["nearkin.estimators.base"])
