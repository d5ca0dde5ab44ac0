"""nearkin edit: finding an earlier run's files again, and editing its model."""

from dataclasses import fields, replace
from functools import partial
from os.path import normpath
from pathlib import Path
from typing import Any

import numpy as np

import nearkin
from nearkin.cli.flags import Edits, Fitting, Printing
from nearkin.cli.inputs import fitted_by
from nearkin.cli.job import Job
from nearkin.cli.new_run import MODEL, examine_and_write
from nearkin.cli.scheduler import predicted
from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.ingest.read import read_labels
from nearkin.ingest.read_options import ReadOptions, for_model
from nearkin.output.folder import RECORD, read_record

LEAST_AGREEMENT = 0.9  # The share of the samples that must get their fitted cluster again.


def edit_and_write(
    earlier: Path, edits: Edits, fitting: Fitting, folder: Path, printing: Printing, force: bool
) -> None:
    names = _read_names(edits.names) if edits.names else {}
    if earlier.name == MODEL:
        earlier = earlier.parent
    record = read_record(earlier)
    if MODEL not in record["outputs"]:
        raise InputError(
            f"{earlier} is not the output folder of a fit: it has no {RECORD} that lists a "
            f"{MODEL}. Name the folder that nearkin views, graph, spatial or edit wrote."
        )
    command, given = fitted_by(record)
    start = _start_of_paths(earlier, record.get("directory", "."), given)
    paths = [start / path for path in given]
    options = _stored_options(record["reading"], given, start)
    model = nearkin.load(earlier / MODEL)

    without_metadata = paths[:-1] if options.metadata else paths
    inputs = [earlier / MODEL, edits.names, *without_metadata]
    job = Job("edit", inputs, options, folder, printing, force)
    job.options = for_model(options, model.result_.reading)
    job.record |= {key: record[key] for key in ("method", "tissue") if key in record}
    job.record |= {"fitted_by": command, "fitted_inputs": paths}
    if record.get("anonymous"):
        fitting = replace(fitting, anonymous=True)
    examine_and_write(job, fitting, partial(_edit, job, model, edits, names))


def _start_of_paths(run: Path, directory: str, paths: list[Path]) -> Path:
    """The folder from which the fit's paths lead to its files: the fit's own, or else this one."""
    own = Path(normpath(run.resolve() / directory))
    lost = [path for path in paths if not (own / path).exists()]
    if not lost and own != Path.cwd():
        return own
    if all(path.exists() for path in paths):
        return Path()
    raise InputError(
        f"The run in {run} was fitted on {lost[0]}, which is no longer there. Edit it from "
        "a folder in which that path leads to the file."
    )


def _stored_options(stored: dict[str, Any], paths: list[Path], start: Path) -> ReadOptions:
    """The reading flags of a run.json, with their paths as they lead from here."""
    names = stored.keys() & {field.name for field in fields(ReadOptions)}
    options = ReadOptions.from_keywords({name: stored[name] for name in names})
    # --for may name a file by its path.
    relative = tuple(f"{path}:" for path in paths if start / path != path)
    per_file = (f"{start}/{own}" if own.startswith(relative) else own for own in options.per_file)
    metadata = options.metadata and start / options.metadata
    return replace(options, metadata=metadata, per_file=tuple(per_file))


def _read_names(path: Path) -> dict[str, str]:
    options = ReadOptions(id_column="cluster", header=True, transpose=False)
    try:
        return read_labels(path, "name", options).dropna().rename(index=str).to_dict()
    except InputError as error:
        raise InputError(
            "--names takes a table with the columns cluster and name, and a row for each cluster "
            f"that is to be named. {error}"
        ) from error


def _edit(job: Job, model: Any, edits: Edits, names: dict[str, str], study: Study) -> Any:
    """Names, then merges, then splits. A member finds each cluster as the numbers change."""
    with job.terminal.step("editing"):
        model = _with_samples(model, study)
        if edits.level:
            model = model.cut(edits.level)
        start = model

        def now(cluster: str) -> int:
            members = np.flatnonzero(start.labels_ == start.result_.number(cluster))
            if not len(members):
                raise InputError(f"Cluster {cluster} has no samples. Leave it out.")
            return int(model.labels_[members[0]])

        if names:
            model = model.rename({now(cluster): name for cluster, name in names.items()})
        for clusters in edits.merges or ():
            model = model.merge(now(cluster.strip()) for cluster in clusters.split(","))
        splits = [_parse_split(text) for text in edits.splits or ()]
        if len({now(cluster) for cluster, _ in splits}) < len(splits):
            raise InputError("--split names one cluster twice. Give its number of parts once.")
        for cluster, parts in splits:
            model = model.split(now(cluster), study.dataset, n_clusters=parts)
    return model


def _parse_split(text: str) -> tuple[str, int | str]:
    cluster, colon, parts = text.rpartition(":")
    return (cluster, int(parts)) if colon and parts.isdecimal() else (text, "auto")


def _with_samples(model: Any, study: Study) -> Any:
    """An anonymous model gets its samples back. Any other must still recognise them."""
    placed = predicted(model, study.dataset, None)[0]
    if not len(model.labels_):
        return placed
    is_same = np.array_equal(placed.sample_ids_, model.sample_ids_)
    if not is_same or np.mean(placed.labels_ == model.labels_) < LEAST_AGREEMENT:
        raise InputError(
            "The input files have changed since the fit: they no longer give its samples and "
            "clusters. Restore them, or fit again."
        )
    return model
