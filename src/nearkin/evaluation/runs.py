"""Repeated runs: every method on every pattern of gaps, for every seed."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from time import perf_counter, process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import nearkin
from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError, import_extra
from nearkin.estimators.base import Clusterer
from nearkin.estimators.parameters import check_parameters
from nearkin.evaluation.baseline import MeanFillKMeans
from nearkin.evaluation.metrics import score
from nearkin.evaluation.missing import hide_views
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.samples import by_id
from nearkin.preprocessing.overlap import check_overlap

METHODS = ("auto", "active", "ccgc", "kmeans")
TRAINED = ("active", "ccgc")


def evaluate(
    X: Any,
    labels: Any,
    *,
    methods: Sequence[str] | Mapping[str, Any] = ("auto", "kmeans"),
    paired: Sequence[float] = (),
    removed: Sequence[float] = (),
    seeds: int | Iterable[int] = 3,
    n_clusters: int | tuple[int, int] | str | None = None,
    present: Any = None,
    adjacency: Any = None,
    batch: Any = None,
    callback: Callable[[dict[str, Any]], None] | None = None,
) -> pd.DataFrame:
    """Fit and score each method on each pattern of gaps, and return a row per run.

    The whole grid is checked before the first fit. If a later fit is refused all the same, it is
    left out with a warning, and the finished ones are kept.

    Parameters
    ----------
    X : matrix, views, graph object or None
        The data, as the estimators' ``fit`` takes it.
    labels : array or Series
        The known classes: by position, or a Series by id. They only score the results and,
        unless ``n_clusters`` is given, count the clusters.
    methods : list or dict, default=("auto", "kmeans")
        Names ("auto", "active", "ccgc", "kmeans"), or titles mapped to names or to nearkin
        estimators, which are cloned.
    paired, removed : list of float
        Each share is one case, as in ``simulate_missing``. With neither, the data is used as given.
    seeds : int or list of int, default=3
        A count, or the seeds. One draws both the gaps and the fit, so all methods meet the same
        gaps.
    n_clusters : int, (int, int), "auto" or None
        By default, the number of classes.
    present, adjacency, batch : optional
        As in the estimators' ``fit``.
    callback : callable, optional
        Gets each row, as a dict, when it is finished.

    Returns
    -------
    DataFrame
        The columns are case, method, seed, acc, nmi, ari, f1 (as fractions), seconds and
        cpu_seconds.

    Examples
    --------
    >>> from nearkin.evaluation import evaluate, make_planted_views
    >>> views, labels = make_planted_views(60, 3, n_features=8, paired=1, random_state=0)
    >>> evaluate(views, labels, paired=[0.8], seeds=1)[["case", "method"]]
             case  method
    0  0.8 paired    auto
    1  0.8 paired  kmeans
    """
    dataset = as_dataset(X, present=present, adjacency=adjacency, batch=batch)
    truth = _align_labels(labels, dataset.ids)
    cases = _name_cases(paired, removed)
    seeds = list(range(seeds) if isinstance(seeds, int) else dict.fromkeys(seeds))
    if not isinstance(methods, Mapping):
        methods = {name: name for name in ([methods] if isinstance(methods, str) else methods)}
    if not seeds or not methods:
        raise InputError("There is nothing to run. Give at least one method and one seed.")
    estimators = {
        title: make_estimator(method, dataset) if isinstance(method, str) else method
        for title, method in methods.items()
    }
    if n_clusters is None:
        n_clusters = count_classes(truth)
    has_kmeans = any(isinstance(one, MeanFillKMeans) for one in estimators.values())
    if has_kmeans and isinstance(n_clusters, str | tuple):
        raise InputError("kmeans cannot choose the number of clusters. Give one, or leave it out.")
    _check_grid(dataset, cases, seeds, estimators.values())

    rows: list[dict[str, Any]] = []
    for (case, gaps), seed in product(cases.items(), seeds):
        partial = hide_views(dataset, **gaps, random_state=seed) if gaps else dataset
        for title, estimator in estimators.items():
            model = clone(estimator).set_params(n_clusters=n_clusters, random_state=seed)
            try:
                scores = fit_and_score(model, partial, truth)
            except InputError as error:
                message = f"{title} ({case}, seed {seed}): {error}"
                if not rows:
                    raise InputError(message) from error
                warnings.warn(f"Left out {message}", UserWarning, stacklevel=2)
                continue
            rows.append({"case": case, "method": title, "seed": seed, **scores})
            if callback:
                callback(rows[-1])
    return pd.DataFrame(rows)


def fit_and_score(model: Any, dataset: Dataset, truth: Array) -> dict[str, float]:
    """Fit the model, which never sees the truth, and return its scores and the fit's seconds."""
    wall = perf_counter()
    cpu = process_time()
    model.fit(dataset)
    times = {"seconds": perf_counter() - wall, "cpu_seconds": process_time() - cpu}
    return score(truth, model.labels_) | times


