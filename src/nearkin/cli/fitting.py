"""From files to an output folder: read, fit, examine, write."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from nearkin.analysis.outcome import Outcome, read_outcome
from nearkin.cli import blocks, imputing
from nearkin.cli.job import CLUSTER_FILES, Job
from nearkin.cli.options import Fitting, parse_n_clusters, parse_settings
from nearkin.cli.terminal import Terminal
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.estimators.saving import obstacle_to_anonymity
from nearkin.evaluation.runs import TRAINED, make_estimator
from nearkin.methods.consensus.result import NOTES
from nearkin.output import results
from nearkin.report.findings import TABLES, Findings, examine
from nearkin.report.page import write_findings

CHECKPOINT = "training.checkpoint"
_SET_BY_THE_COMMAND = {"callback", "checkpoint", "resume"}


def fit_and_write(
    job: Job,
    read: Callable[[], Study],
    method: str,
    fitting: Fitting,
    extra_tables: Mapping[str, pd.DataFrame] = MappingProxyType({}),
    scheduler: str | None = None,
) -> None:
    settings = {"n_clusters": parse_n_clusters(fitting.n_clusters), "random_state": fitting.seed}
    settings |= parse_settings(fitting.settings)
    if method not in TRAINED and not job.terminal.is_first_rank:
        return
    job.options = replace(job.options, known_column=fitting.known_column)
    job.record["reading"]["known_column"] = fitting.known_column
    job.record["method"] = method

    def fit(study: Study) -> Any:
        model = _configure(make_estimator(method, study.dataset), settings, fitting, job)
        _fit(job, model, study.dataset, blocks.known_labels(job, study))
        return model

    examine_and_write(job, read, fit, fitting, extra_tables, scheduler)


def examine_and_write(
    job: Job,
    read: Callable[[], Study],
    make_model: Callable[[Study], Any],
    fitting: Fitting,
    extra_tables: Mapping[str, pd.DataFrame] = MappingProxyType({}),
    scheduler: str | None = None,
) -> None:
    """Read the data, get a fitted model of it, and write the whole output folder."""
    imputing.check_format(fitting)
    outputs = [*_outputs(job, fitting), *extra_tables]
    with (
        job.claiming(outputs),
        threadpool_limits(fitting.threads),
        blocks.connected(job, scheduler, fitting.threads),
    ):
        with job.terminal.step("reading"):
            whole = read()
        study = blocks.sample_of(job, whole)
        job.describe(study)
        outcome = _outcome(job, study)
        is_sample = len(study.dataset) < len(whole.dataset)
        if is_sample and fitting.file_format:
            job.terminal.warn("--format does nothing here: input read in blocks is not imputed.")
        imputed = {} if is_sample else imputing.plan_files(job, fitting, study.dataset)
        model = make_model(study)
        if not job.terminal.is_first_rank:
            return
        everyone = blocks.for_all_rows(job, model, whole.dataset) if is_sample else model
        with job.terminal.step("checking"):
            found = examine(
                model, _without_known(job, study), refit=not fitting.no_report, outcome=outcome
            )
        _tell(job.terminal, found)
        job.record |= {"threads": fitting.threads, "anonymous": fitting.anonymous, **_facts(found)}
        with job.writing() as stage:
            _write_results(job, stage, found, everyone, extra_tables)
            if imputed:
                imputing.write_files(job, model, study, {n: stage / p for n, p in imputed.items()})
            if not fitting.no_report:
                with job.terminal.step("drawing the report"):
                    page = stage / "report.html"
                    held = write_findings(
                        page,
                        found,
                        job.inputs,
                        job.terminal.warnings,
                        job.arguments,
                        anonymous=fitting.anonymous,
                    )
                job.terminal.note(held)
        if job.record["method"] in TRAINED and job.record["command"] != "edit":
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
    job.print_clusters()


def _outputs(job: Job, fitting: Fitting) -> list[str]:
    """The files that a run may write, apart from the imputed views."""
    asked = {"survival.csv": job.options.time_column, "report.html": not fitting.no_report}
    names = [*CLUSTER_FILES, "levels.csv", *TABLES, "model.nearkin", "report.html"]
    return [name for name in names if asked.get(name, True)]


def _write_results(
    job: Job, stage: Path, found: Findings, everyone: Any, extra_tables: Mapping[str, pd.DataFrame]
) -> None:
    """`everyone` has the results of all the rows. It is the model, unless that learned a sample."""
    model = found.model
    ids = pd.Index(everyone.sample_ids_)
    raw = job.options.raw_ids
    levels = found.levels if everyone is model else everyone._labels_by_level()
    with job.terminal.step("writing"):
        job.write_clusters(stage, everyone)
        results.write_levels(stage / "levels.csv", ids, levels, raw)
        obstacle = job.record["anonymous"] and obstacle_to_anonymity(model)
        if obstacle:
            job.terminal.warn(f"model.nearkin is not anonymous: {obstacle}.")
        model.save(stage / "model.nearkin", anonymous=job.record["anonymous"] and not obstacle)
        for name, rows in {**found.tables(), **extra_tables}.items():
            results.write_table(stage / name, rows, raw)


def _without_known(job: Job, study: Study) -> Study:
    """A sample whose label guided the fit must not add to the scores."""
    if study.labels is None or (known := blocks.known_labels(job, study)) is None:
        return study
    labels = study.labels.where(known.isna().to_numpy())
    return replace(study, labels=labels if labels.count() else None)


def _tell(terminal: Terminal, found: Findings) -> None:
    for note in found.model.choices_.get("notes", ()):
        if note != NOTES["none"]:  # The summary says so, and names the flag.
            terminal.note(note)
    if (known := found.model.known_) is not None and known["contradicted"].any():
        terminal.warn(
            f"The data contradicts {known['contradicted'].sum():,} of the {len(known):,} known "
            "labels. Those samples stay in their classes, and guide no others."
        )
    for name, effect in found.batches.items():
        terminal.note(f"{name}: {effect}")
    for warning in [*found.warnings, *(found.diagnostics.notes if found.diagnostics else ())]:
        terminal.warn(warning)


def _outcome(job: Job, study: Study) -> Outcome | None:
    columns: list[Any] = [job.options.time_column, job.options.event_column]
    return read_outcome(study.metadata, *columns) if any(columns) else None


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


def _fit(job: Job, model: Any, dataset: Dataset, known: pd.Series | None) -> None:
    with job.terminal.step("fitting") as update:
        if "checkpoint" not in model.get_params():
            model.fit(dataset, known=known)
            return

        def show(epoch: Any) -> None:
            update(
                completed=epoch.number, total=epoch.total, description=f"Training: {epoch.stage}"
            )

        model.set_params(callback=show).fit(dataset, known=known)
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
        "levels": list(found.levels),
        **found.record(),
    }
