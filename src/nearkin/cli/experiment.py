"""nearkin evaluate and nearkin reproduce: methods scored on data with known classes."""

import sys
from collections.abc import Iterator
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from nearkin.cli.flags import (
    Comparison,
    Experiment,
    Reproduction,
    Texts,
    parse_n_clusters,
    parse_settings,
)
from nearkin.cli.job import Job
from nearkin.cli.terminal import table
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError, import_extra, listing
from nearkin.datasets import SOURCES, cached_file, shuffled_study
from nearkin.evaluation.adapters import SET_BY_THE_RUN, configured, setting_names
from nearkin.evaluation.papers import PAPERS, beside_the_paper
from nearkin.evaluation.runs import (
    evaluate,
    format_summary,
    grid,
    name_cases,
    summarize,
    titled_methods,
)
from nearkin.ingest.read import read_views
from nearkin.output.results import with_ids, write_table, write_tables
from nearkin.persistence.archive import atomic_file
from nearkin.report.comparison import write_comparison

_PAGE = "comparison.html"
_OUTPUTS = ("runs.csv", "summary.csv", _PAGE)
_UNFINISHED = "unfinished-runs.csv"
_FITS = "fits"  # The folder from which `reproduce` resumes.


def compare_and_write(job: Job, asked: Experiment) -> None:
    params = _given_settings(asked)
    if asked.by_roles:
        params["by"] = "roles"
    n_clusters = asked.n_clusters and parse_n_clusters(asked.n_clusters)
    gaps = {"paired": asked.paired or [], "removed": asked.removed or []}
    plan: dict[str, Any] = {**gaps, "seeds": asked.seeds, "n_clusters": n_clusters}
    cases = name_cases(**gaps)
    with job.claiming(_OUTPUTS), threadpool_limits(asked.threads):
        with job.terminal.step("reading"):
            study = _read(job)
        job.describe(study)
        methods = _make_methods(asked.methods, params, study.dataset)
        job.record["settings"] = {"methods": list(methods), **plan, "parameters": params}
        n_runs = len(methods) * asked.seeds * len(cases)
        runs = _run_grid(job, "fitting", study, n_runs, methods=methods, **plan)
        masks = _masks("masks", study.dataset, cases, asked.seeds)
        _finish(job, runs, summarize(runs), masks, n_runs, sources=job.inputs)


def reproduce_and_write(job: Job, method: str, names: Texts, asked: Reproduction) -> None:
    paper = PAPERS[method]
    names = list(dict.fromkeys(names or paper["sets"]))
    if unknown := names - paper["sets"].keys():
        raise InputError(
            f"{method}'s table has no set {listing(unknown)}. "
            f"Choose from {', '.join(paper['sets'])}."
        )
    import_extra("torch", method.upper())  # Before anything is downloaded.
    params = {"preset": asked.preset} | _given_settings(asked)
    if "by" in params:
        raise InputError("reproduce sets `by` for each set, as its rows say. Use nearkin evaluate.")
    seeds = asked.seeds or paper["seeds"]
    job.record["settings"] = {"method": method, "seeds": seeds, "parameters": params}
    job.record["remarks"] = paper["remarks"]
    finished = []
    compared = []
    masks: dict[str, Any] = {}
    n_runs = 0
    with job.claiming(_OUTPUTS), threadpool_limits(asked.threads):
        for name in names:
            entry = paper["sets"][name]
            gaps = entry.get("gaps", {})
            cases = name_cases(**gaps)
            n_fits = seeds * len(cases)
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
            masks |= _masks(f"masks/{name}", study.dataset, cases, seeds)
        if not finished:
            raise InputError("No set could be had, as the warnings say.")
        summary = pd.concat(compared, ignore_index=True)
        # The page cuts the paths of its sources out of the warnings.
        page = {"sources": list(map(cached_file, names)), "paper": paper["title"]}
        _finish(job, pd.concat(finished), summary, masks, n_runs, **page)


def _given_settings(asked: Comparison) -> dict[str, Any]:
    return parse_settings(asked.settings) | ({"device": asked.device} if asked.device else {})