def make_estimator(method: str, dataset: Dataset, **params: Any) -> Any:
    """The estimator that a method's name means for this kind of data."""
    has_graph = dataset.adjacency is not None
    if method == "spatial" and dataset.coordinates is not None:
        return nearkin.SpatialClustering(**params)
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    if method == "auto":
        return (nearkin.GraphClustering if has_graph else nearkin.MultiViewClustering)(**params)
    if method == "kmeans":
        if not dataset.views:
            raise InputError("kmeans needs features, and this graph has none. Leave kmeans out.")
        return MeanFillKMeans(**params)
    if has_graph != (method == "ccgc"):
        cure = "takes no graph. Use ccgc" if has_graph else "needs a graph. Give one, or use active"
        raise InputError(f"{method} {cure}.")
    import_extra("torch", method.upper())
    return (nearkin.CCGC if has_graph else nearkin.ACTIVE)(**params)


def count_classes(truth: Array) -> int:
    return int(pd.Series(truth).nunique())


def _check_grid(
    dataset: Dataset, cases: Mapping[str, Any], seeds: Sequence[int], estimators: Iterable[Any]
) -> None:
    """Refuse now what a fit would refuse later. The baseline needs no overlap of the views."""
    clusterers = [model for model in estimators if isinstance(model, Clusterer)]
    for model in clusterers:
        check_parameters(model.get_params())
    if clusterers:
        _check_overlap_quietly(dataset)
    for (case, gaps), seed in product(cases.items(), seeds):
        partial = hide_views(dataset, **gaps, random_state=seed) if gaps else None
        try:
            if partial is not None and clusterers:
                _check_overlap_quietly(partial)
        except InputError as error:
            raise InputError(
                f"The case {case} leaves no sample that connects the views, so their clusters "
                "cannot be matched. Remove a smaller share, or keep more samples paired."
            ) from error


def _check_overlap_quietly(dataset: Dataset) -> None:
    with warnings.catch_warnings(action="ignore"):  # Each fit gives them again.
        check_overlap(dataset)


def _name_cases(paired: Sequence[float], removed: Sequence[float]) -> dict[str, dict[str, float]]:
    cases = {
        f"{share:g} {name}": {name: share}
        for name, shares in (("paired", paired), ("removed", removed))
        for share in np.atleast_1d(shares).tolist()
    }
    return cases or {"as given": {}}


def _align_labels(labels: Any, ids: pd.Index) -> Array:
    labels = by_id(labels, ids, "labels")
    if np.shape(labels) != (len(ids),):
        raise InputError(
            f"The labels have shape {np.shape(labels)}, but there are {len(ids):,} samples. "
            "Give one label for each sample."
        )
    truth = pd.Series(labels).to_numpy()
    if (n_classes := count_classes(truth)) < 2:
        raise InputError(
            f"The labels give these samples {n_classes} class(es), and scoring needs two or more. "
            f"Check the label column, and that its ids are the data's, such as {ids[0]!r}."
        )
    return truth
