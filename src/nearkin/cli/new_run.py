"""From files to an output folder: read, fit, examine, write."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

import nearkin
from nearkin.analysis.survival import read_outcome
from nearkin.cli.flags import ARGUMENTS, Fitting, Results, parse_n_clusters, parse_settings
from nearkin.cli.inputs import demo_tables, input_checksums, known_labels, read_fitted
from nearkin.cli.job import Job
from nearkin.cli.scheduler import computing, described_sample, for_all_rows
from nearkin.cli.terminal import Terminal
from nearkin.data.dataset import Dataset, FileData, Study
from nearkin.data.edge_blocks import refuse_blocks
from nearkin.data.errors import InputError, import_extra, listing
from nearkin.data.reading import Reading
from nearkin.evaluation.runs import TRAINED, make_estimator
from nearkin.ingest.read_options import for_model
from nearkin.model.anonymity import obstacle_to_anonymity
from nearkin.output import imputed
from nearkin.output.folder import read_record
from nearkin.output.network import write_graph
from nearkin.output.results import (
    CLUSTER_FILES,
    level_table,
    write_clusters,
    write_table,
    write_tables,
)
from nearkin.report.findings import TABLES, Findings, examine
from nearkin.report.page import write_findings

Known: TypeAlias = pd.Series | None  # The labels of --known-column.

MODEL = "model.nearkin"
CHECKPOINT = "training.checkpoint"
# These parameters are the command's own, and run.json and the model get their defaults.
_NO_SETTINGS = {"callback": None, "checkpoint": None, "resume": False}


def fit_and_write(job: Job, fitting: Fitting, **flagged: Any) -> None:
    """`flagged` has the parameters that a command's own flags set, where they are given."""
    settings = {"n_clusters": parse_n_clusters(fitting.n_clusters), "random_state": fitting.seed}
    settings |= parse_settings(fitting.settings)
    settings |= {name: value for name, value in flagged.items() if value}
    if job.record["method"] not in TRAINED and not job.terminal.is_first_rank:
        return
    device: Any = settings.get("device", fitting.device)
    job.options = replace(job.options, known_column=fitting.known_column, device=device)
    job.record["reading"]["known_column"] = fitting.known_column
    # It is read first, since the new run may replace it.
    previous = fitting.previous
    earlier = previous and nearkin.load(previous / MODEL if previous.is_dir() else previous)
    examine_and_write(job, fitting, partial(_fit, job, fitting, settings, earlier))


def examine_and_write(job: Job, asked: Results, make_model: Callable[[Study, Known], Any]) -> None:
    """Read the data, get a fitted model of it, and write the whole output folder."""
    terminal = job.terminal
    if asked.no_impute and asked.file_format:
        raise InputError(
            "--format is that of the imputed views, which --no-impute skips. Give one."
        )
    if asked.file_format in imputed.EXTRAS:
        import_extra(imputed.EXTRAS[asked.file_format], f"--format {asked.file_format}")
    tables = demo_tables() if job.command == "demo" else {}
    with job.claiming([*_outputs(job, asked), *tables]), computing(job, asked.threads):
        with terminal.step("reading"):
            whole = read_fitted(job, job.options)
            job.record["input_checksums"] = input_checksums(job.files)
        if job.record.get("graph_format"):
            refuse_blocks(whole.dataset.adjacency, "--graph-format")
        known = known_labels(job, whole)
        study = described_sample(job, whole, known)
        is_sample = len(study.dataset) < len(whole.dataset)
        columns: list[Any] = [job.options.time_column, job.options.event_column]
        outcome = read_outcome(study.metadata, *columns) if any(columns) else None
        imputed_files = _plan_imputed(job, asked, study, is_sample)

        known = None if known is None else known.loc[study.dataset.ids]
        model = everyone = make_model(study, known)  # They differ if it learned from a sample.
        if not terminal.is_first_rank:
            return
        if is_sample:
            model, everyone = for_all_rows(job, model, whole.dataset)
        with terminal.step("checking"):
            scored = _without_known(study, known)
            found = examine(model, scored, refit=not asked.no_report, outcome=outcome)
        _tell(terminal, found)
        job.record |= _facts(asked, found)
        tables["levels.csv"] = level_table(everyone)
        if (changes := model.changes_) is not None:
            tables["changes.csv"] = changes
            job.record["changes"] = changes.to_dict("records")

        raw = job.options.raw_ids
        with job.writing() as stage:
            with terminal.step("writing"):
                job.record |= write_clusters(stage, everyone, raw, kind=whole.dataset.node_kind)
                write_tables(stage, found.tables() | tables, raw)
                if found.is_graph:
                    _write_network(job, stage, found)
                _save_model(stage / MODEL, model, asked.anonymous, terminal)
            if imputed_files:
                with terminal.step("imputing") as update:
                    imputed.write_files(stage, imputed_files, model, study, raw, update)
            if not asked.no_report:
                _write_report(job, stage / "report.html", found, asked.anonymous)
        if job.record["method"] in TRAINED and job.command != "edit":
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
    job.print_clusters()


