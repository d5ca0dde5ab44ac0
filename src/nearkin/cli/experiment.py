"""nearkin evaluate: methods compared on data with known classes."""

from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from nearkin.cli.flags import Experiment, parse_n_clusters, parse_settings
from nearkin.cli.job import Job
from nearkin.cli.terminal import table
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.evaluation.runs import evaluate, format_summary, make_estimator, name_cases, summarize
from nearkin.ingest.read import read_graph, read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.output.results import write_table
from nearkin.persistence.archive import atomic_file
from nearkin.report.comparison import write_comparison

_PAGE = "comparison.html"
_UNFINISHED = "unfinished-runs.csv"


def compare_and_write(job: Job, paths: list[Path], experiment: Experiment) -> None:
    params = parse_settings(experiment.settings)
    if experiment.device:
        params["device"] = experiment.device
    n_clusters = experiment.n_clusters
    plan: dict[str, Any] = {
        "paired": experiment.paired or [],
        "removed": experiment.removed or [],
        "seeds": experiment.seeds,
        "n_clusters": None if n_clusters is None else parse_n_clusters(n_clusters),
    }
    with job.claiming(["runs.csv", "summary.csv", _PAGE]), threadpool_limits(experiment.threads):
        with job.terminal.step("reading"):
            study = _read(paths, experiment.graph, job.options)
        job.describe(study)
        estimators = _make_estimators(experiment.methods, params, study.dataset)
        n_cases = len(name_cases(plan["paired"], plan["removed"]))
        n_runs = len(estimators) * experiment.seeds * n_cases
        runs = _run_grid(job, study, n_runs, methods=estimators, **plan)
        n_failed = n_runs - len(runs)
        summary = summarize(runs)
        job.record["settings"] = {"methods": list(estimators), **plan, "parameters": params}
        job.record["summary"] = summary.to_dict("records")
        if job.terminal.is_first_rank:
            with job.writing() as stage:
                write_table(stage / "runs.csv", runs)
                write_table(stage / "summary.csv", summary)
                write_comparison(stage / _PAGE, runs, job.inputs, job.terminal.warnings, n_failed)
            (job.folder / _UNFINISHED).unlink(missing_ok=True)
    # Without the spaces, the table fits in 80 columns.
    shown = format_summary(summary).drop(columns="seeds").replace(" ± ", "±", regex=True)
    job.terminal.result(
        job.record,
        table(list(shown), shown.to_numpy()),
        f"Percent, over {experiment.seeds} seed(s). Open {job.folder / _PAGE} for the plots.",
    )
    if n_failed:
        raise InputError(
            f"{n_failed} of {n_runs} fits failed, as the warnings say. "
            f"The results of the others are in {job.folder}."
        )


def _read(paths: list[Path], graph: Path | None, options: ReadOptions) -> Study:
    if not paths and not graph:
        raise InputError("Name the files of the views, or a graph with --graph FILE.")
    study = read_graph(graph, paths, options) if graph else read_views(paths, options)
    if study.labels is None:
        raise InputError(
            "There are no known classes to score against. Name their column with --label-column, "
            "and if it is in a file of its own, give that with --metadata."
        )
    return study


def _make_estimators(
    methods: list[str] | None, params: dict[str, Any], dataset: Dataset
) -> dict[str, Any]:
    """Each method, with those of the parameters that it has."""
    names = methods or (["auto", "kmeans"] if dataset.views else ["auto"])
    estimators = {name: make_estimator(name, dataset) for name in names}
    for name, value in params.items():
        if name in ("n_clusters", "random_state"):
            raise InputError(f"--set cannot give {name}. Use -k and --seeds.")
        takers = [model for model in estimators.values() if name in model.get_params()]
        if not takers:
            raise InputError(f"No method here ({', '.join(names)}) has the parameter {name!r}.")
        for model in takers:
            model.set_params(**{name: value})
    return estimators


def _run_grid(job: Job, study: Study, n_runs: int, **plan: Any) -> pd.DataFrame:
    """The finished fits are on disk at any moment, beside the folder's earlier result."""
    finished = []

    def keep(row: dict[str, Any]) -> None:
        finished.append(row)
        update(completed=len(finished), total=n_runs)
        if job.terminal.is_first_rank:
            with atomic_file(job.folder / _UNFINISHED) as path:
                write_table(path, finished)

    try:
        with job.terminal.step("fitting") as update:
            return evaluate(study.dataset, study.labels, callback=keep, **plan)
    except BaseException:
        if finished:
            job.terminal.warn(f"The fits that had finished are in {job.folder / _UNFINISHED}.")
        raise
