"""Repeated runs: every method on every pattern of gaps for every seed, and their summary."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import joblib
import numpy as np
import pandas as pd

import nearkin
from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError, import_extra
from nearkin.estimators.base import Clusterer
from nearkin.estimators.parameters import check_parameters
from nearkin.evaluation.adapters import configured, find_clusters, load_method, settings_text
from nearkin.evaluation.metrics import METRICS, score
from nearkin.evaluation.missing import hide_views
from nearkin.ingest.containers import labels_by_id
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.names import unique_names
from nearkin.persistence.archive import atomic_file
from nearkin.preprocessing.weighting import check_overlap

TRAINED = frozenset({"active", "ccgc"})  # They need PyTorch.
_RESTARTS = 3  # Of the baseline.
_HALF_UP = 1e-12  # So that a published 28.15, which no float is exactly, shows as 28.2.


def evaluate(
    X: Any,
    labels: Any = None,
    *,
    methods: Sequence[Any] | Mapping[str, Any] = ("auto", "kmeans"),
    paired: Sequence[float] = (),
    removed: Sequence[float] = (),
    seeds: int | Iterable[int] = 3,
    n_clusters: int | tuple[int, int] | str | None = None,
    callback: Callable[[dict[str, Any]], None] | None = None,
    resume: Path | str | None = None,
    **arguments: Any,
) -> pd.DataFrame:
    """Fit and score each method on each pattern of gaps, and return a row per run.

    The whole grid is checked before the first fit. A fit that fails all the same is left out with
    a warning, and the others go on. It is an error only if all fail.

    Parameters
    ----------
    X : matrix, views, graph object, str or None
        The data, as the estimators' ``fit`` takes it, or a name that ``nearkin.datasets.fetch``
        knows.
    labels : array or Series
        The known classes: by position, or a Series by id. They only score the results and,
        unless ``n_clusters`` is given, count the clusters. A public set has its own.
    methods : list or dict, default=("auto", "kmeans")
        The methods, or titles mapped to them. Each is a name ("auto", "active", "ccgc",
        "kmeans"), an estimator of nearkin or scikit-learn, a function that returns each sample's
        cluster, or the "module:name" of one of those. A function's parameters, and those of a
        foreign ``fit``, are filled by name. The first is the list of views if it is called
        ``views`` or ``Xs``, the graph if it is called ``adjacency``, and otherwise one standardised
        matrix with means in its gaps. Others may be ``present``, ``adjacency``, ``n_clusters``
        and ``random_state``.
    paired, removed : list of float
        Each share is one case, as in ``simulate_missing``. With neither, the data is used as given.
    seeds : int or list of int, default=3
        A count, or the seeds. One draws both the gaps and the fit, so all methods meet the same
        gaps.
    n_clusters : int, (int, int), "auto" or None
        By default, the number of classes.
    callback : callable, optional
        Gets each row, as a dict, when it is finished.
    resume : path, optional
        A folder that keeps each finished fit's scores, and the checkpoint of one in training. A
        call with the same data, settings and version of nearkin goes on from there. It cannot
        notice a change to the code of your own method.
    **arguments
        The other data that the estimators' ``fit`` takes, such as ``present``, ``adjacency`` and
        ``batch``. nearkin's estimators also get a graph's relations, direction and kinds of node.

    Returns
    -------
    DataFrame
        The columns are case, method, seed, acc, nmi, ari, f1 (as fractions), seconds,
        cpu_seconds and settings: the preset, and each parameter that is not at its default.

    Examples
    --------
    >>> from nearkin.evaluation import evaluate, make_planted_views
    >>> views, labels = make_planted_views(60, 3, n_features=8, paired=1, random_state=0)
    >>> evaluate(views, labels, paired=[0.8], seeds=1)[["case", "method"]]
             case  method
    0  0.8 paired    auto
    1  0.8 paired  kmeans
    """
    if isinstance(X, str) and labels is None:
        from nearkin.datasets import shuffled_study  # Slow to import.

        study = shuffled_study(X)
        X = study.dataset
        labels = study.labels
    dataset = as_dataset(X, **arguments)
    truth = _align_labels(labels, dataset.ids)
    cases = name_cases(paired, removed)
    seeds = list(range(seeds) if isinstance(seeds, int) else dict.fromkeys(seeds))
    estimators = titled_methods(methods, dataset)
    if not seeds or not estimators:
        raise InputError("There is nothing to run. Give at least one method and one seed.")
    if n_clusters is None:
        n_clusters = truth.nunique()
    from sklearn.cluster import KMeans  # Slow to import.

    has_kmeans = any(isinstance(one, KMeans) for one in estimators.values())
    if has_kmeans and isinstance(n_clusters, str | tuple):
        raise InputError("kmeans cannot choose the number of clusters. Give one, or leave it out.")
    _check_grid(dataset, cases, seeds, estimators.values())

    data_key = resume and joblib.hash((nearkin.__version__, dataset, truth, n_clusters))
    rows: list[dict[str, Any]] = []
    for case, seed, partial in grid(dataset, cases, seeds):
        for title, estimator in estimators.items():
            model = configured(estimator, {"n_clusters": n_clusters, "random_state": seed})
            run = {"case": case, "method": title, "seed": seed}
            settings = settings_text(estimator)
            try:
                if resume:
                    path = Path(resume, joblib.hash(repr((data_key, run, settings))))
                    scores = _kept_scores(path, model, partial, truth, seed)
                else:
                    scores = fit_and_score(model, partial, truth, seed)
            except Exception as error:  # Anyone's method may raise anything.
                cause = error if isinstance(error, InputError) else repr(error)
                failure = f"{title} ({case}, seed {seed}): {cause}"
                last_error = error
                warnings.warn(f"Left out {failure}", stacklevel=2)
                continue
            rows.append({**run, **scores, "settings": settings})
            if callback:
                callback(rows[-1])
    if not rows:
        raise InputError(f"Every fit failed. The last was {failure}") from last_error
    return pd.DataFrame(rows)


def summarize(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the spread of repeated runs.

    Parameters
    ----------
    runs : DataFrame
        What ``evaluate`` returns.

    Returns
    -------
    DataFrame
        A row per case and method: the number of ``seeds``, the mean of each score and of
        ``seconds``, and beside each its ``_std``. That is the sample standard deviation, and NaN
        for a single seed. ``winner`` is True for the method with the case's highest mean ACC,
        and ``settings`` are those of the runs.

    Examples
    --------
    >>> from nearkin.evaluation import evaluate, make_planted_views, summarize
    >>> views, classes = make_planted_views(60, 2, paired=1, random_state=0)
    >>> summary = summarize(evaluate(views, classes, methods=["kmeans"], seeds=2))
    >>> summary[["method", "seeds", "acc", "acc_std"]]
       method  seeds  acc  acc_std
    0  kmeans      2  1.0      0.0
    """
    groups = runs.groupby(["case", "method"], sort=False)
    summary = groups["acc"].count().to_frame("seeds")
    for measure in (*METRICS, "seconds"):
        summary[measure] = groups[measure].mean()
        summary[f"{measure}_std"] = groups[measure].std()
    summary["winner"] = summary["acc"] == summary.groupby("case")["acc"].transform("max")
    if "settings" in runs:
        summary["settings"] = groups["settings"].first()
    return summary.reset_index()


