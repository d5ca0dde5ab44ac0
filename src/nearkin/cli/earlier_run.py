"""nearkin edit: finding an earlier run's files again, and editing its model."""

import csv
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from os.path import exists, join, relpath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nearkin
from nearkin.cli.flags import Edits, GraphFormat, Writing
from nearkin.cli.job import Job
from nearkin.cli.new_run import MODEL, Known, examine_and_write
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.estimators.base import holding
from nearkin.ingest.escape import unescape
from nearkin.ingest.read import read_labels
from nearkin.ingest.read_options import PLAIN_EDGES, ReadOptions, for_model
from nearkin.model.anonymity import recognising
from nearkin.output.folder import RECORD, checksum, read_record

LEAST_AGREEMENT = 0.9  # The share of the samples that must get their fitted cluster again.


def edit_and_write(
    earlier: Path, edits: Edits, folder: Path, writing: Writing, graph_format: GraphFormat
) -> None:
    if not (edits.level or edits.splits or edits.merges or edits.names):
        raise InputError("There is nothing to edit. Give -k, --split, --merge or --names.")
    record = read_record(earlier)
    if MODEL not in record["outputs"]:
        raise InputError(
            f"{earlier} is not the output folder of a fit: it has no {RECORD} that lists a "
            f"{MODEL}. Name the folder that nearkin views, graph, spatial or edit wrote."
        )
    command = record.get("fitted_by", record["command"])
    if graph_format and command != "graph":
        raise InputError(f"The run in {earlier} has no graph. Leave out --graph-format.")
    given = record.get("fitted_inputs", record["inputs"])
    start = _start_of_paths(earlier, record.get("directory", "."), given)
    for name, own in record.get("input_checksums", {}).items():
        if not (start / name).is_file() or checksum(start / name) != own:
            raise InputError(f"{name} has changed since the fit. Restore it, or fit again.")
    model = nearkin.load(earlier / MODEL)

    paths, options = _stored_inputs(record, command, given, start)
    job = Job("edit", paths, options, folder, writing, record["method"])
    job.inputs[:0] = filter(None, [earlier / MODEL, edits.names])
    if not model.result_.is_pooled:  # That has lost the rare levels, which the files still have.
        job.options = for_model(options, model.result_.reading)
    job.record.update(fitted_by=command, fitted_inputs=job.files, graph_format=graph_format)
    edits.anonymous |= record.get("anonymous", False)
    examine_and_write(job, edits, partial(_edit, job, earlier, model, edits))


def _start_of_paths(run: Path, directory: str, paths: list[str]) -> Path:
    """The folder from which the fit's paths lead to its files: the fit's own, or else this one."""
    own = Path(relpath(run.resolve() / directory))
    lost = [path for path in paths if not (own / path).exists()]
    if not lost:
        return own
    if all(map(exists, paths)):
        return Path()
    raise InputError(
        f"The run in {run} was fitted on {lost[0]}, which is no longer there. Edit it from "
        "a folder in which that path leads to the file."
    )


def _stored_inputs(
    record: dict[str, Any], command: str, given: list[str], start: Path
) -> tuple[list[Path], ReadOptions]:
    """The views' files and the reading flags of a run.json, with paths that lead from here."""
    stored = PLAIN_EDGES | record["reading"] | record.get("tissue", {})  # 0.2 kept that apart.
    paths = [start / path for path in given]
    for name in ("metadata", "coordinates"):  # In the order of `Job.files`, from its end.
        stored[name] = stored.get(name) and paths.pop()
    if command == "graph":
        stored["graph"] = paths.pop(0)
    named = tuple(f"{path}:" for path in given)  # --for may name a file by its path.
    stored["per_file"] = [
        join(start, own) if own.startswith(named) else own  # noqa: PTH118
        for own in stored.get("per_file", ())
    ]
    options = {own.name: stored.get(own.name) for own in fields(ReadOptions)}
    return paths, ReadOptions.from_keywords(options)


def _read_names(path: Path) -> pd.DataFrame:
    """Here "NA" is a name. The report's file also has each cluster's level and key."""
    try:
        table = pd.read_csv(
            path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, na_filter=False
        ).rename(columns=str.strip)
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it as CSV in UTF-8.") from error
    if not {"cluster", "name"} <= set(table) or not isinstance(table.index, pd.RangeIndex):
        raise InputError(
            "--names takes a table with the columns cluster and name, and a row for each cluster "
            f"that is to be named. Check {path}, and put quotes around a name with a comma."
        )
    table = table.reindex(columns=["cluster", "name", "level", "key"]).fillna("")
    table = table.map(unescape).map(str.strip)
    return table[table.ne("").any(axis=1)]


