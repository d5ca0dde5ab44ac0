"""`nearkin evaluate`: methods compared on data with known classes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearkin.cli.options import (
    Device,
    Folder,
    Force,
    Printing,
    Text,
    Texts,
    Threads,
    flag,
    parse_n_clusters,
    parse_settings,
)
from nearkin.cli.reading_options import Edges, Files, Roles, read_options
from nearkin.cli.terminal import table
from nearkin.data.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from nearkin.cli.job import Job
    from nearkin.data.dataset import Dataset, Study
    from nearkin.ingest.options import ReadOptions

_PANEL = "Experiment"
_OUTPUTS = ("runs.csv", "summary.csv", "comparison.html")
_UNFINISHED = "unfinished-runs.csv"


def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILES]...", help="The views, or the features of --graph."),
    ] = None,
    *,
    graph: Annotated[Path | None, flag(_PANEL, "--graph FILE", "The graph, if any.")] = None,
    methods: Annotated[
        Texts,
        flag(_PANEL, "--method NAME", "auto and kmeans (the default), active, ccgc. Repeats."),
    ] = None,
    paired: Annotated[
        list[float] | None,
        flag(_PANEL, "--paired SHARE", "Keep this share of the samples complete. Repeats."),
    ] = None,
    removed: Annotated[
        list[float] | None,
        flag(_PANEL, "--removed SHARE", "Take this share from each view. Repeats."),
    ] = None,
    seeds: Annotated[int, flag(_PANEL, "--seeds N", "Run with seeds 0 to N - 1.", min=1)] = 3,
    n_clusters: Annotated[
        Text, flag(_PANEL, "-k --n-clusters N|auto", "As many as the classes if not given.")
    ] = None,
    settings: Annotated[
        Texts, flag(_PANEL, "--set NAME=VALUE", "For each method with that parameter. Repeats.")
    ] = None,
    device: Device = None,
    threads: Threads = None,
    roles: Roles,
    files: Files,
    edges: Edges,
    folder: Folder = Path("evaluation"),
    force: Force = False,
    printing: Printing,
) -> None:
    """Compare methods on data with known classes, over simulated gaps and seeds."""
    from threadpoolctl import threadpool_limits

    from nearkin import evaluation
    from nearkin.cli.job import Job
    from nearkin.evaluation.runs import TRAINED
    from nearkin.evaluation.tables import format_summary

    inputs = [*filter(None, [graph]), *(paths or ())]
    options = read_options(roles, files, edges)
    trains = any(m in TRAINED for m in methods or ())
    job = Job("evaluate", inputs, options, folder, printing, force, joins_group=trains)
    params = parse_settings(settings) | ({"device": device} if device else {})
    plan: dict[str, Any] = {
        "paired": paired or [],
        "removed": removed or [],
        "seeds": seeds,
        "n_clusters": None if n_clusters is None else parse_n_clusters(n_clusters),
    }
    with job.claiming(_OUTPUTS), threadpool_limits(threads):
        with job.terminal.step("reading"):
            study = _read(paths or [], graph, options)
        job.describe(study)
        estimators = _make_estimators(methods, params, study.dataset)
        n_runs = len(estimators) * seeds * (len(set(paired or ())) + len(set(removed or ())) or 1)
        runs = _run_grid(job, study, estimators, plan, n_runs)
        summary = evaluation.summarize(runs)
        job.record["settings"] = {"methods": list(estimators), **plan, "parameters": params}
        job.record["summary"] = summary.to_dict("records")
        if job.terminal.is_first_rank:
            _write(job, runs, summary, n_runs - len(runs))
    # Without the spaces, the table fits in 80 columns.
    shown = format_summary(summary).drop(columns="seeds").replace(" ± ", "±", regex=True)
    job.terminal.result(
        job.record,
        table(list(shown), shown.itertuples(index=False)),
        f"Percent, over {seeds} seed(s). Open {folder / 'comparison.html'} for the plots.",
    )
    if len(runs) < n_runs:
        raise InputError(
            f"{n_runs - len(runs)} of {n_runs} fits failed, as the warnings say. "
            f"The results of the others are in {folder}."
        )


def _run_grid(
    job: "Job", study: "Study", estimators: dict[str, Any], plan: dict[str, Any], n_runs: int
) -> "pd.DataFrame":
    """The finished fits are on disk at any moment, beside the folder's earlier result."""
    import pandas as pd

    from nearkin import evaluation
    from nearkin.output.results import write_table
    from nearkin.persistence.archive import atomic_file

    finished: list[dict[str, Any]] = []

    def keep(row: dict[str, Any]) -> None:
        finished.append(row)
        update(completed=len(finished), total=n_runs)
        if job.terminal.is_first_rank:
            with atomic_file(job.folder / _UNFINISHED) as path:
                write_table(path, pd.DataFrame(finished))

    try:
        with job.terminal.step("fitting") as update:
            return evaluation.evaluate(
                study.dataset, study.labels, methods=estimators, callback=keep, **plan
            )
    except BaseException:
        if finished:
            job.terminal.warn(f"The fits that had finished are in {job.folder / _UNFINISHED}.")
        raise


def _read(paths: list[Path], graph: Path | None, options: "ReadOptions") -> "Study":
    from nearkin.ingest.read import read_graph, read_views

    if not paths and not graph:
        raise InputError("Name the files of the views, or a graph with --graph FILE.")
    study = read_graph(graph, paths, options) if graph else read_views(paths, options)
    if study.labels is None:
        raise InputError(
            "There are no known classes to score against. Name their column with --label-column, "
            "and if it is in a file of its own, give that with --metadata."
        )
    return study


def _make_estimators(methods: Texts, params: dict[str, Any], dataset: "Dataset") -> dict[str, Any]:
    """Each method, with those of the parameters that it has."""
    from nearkin.evaluation.runs import make_estimator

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


def _write(job: "Job", runs: "pd.DataFrame", summary: "pd.DataFrame", n_failed: int) -> None:
    from nearkin.output.results import write_table
    from nearkin.report.comparison import write_comparison

    with job.writing() as stage:
        write_table(stage / "runs.csv", runs)
        write_table(stage / "summary.csv", summary)
        page = stage / "comparison.html"
        write_comparison(page, runs, job.inputs, job.terminal.warnings, n_failed)
    (job.folder / _UNFINISHED).unlink(missing_ok=True)