def format_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary as text, with scores in percent as "mean ± spread"."""
    table = summary[["case", "method"]].astype(str)
    table["seeds"] = summary["seeds"].map("{:.0f}".format, na_action="ignore")
    for metric in METRICS:
        table[metric.upper()] = list(map(format_score, summary[metric], summary[f"{metric}_std"]))
    table["seconds"] = summary["seconds"].map("{:.2f}".format, na_action="ignore")
    return table.fillna("-")


def format_score(mean: float, spread: float = np.nan) -> str:
    """In percent, without the sign."""
    if pd.isna(mean):
        return "-"
    shares = [f"{share + _HALF_UP:.1%}" for share in (mean, spread) if pd.notna(share)]
    return " ± ".join(shares).replace("%", "")


def fit_and_score(model: Any, dataset: Dataset, truth: Any, seed: int = 0) -> dict[str, float]:
    """Fit the model, which never sees the truth, and return its scores and the fit's seconds."""
    wall = perf_counter()
    cpu = process_time()
    clusters = find_clusters(model, dataset, seed)
    times = {"seconds": perf_counter() - wall, "cpu_seconds": process_time() - cpu}
    return score(truth, clusters) | times


def _kept_scores(path: Path, model: Any, dataset: Dataset, truth: Any, seed: int) -> Any:
    """`fit_and_score`, unless its result is kept at `path`. Training keeps a checkpoint there."""
    result = path.with_suffix(".json")
    if not result.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        checkpoint = path.with_suffix(".checkpoint")
        if isinstance(model, Clusterer):
            model = configured(model, {"checkpoint": checkpoint, "resume": True})
        scores = fit_and_score(model, dataset, truth, seed)
        with atomic_file(result) as temporary:
            temporary.write_text(json.dumps(scores))
        checkpoint.unlink(missing_ok=True)
    return json.loads(result.read_text())


