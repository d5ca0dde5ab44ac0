"""nearkin evaluate and nearkin reproduce: methods scored on data with known classes."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
from rich.table import Table
from threadpoolctl import threadpool_limits

from nearkin.cli.flags import Experiment, Reproduction, parse_n_clusters, parse_settings
from nearkin.cli.job import Job
from nearkin.cli.terminal import table
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError, import_extra, listing
from nearkin.datasets import SOURCES, shuffled_study
from nearkin.evaluation.adapters import SET_BY_THE_RUN, configured, taken_settings
from nearkin.evaluation.papers import PAPERS, beside_the_paper
from nearkin.evaluation.runs import (
    evaluate,
    format_summary,
    grid,
    name_cases,
    summarize,
    titled_methods,
)
from nearkin.ingest.read import read_graph, read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.output.results import write_table
from nearkin.persistence.archive import atomic_file
from nearkin.report.comparison import write_comparison

_PAGE = "comparison.html"
_OUTPUTS = ("runs.csv", "summary.csv", _PAGE)
_UNFINISHED = "unfinished-runs.csv"
_FITS = "fits"  # The folder from which `reproduce` resumes.


def compare_and_write(job: Job, paths: list[Path], experiment: Experiment) -> None:
    params = _given_settings(experiment)
    if experiment.by_roles:
        params["by"] = "roles"
    n_clusters = experiment.n_clusters
    plan: dict[str, Any] = {
        "paired": experiment.paired or [],
        "removed": experiment.removed or [],
        "seeds": experiment.seeds,
        "n_clusters": None if n_clusters is None else parse_n_clusters(n_clusters),
    }
    cases = name_cases(plan["paired"], plan["removed"])
    with job.claiming(_OUTPUTS), threadpool_limits(experiment.threads):
        with job.terminal.step("reading"):
            study = _read(paths, experiment.graph, job.options)
        job.describe(study)
        methods = _make_methods(experiment.methods, params, study.dataset)
        n_runs = len(methods) * experiment.seeds * len(cases)
        runs = _run_grid(job, "fitting", study, n_runs, methods=methods, **plan)
        summary = summarize(runs)
        job.record["settings"] = {"methods": list(methods), **plan, "parameters": params}
        masks = _masks(study.dataset, cases, experiment.seeds)
        _write(job, runs, summary, masks, sources=job.inputs, n_failed=n_runs - len(runs))
    shown = format_summary(summary).drop(columns="seeds")
    shown["method"] = shown["method"].mask(summary["winner"], shown["method"] + "*")
    settings = summary[summary["settings"] != ""].groupby("method", sort=False)["settings"].first()
    job.terminal.result(
        job.record,
        _narrow_table(shown),
        *(f"{title}: {text}" for title, text in settings.items()),
        f"Percent, over {experiment.seeds} seed(s). * marks each case's highest ACC. "
        f"Open {job.folder / _PAGE} for the plots.",
    )
    _check_finished(job, len(runs), n_runs)


def reproduce_and_write(job: Job, method: str, names: list[str], asked: Reproduction) -> None:
    paper = PAPERS[method]
    if unknown := set(names) - paper["sets"].keys():
        raise InputError(
            f"{method}'s table has no set {listing(unknown)}. "
            f"Choose from {', '.join(paper['sets'])}."
        )
    import_extra("torch", method.upper())  # Before anything is downloaded.
    sets = {name: paper["sets"][name] for name in names or paper["sets"]}
    params = {"preset": asked.preset} | _given_settings(asked)
    if "by" in params:
        raise InputError("reproduce sets `by` for each set, as its rows say. Use nearkin evaluate.")
    seeds = asked.seeds or paper["seeds"]
    finished = []
    compared = []
    n_runs = 0
    with job.claiming(_OUTPUTS), threadpool_limits(asked.threads):
        for name, entry in sets.items():
            gaps = entry.get("gaps", {})
            n_fits = seeds * len(name_cases(**gaps))
            n_runs += n_fits
            try:
                with job.terminal.step(f"reading {name}"):
                    study = shuffled_study(name)
            except InputError as error:
                job.terminal.warn(f"Left out {name}. {error}")
                continue
            methods = _make_methods([method], entry.get("settings", {}) | params, study.dataset)
            plan = {"methods": methods, "seeds": seeds, "resume": job.folder / _FITS, **gaps}
            runs = _run_grid(job, f"fitting {name}", study, n_fits, **plan)
            finished.append(_of_set(name, runs))
            compared.append(_of_set(name, beside_the_paper(method, name, runs)))
        if not finished:
            raise InputError("No set could be had, as the warnings say.")
        runs = pd.concat(finished)
        summary = pd.concat(compared, ignore_index=True)
        own_remarks = dict.fromkeys(entry["remark"] for entry in sets.values() if "remark" in entry)
        remarks = [*paper["remarks"], *own_remarks]
        job.record["settings"] = {"method": method, "seeds": seeds, "parameters": params}
        job.record["remarks"] = remarks
        page = {"sources": sets, "paper": paper["title"], "remarks": remarks}
        _write(job, runs, summary, {}, n_failed=n_runs - len(runs), **page)
    shown = format_summary(summary)[["case", "method", "ACC", "NMI"]].join(summary["note"])
    given = ", ".join(f"{name}={value}" for name, value in params.items())
    job.terminal.result(
        job.record,
        _narrow_table(shown),
        f"\nPercent. Ours are over {seeds} seed(s), with {given}.",
        *remarks,
        f"Open {job.folder / _PAGE} for the other scores and the plots.",
    )
    _check_finished(job, len(runs), n_runs)


def _given_settings(flags: Experiment | Reproduction) -> dict[str, Any]:
    return parse_settings(flags.settings) | ({"device": flags.device} if flags.device else {})


def _read(paths: list[Path], graph: Path | None, options: ReadOptions) -> Study:
    if not paths and not graph:
        raise InputError("Name the files of the views, or a graph with --graph FILE.")
    if len(paths) == 1 and str(paths[0]) in SOURCES and not paths[0].is_file() and not graph:
        return shuffled_study(str(paths[0]))
    study = read_graph(graph, paths, options) if graph else read_views(paths, options)
    if study.labels is None:
        raise InputError(
            "There are no known classes to score against. Name their column with --label-column, "
            "and if it is in a file of its own, give that with --metadata."
        )
    return study


def _make_methods(
    titles: list[str] | None, params: dict[str, Any], dataset: Dataset
) -> dict[str, Any]:
    """Each method, with those of the parameters that it has, then those after its name."""
    if "" not in sys.path:
        sys.path.append("")  # For a method in the working folder.
    titles = titles or (["auto", "kmeans"] if dataset.views else ["auto"])
    methods = titled_methods({title: title.partition(" ")[0] for title in titles}, dataset)
    methods = _with_settings(methods, params)
    for title, method in methods.items():
        methods |= _with_settings({title: method}, parse_settings(title.split()[1:]))
    return methods


def _with_settings(methods: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    for name in settings:
        if name in SET_BY_THE_RUN:
            raise InputError(f"--set cannot give {name}. Use -k and --seeds.")
        if not any(taken_settings(method, {name: None}) for method in methods.values()):
            raise InputError(f"No method here ({', '.join(methods)}) has the parameter {name!r}.")
    return {title: configured(method, settings) for title, method in methods.items()}


def _run_grid(job: Job, step: str, study: Study, n_runs: int, **plan: Any) -> pd.DataFrame:
    """The finished fits are on disk at any moment, beside the folder's earlier result."""
    finished = []

    def keep(row: dict[str, Any]) -> None:
        finished.append(row)
        update(completed=len(finished), total=n_runs)
        if job.terminal.is_first_rank and "resume" not in plan:
            with atomic_file(job.folder / _UNFINISHED) as path:
                write_table(path, finished)

    try:
        with job.terminal.step(step) as update:
            return evaluate(study.dataset, study.labels, callback=keep, **plan)
    except BaseException:
        if finished and "resume" not in plan:
            job.terminal.warn(f"The fits that had finished are in {job.folder / _UNFINISHED}.")
        raise