def _outputs(job: Job, asked: Results) -> list[str]:
    """The files that a run may write, apart from the imputed views."""
    names = [*CLUSTER_FILES, "levels.csv", *TABLES, MODEL]
    if not job.options.time_column:
        names.remove("survival.csv")
    if graph_format := job.record.get("graph_format"):
        names.append(f"graph.{graph_format}")
    if getattr(asked, "previous", None):
        names.append("changes.csv")
    return names if asked.no_report else [*names, "report.html"]


def _plan_imputed(job: Job, asked: Results, study: Study, is_sample: bool) -> dict[str, Path]:
    if is_sample and asked.file_format:
        job.terminal.warn("--format does nothing here: input read in blocks is not imputed.")
    if is_sample or asked.no_impute:
        return {}
    sizes = job.record["data"]["views"]
    files = imputed.plan_files(study.dataset, sizes, asked.file_format, job.terminal.warn)
    job.check_outputs(imputed.output_names(files))
    return files


def _fit(
    job: Job, fitting: Fitting, settings: dict[str, Any], earlier: Any, study: Study, known: Known
) -> Any:
    method = job.record["method"]
    model = make_estimator(method, study.dataset)
    allowed = model.get_params().keys() - _NO_SETTINGS
    if unknown := settings.keys() - allowed:
        raise InputError(
            f"--set: {type(model).__name__} has no setting {listing(unknown)}. "
            f"Its settings are {', '.join(sorted(allowed))}."
        )

    def show(epoch: Any) -> None:
        update(completed=epoch.number, total=epoch.total, description=f"Training: {epoch.stage}")

    with job.terminal.step("fitting") as update:
        if method in TRAINED:
            model.set_params(
                device=fitting.device or "auto",
                resume=fitting.resume,
                checkpoint=str(job.folder / CHECKPOINT),
                callback=show,
            )
        elif fitting.resume or not (
            job.options.text_model or fitting.device in (None, "auto", "cpu")
        ):
            job.terminal.warn(
                "--resume only applies to active and ccgc, and --device to those and a text model. "
                "The method auto runs on the CPU, from the start."
            )
        model.set_params(**settings).fit(study.dataset, known=known)
    if earlier:
        with job.terminal.step("following", "In matching to the earlier run: "):
            model = model.follow(earlier, _for_other_models(job, study))
    return model.set_params(**_NO_SETTINGS) if method in TRAINED else model


def _for_other_models(job: Job, study: Study) -> Dataset:
    """The data, whose files another model reads again by its own decisions, as `predict` would."""

    def read_again(reading: Reading) -> Study:
        return read_fitted(job, for_model(job.options, reading))

    if "n_sampled" in job.record["data"]:
        return study.dataset
    return FileData(
        **vars(study.dataset), labels=None, metadata=None, notes=(), read_again=read_again
    )


def _without_known(study: Study, known: Known) -> Study:
    """A sample whose label guided the fit must not add to the scores."""
    if study.labels is None or known is None:
        return study
    labels = study.labels.where(known.isna().to_numpy())
    return replace(study, labels=labels if labels.count() else None)


def _tell(terminal: Terminal, found: Findings) -> None:
    terminal.note(*found.model.choices_.get("notes", ()))
    known = found.model.known_
    if known is not None and known["contradicted"].any():
        terminal.warn(
            f"The data contradicts {known['contradicted'].sum():,} of the {len(known):,} known "
            "labels. Those samples stay in their classes, and guide no others."
        )
    for name, effect in found.batches.items():
        terminal.note(f"{name}: {effect}")
    for warning in found.warnings:
        terminal.warn(warning)


def _facts(asked: Results, found: Findings) -> dict[str, Any]:
    model = found.model
    return {
        "threads": asked.threads,
        "anonymous": asked.anonymous,
        "settings": model.get_params(),
        "choices": model.choices_,
        "n_clusters_scores": model.n_clusters_scores_,
        "levels": list(found.levels),
        **found.record(),
    }


def _write_network(job: Job, stage: Path, found: Findings) -> None:
    name = "nodes.csv"
    # Users call their own table of features that.
    if (job.folder / name).exists() and name not in read_record(job.folder)["outputs"]:
        name = "clustered_nodes.csv"
    write_table(stage / name, found.nodes, job.options.raw_ids)
    if graph_format := job.record.get("graph_format"):
        write_graph(stage / f"graph.{graph_format}", found.model, found.study, found.nodes)


def _save_model(path: Path, model: Any, anonymous: bool, terminal: Terminal) -> None:
    obstacle = anonymous and obstacle_to_anonymity(model.result_)
    if obstacle:
        terminal.warn(f"model.nearkin is not anonymous: {obstacle}.")
    model.save(path, anonymous=anonymous and not obstacle)


def _write_report(job: Job, path: Path, found: Findings, anonymous: bool) -> None:
    with job.terminal.step("drawing the report"):
        warnings = job.terminal.warnings
        held = write_findings(path, found, job.inputs, warnings, ARGUMENTS.get(), anonymous)
    job.terminal.note(held)