def titled_methods(methods: Any, dataset: Dataset) -> dict[str, Any]:
    """By its title, each method as an estimator or a function."""
    if not isinstance(methods, Mapping):
        listed = [methods] if isinstance(methods, str) or not np.iterable(methods) else [*methods]
        titles = unique_names([getattr(method, "__name__", str(method)) for method in listed])
        methods = dict(zip(titles, listed, strict=True))
    return {
        title: make_estimator(method, dataset)
        if isinstance(method, str) and ":" not in method
        else load_method(method)
        for title, method in methods.items()
    }


def make_estimator(method: str, dataset: Dataset) -> Any:
    """The estimator that a method's name means for this kind of data."""
    has_graph = dataset.adjacency is not None
    match method:
        case "auto":
            return nearkin.GraphClustering() if has_graph else nearkin.MultiViewClustering()
        case "spatial" if dataset.coordinates is not None:
            return nearkin.SpatialClustering()
        case "kmeans":
            if not dataset.presence().any():
                raise InputError("kmeans needs features, and no sample has any. Leave kmeans out.")
            from sklearn.cluster import KMeans  # Slow to import.

            return KMeans(n_init=_RESTARTS)
        case "active":
            if has_graph:
                raise InputError("active takes no graph. Use ccgc.")
            import_extra("torch", "ACTIVE")
            return nearkin.ACTIVE()
        case "ccgc":
            if not has_graph:
                raise InputError("ccgc needs a graph. Give one, or use active.")
            import_extra("torch", "CCGC")
            return nearkin.CCGC()
    raise InputError(
        f"There is no method {method!r}. Choose from auto, active, ccgc, kmeans, or give your own "
        "as module:name."
    )


def name_cases(
    paired: Sequence[float] = (), removed: Sequence[float] = ()
) -> dict[str, dict[str, float]]:
    """By each case's title, the share that `hide_views` takes."""
    cases = {
        f"{share:g} {name}": {name: share}
        for name, shares in (("paired", paired), ("removed", removed))
        for share in np.atleast_1d(shares).tolist()
    }
    return cases or {"as given": {}}


def grid(dataset: Dataset, cases: dict, seeds: Iterable[int]) -> Iterator[tuple[str, int, Dataset]]:
    """Each case and seed, and the data with their gaps."""
    for (case, gaps), seed in product(cases.items(), seeds):
        yield case, seed, hide_views(dataset, **gaps, random_state=seed) if gaps else dataset


def _check_grid(dataset: Dataset, cases: dict, seeds: list, estimators: Iterable[Any]) -> None:
    """Refuse now what a fit would refuse later. The baseline needs no overlap of the views."""
    clusterers = [model for model in estimators if isinstance(model, Clusterer)]
    with warnings.catch_warnings(action="ignore"):  # Each fit gives them again.
        for model in clusterers:
            check_parameters(model.get_params())
        for case, _, partial in grid(dataset, cases, seeds):
            try:
                if clusterers:
                    check_overlap(partial)
            except InputError as error:
                raise InputError(
                    f"In the case {case!r}: {error} If the gaps are simulated, make fewer."
                ) from error


def _align_labels(labels: Any, ids: pd.Index) -> pd.Series:
    truth = pd.Series(labels_by_id(labels, ids, "labels", is_needed=False)).replace("", None)
    if truth.nunique() < 2:
        raise InputError(
            f"The labels give these samples {truth.nunique()} class(es), and scoring needs two or "
            f"more. Check the label column, and that its ids are the data's, such as {ids[0]!r}."
        )
    return truth