def _of_set(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with the set's name in each case."""
    return rows.assign(case=(f"{name} " + rows["case"]).str.removesuffix(" as given"))


def _masks(dataset: Dataset, cases: dict, n_seeds: int) -> dict[str, Any]:
    """By its file's name, each table of the views that the samples kept."""
    with_gaps = {case: gaps for case, gaps in cases.items() if gaps}
    names = [view.name for view in dataset.views]
    return {
        f"masks/{case.replace(' ', '-')}-seed{seed}.csv": pd.DataFrame(
            partial.presence().astype("int8"), dataset.ids, names
        ).reset_index(names="id", allow_duplicates=True)
        for case, seed, partial in grid(dataset, with_gaps, range(n_seeds))
    }


def _write(
    job: Job, runs: pd.DataFrame, summary: pd.DataFrame, masks: dict[str, Any], **page: Any
) -> None:
    job.record["summary"] = summary.to_dict("records")
    if not job.terminal.is_first_rank:
        return
    with job.writing() as stage:
        for name, rows in {"runs.csv": runs, "summary.csv": summary, **masks}.items():
            write_table(stage / name, rows, job.options.raw_ids)
        write_comparison(
            stage / _PAGE, runs, warnings=job.terminal.warnings, summary=summary, **page
        )
    (job.folder / _UNFINISHED).unlink(missing_ok=True)


def _narrow_table(shown: pd.DataFrame) -> Table:
    """Without the spaces in its scores, it fits in 80 columns."""
    return table(list(shown), shown.replace(" ± ", "±", regex=True).to_numpy())


def _check_finished(job: Job, n_finished: int, n_runs: int) -> None:
    if n_finished < n_runs:
        raise InputError(
            f"{n_runs - n_finished} of {n_runs} fits failed, as the warnings say. "
            f"The results of the others are in {job.folder}."
        )