def _edit(job: Job, earlier: Path, model: Any, edits: Edits, study: Study, known: Known) -> Any:
    """Names, then merges, then splits. A member finds each cluster as the numbers change."""

    def now(number: int) -> int:
        members = model.labels_[start.labels_ == number]
        if not len(members):
            raise InputError(f"Cluster {number} has no samples. Leave it out.")
        return members[0]

    with job.terminal.step("editing"):
        model = _with_samples(job, earlier, model, study.dataset, known)
        model = start = model.cut(edits.level or model.n_clusters_)
        if edits.names:
            model = _named(model, edits.names, edits)
        for text in edits.merges or ():
            model = model.merge(map(now, _numbers(start, text.split(","))))
        splits = [_parse_split(text) for text in edits.splits or ()]
        divided = _numbers(start, [cluster for cluster, _ in splits])
        if len(set(map(now, divided))) < len(splits):
            raise InputError("--split names one cluster twice. Give its number of parts once.")
        for number, (_, parts) in zip(divided, splits, strict=True):
            model = model.split(now(number), study.dataset, n_clusters=parts)
    return model


def _numbers(model: Any, clusters: Sequence[str]) -> list[int]:
    """Digits are a cluster's number even where another has that name, unless some can be none."""
    texts = list(map(str.strip, clusters))
    digits = {text: int(text) for text in texts if text.removeprefix("-").isdecimal()}
    if not set(digits.values()).issubset(range(model.n_clusters_)):
        digits = {}
    return [model.result_.number(digits.get(text, text)) for text in texts]


def _named(model: Any, path: Path, edits: Edits) -> Any:
    """If names are the only edit, it goes to the level at which the report saved them."""
    names = _read_names(path)
    saved = {int(own) for own in names["level"] if own.isdecimal()}
    if saved and not (edits.level or edits.splits or edits.merges):
        model = model.cut(max(saved))
    if others := saved - {model.n_clusters_}:
        raise InputError(
            f"{path} names the clusters at level {max(others)}, and this edit is at level "
            f"{model.n_clusters_}. Give -k that level, or save the names at this one."
        )
    by_key = {key: str(number) for number, key in enumerate(model.result_.clusters.keys())}
    if not set(names["key"]) <= {"", *by_key}:
        raise InputError(
            f"{path} was saved from the report of other clusters than this run's. Save it from "
            "this run's report, or delete its column key to go by the numbers alone."
        )
    numbers = _numbers(model, list(map(by_key.get, names["key"], names["cluster"])))
    if len(set(numbers)) < len(numbers):
        raise InputError(f"{path} names one cluster twice. Keep one row for each.")
    return model.rename(dict(zip(numbers, names["name"], strict=True)))


def _parse_split(text: str) -> tuple[str, int | str]:
    cluster, colon, parts = text.rpartition(":")
    return (cluster, int(parts)) if colon and parts.isdecimal() else (text, "auto")


def _with_samples(job: Job, earlier: Path, model: Any, dataset: Dataset, known: Known) -> Any:
    """The model must still recognise its samples. An anonymous one gets them back."""
    result = model.result_
    if result.rare is None:
        result = recognising(result, dataset, known)
    is_anonymous = not len(result.labels)
    if is_anonymous and (names := read_record(earlier).get("cluster_names")):
        # The record has the names that came from rare labels too.
        result = replace(result, clusters=result.clusters.shown_as(names))
    placed = result.placing_again(dataset)
    labels = model.labels_
    is_same = np.array_equal(placed.ids, model.sample_ids_)
    if is_anonymous:
        written = read_labels(
            earlier / "clusters.csv", None, ReadOptions(raw_ids=job.options.raw_ids)
        )
        labels = written.astype(int).reindex(dataset.ids.astype(str))
        is_same = not labels.hasnans and len(written) == job.record["data"]["n_samples"]
    if not is_same or np.mean(placed.labels == labels) < LEAST_AGREEMENT:
        raise InputError(
            "The input files have changed since the fit: they no longer give its samples and "
            "clusters. Restore them, or fit again."
        )
    return holding(model, placed if is_anonymous else result)