def _read(job: Job) -> Study:
    if len(job.inputs) == 1 and str(first := job.inputs[0]) in SOURCES and not first.is_file():
        return shuffled_study(str(first))
    study = read_views(job.paths, job.options)
    if study.labels is None:
        raise InputError(
            "There are no known classes to score against. Name their column with --label-column, "
            "and if it is in a file of its own, give that with --metadata."
        )
    return study


def _make_methods(
    titles: list[str] | None, params: dict[str, Any], dataset: Dataset
) -> dict[str, Any]:
    """Each method, with those of the parameters that it has."""
    if "" not in sys.path:
        sys.path.append("")  # For a method in the working folder.
    titles = titles or (["auto", "kmeans"] if dataset.views else ["auto"])
    methods = titled_methods(titles, dataset)
    taken = {name for method in methods.values() for name in setting_names(method).values()}
    if unknown := params.keys() - (taken - SET_BY_THE_RUN):
        raise InputError(
            f"--set: {listing(unknown)} is no setting of {' or '.join(methods)}. In place of "
            "n_clusters and random_state, give -k and --seeds."
        )
    return {title: configured(method, params) for title, method in methods.items()}


def _run_grid(job: Job, step: str, study: Study, n_runs: int, **plan: Any) -> pd.DataFrame:
    """The finished fits are on disk at any moment, beside the folder's earlier result."""
    finished = []

    def keep(row: dict[str, Any]) -> None:
        finished.append(row)
        update(completed=len(finished), total=n_runs)
        if job.terminal.is_first_rank and job.command == "evaluate":
            with atomic_file(job.folder / _UNFINISHED) as path:
                write_table(path, finished)

    with job.terminal.step(step) as update:
        return evaluate(study.dataset, study.labels, callback=keep, **plan)


def _of_set(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with the set's name in each case."""
    return rows.assign(case=(f"{name} " + rows["case"]).str.removesuffix(" as given"))


def _masks(folder: str, dataset: Dataset, cases: dict, n_seeds: int) -> dict[str, Any]:
    """By its file's name, each table of the views that the samples kept."""
    names = [view.name for view in dataset.views]
    return {
        f"{folder}/{case.replace(' ', '-')}-seed{seed}.csv": with_ids(
            dataset.ids, pd.DataFrame(partial.presence(), columns=names, dtype="int8")
        )
        for case, seed, partial in grid(dataset, cases, range(n_seeds))
        if partial is not dataset
    }


def _finish(
    job: Job, runs: pd.DataFrame, summary: pd.DataFrame, masks: dict, n_runs: int, **page: Any
) -> None:
    """Write the folder and print the summary. Then any failed fit is an error."""
    n_failed = n_runs - len(runs)
    said = job.record.get("remarks", ())
    job.record["summary"] = summary.to_dict("records")
    if job.terminal.is_first_rank:
        with job.writing() as stage:
            tables = {"runs.csv": runs, "summary.csv": summary, **masks}
            write_tables(stage, tables, job.options.raw_ids)
            warnings = job.terminal.warnings
            write_comparison(
                stage / _PAGE,
                runs,
                warnings=warnings,
                n_failed=n_failed,
                summary=summary,
                remarks=said,
                **page,
            )
        (job.folder / _UNFINISHED).unlink(missing_ok=True)
    footer = f"Open {job.folder / _PAGE} for all the scores and the plots."
    job.terminal.result(job.record, *_shown(summary), *said, footer)
    if n_failed:
        raise InputError(
            f"{n_failed} of {n_runs} fits failed, as the warnings say. "
            f"The results of the others are in {job.folder}."
        )


def _shown(summary: pd.DataFrame) -> Iterator[Any]:
    """Without the spaces in its scores, the table fits in 80 columns."""
    shown = format_summary(summary).drop(columns="seeds").replace(" ± ", "±", regex=True)
    if "note" in summary:
        shown = shown[["case", "method", "ACC", "NMI"]].join(summary["note"])
    else:
        shown.loc[summary["winner"], "method"] += "*"
        yield "* marks each case's highest ACC."
    yield table(list(shown), shown.to_numpy())
    yield f"Percent, over {summary['seeds'].max():.0f} seed(s)."
    titled = summary["method"] + ": " + summary["settings"]
    yield from titled[summary["settings"] > ""].unique()
