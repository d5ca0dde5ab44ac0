"""From files to an output folder: read, fit, examine, write."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from nearkin.cli.job import CLUSTER_FILES, Job
from nearkin.cli.options import Fitting, parse_n_clusters, parse_settings
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.evaluation.runs import TRAINED, make_estimator
from nearkin.io import results
from nearkin.report.findings import Findings, examine
from nearkin.report.markers import marker_table
from nearkin.report.page import write_findings

CHECKPOINT = "training.checkpoint"
MAX_IMPUTED_CELLS = 500_000_000
_SET_BY_THE_COMMAND = {"callback", "checkpoint", "resume"}


def fit_and_write(
    job: Job,
    read: Callable[[], Study],
    method: str,
    fitting: Fitting,
    extra_tables: Mapping[str, pd.DataFrame] = MappingProxyType({}),
) -> None:
    settings = {"n_clusters": parse_n_clusters(fitting.n_clusters), "random_state": fitting.seed}
    settings |= parse_settings(fitting.settings)
    if method not in TRAINED and not job.terminal.is_first_rank:
        return
    page = [] if fitting.no_report else ["report.html"]
    outputs = [*CLUSTER_FILES, "markers.csv", "model.nearkin", *page, *extra_tables]
    with job.claiming(outputs), threadpool_limits(fitting.threads):
        with job.terminal.step("reading"):
            study = read()
        job.describe(study)
        imputed = {} if fitting.no_impute else _plan_imputation(job, study.dataset)
        job.check_outputs([*imputed.values(), *map(results.mask_name, imputed.values())])
        model = _configure(make_estimator(method, study.dataset), settings, fitting, job)
        _fit(job, model, study.dataset)
        if not job.terminal.is_first_rank:
            return
        with job.terminal.step("checking"):
            found = examine(model, study, refit=not fitting.no_report)
        for warning in found.warnings:
            job.terminal.warn(warning)
        job.record |= {"method": method, "threads": fitting.threads, **_facts(found)}
        with job.writing() as stage:
            _write_results(job, stage, found, extra_tables)
            if imputed:
                _impute(job, model, study.dataset, {n: stage / p for n, p in imputed.items()})
            if not fitting.no_report:
                with job.terminal.step("drawing the report"):
                    sources = [path.name for path in job.inputs if path != job.options.metadata]
                    write_findings(stage / "report.html", found, sources, job.terminal.warnings)
        if method in TRAINED:
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
    job.print_clusters()


def _write_results(
    job: Job, stage: Path, found: Findings, extra_tables: Mapping[str, pd.DataFrame]
) -> None:
    model, ids = found.model, found.study.dataset.ids
    job.write_clusters(stage, ids, model.labels_, model.confidence_, model.embedding_)
    model.save(stage / "model.nearkin")
    for name, rows in {"markers.csv": marker_table(found.contrasts), **extra_tables}.items():
        results.write_table(stage / name, rows, job.options.raw_ids)


def _plan_imputation(job: Job, dataset: Dataset) -> dict[str, str]:
    """The file of each view that has gaps."""
    facts = job.record["data"]["views"]
    gapped = [name for name, view in facts.items() if view["absent"] or view["empty_cells"]]
    n_cells = len(dataset) * sum(view["columns"] for view in facts.values())
    if gapped and n_cells > MAX_IMPUTED_CELLS:
        job.terminal.warn(
            f"No imputed tables are written: the filled views would hold {n_cells:,} cells, and "
            f"the limit is {MAX_IMPUTED_CELLS:,}. In Python, impute a part of the rows at a time."
        )
        return {}
    return results.imputed_names(gapped)


def _configure(model: Any, settings: dict[str, Any], fitting: Fitting, job: Job) -> Any:
    parameters = model.get_params().keys()
    if unknown := settings.keys() - (allowed := parameters - _SET_BY_THE_COMMAND):
        raise InputError(
            f"--set: {type(model).__name__} has no setting {listing(sorted(unknown))}. "
            f"Its settings are {', '.join(sorted(allowed))}."
        )
    if "checkpoint" in parameters:
        model.set_params(device=fitting.device or "auto", resume=fitting.resume)
        model.set_params(checkpoint=str(job.folder / CHECKPOINT))
    elif fitting.resume or fitting.device not in (None, "auto", "cpu"):
        job.terminal.warn(
            "--device and --resume only apply to the methods active and ccgc. "
            "The method auto runs on the CPU, from the start."
        )
    return model.set_params(**settings)


def _fit(job: Job, model: Any, dataset: Dataset) -> None:
    with job.terminal.step("fitting") as update:
        if "checkpoint" not in model.get_params():
            model.fit(dataset)
            return

        def show(epoch: Any) -> None:
            update(
                completed=epoch.number, total=epoch.total, description=f"Training: {epoch.stage}"
            )

        model.set_params(callback=show).fit(dataset)
        # These three are the command's own, and no setting for run.json.
        model.set_params(callback=None, checkpoint=None, resume=False)


def _facts(found: Findings) -> dict[str, Any]:
    model = found.model
    return {
        "estimator": type(model).__name__,
        "settings": model.get_params(),
        "choices": model.choices_,
        "n_clusters": model.n_clusters_,
        "n_clusters_scores": {str(n): score for n, score in model.n_clusters_scores_.items()},
        "diagnostics": found.diagnostics and asdict(found.diagnostics),
        "imputation_error": found.imputation_error,
        "associations": found.record()["associations"],
        "scores": found.scores,
    }


def _impute(job: Job, model: Any, dataset: Dataset, paths: Mapping[str, Path]) -> None:
    with job.terminal.step("imputing"):
        for view, filled in zip(dataset.views, model.impute(dataset).views, strict=True):
            if view.name in paths:
                path, raw = paths[view.name], job.options.raw_ids
                results.write_imputed(path, dataset.ids, view, filled.values, raw)
