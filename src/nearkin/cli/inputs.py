"""What the commands read: the files of a fit or of a prediction, and the demo's digits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

import nearkin
from nearkin.cli.flags import Tissue
from nearkin.cli.job import Job
from nearkin.data.dataset import Study, as_text
from nearkin.data.errors import InputError
from nearkin.estimators.base import new_samples
from nearkin.estimators.known import AS_WRITTEN
from nearkin.evaluation.missing import simulate_missing
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.read import read_graph, read_new_nodes, read_tissue, read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.tissue import with_positions
from nearkin.output.folder import RECORD, checksum

# The images are 8 pixels wide, so these are 3, 2 and 3 of their rows.
_STRIPS = {"top": slice(0, 24), "middle": slice(24, 40), "bottom": slice(40, 64)}
_SHARE_REMOVED = 0.15
# An instrument's folder also holds images and reads, which are not read.
_CHECKED_FILES = 200
_LARGE = 1 << 28


def fitted_by(record: dict[str, Any]) -> tuple[str, list[Path]]:
    """The command that fitted a run, and its files. They end with any coordinates and metadata."""
    paths = record.get("fitted_inputs", record["inputs"])
    return record.get("fitted_by", record["command"]), list(map(Path, paths))


def input_checksums(job: Job) -> dict[str, str]:
    """By path, those of the fit's files, and of the first files in a folder that it reads."""
    files: list[Path] = []
    for path in fitted_by(job.record)[1]:
        files += islice(_files_in(path), _CHECKED_FILES) if path.is_dir() else [path]
    return {str(path): checksum(path) for path in files if path.is_file()}


def _files_in(top: Path) -> Iterator[Path]:
    """The highest first, without the hidden, the large, and the output folders among them."""
    folders = [top]
    for folder in folders:
        for path in sorted(folder.glob("[!.]*")):
            if path.is_file() and path.stat().st_size < _LARGE:
                yield path
            elif not (path / RECORD).exists():
                folders.append(path)


def read_fitted(job: Job) -> Study:
    """The data that the job's record names. So `edit` reads a run's files as its fit did."""
    command, paths = fitted_by(job.record)
    if job.options.metadata:
        paths.pop()
    match command:
        case "demo":
            return _demo_study()
        case "graph":
            return read_graph(paths[0], paths[1:], job.options)
        case "spatial":
            tissue = job.record["tissue"]
            coordinates = paths.pop() if tissue["coordinates"] else None
            return _read_tissue(paths, Tissue(coordinates, tissue["section"]), job.options)
    return read_views(paths, job.options, lazy=job.record["method"] == "auto")


def read_new_samples(
    model: Any,
    tables: list[Path],
    edge_file: Path | None,
    tissue: Tissue,
    options: ReadOptions,
) -> tuple[Study, Any]:
    """The samples to predict, and their links to the fitted nodes, if any."""
    reading = model.result_.reading
    if options.device not in (None, "auto", "cpu") and not reading.text_model:
        raise InputError("The model has no text model, and runs on the CPU. Leave out --device.")
    if options.batch in options.fitted_columns and "batch" not in reading.flags:
        raise InputError(
            f"The model was fitted without batches, with {options.batch!r} as a feature. Leave "
            "out --batch, or fit again with it."
        )
    for name, kind in options.kinds.items():
        if name in options.fitted_columns and reading.kinds().get(name, "number") != kind:
            raise InputError(
                f"The model reads {name!r} as it was fitted. Leave out --{kind}-column."
            )
    has_graph = isinstance(model, nearkin.GraphClustering | nearkin.CCGC)
    if has_graph != bool(edge_file):
        raise InputError(
            "The model was fitted on a graph. Give the new nodes' --edges."
            if has_graph
            else "The model was fitted without a graph. Leave out --edges."
        )
    if isinstance(model, nearkin.SpatialClustering):
        return _read_tissue(tables, tissue, options), None
    if tissue.coordinates or tissue.section:
        raise InputError(
            "The model was not fitted on a tissue. Leave out --coordinates and --section."
        )
    if edge_file:
        directed = model.choices_.get("directed", False)
        by_roles = model.by == "roles"
        by_features = bool(model.result_.predictor.counted.any())
        study, links = read_new_nodes(
            tables, edge_file, model.sample_ids_, options, directed, by_roles, by_features
        )
        dataset, summed = new_samples(model, study.dataset, **links)
        return replace(study, dataset=dataset), summed
    return read_views(tables, options, lazy=True, is_new=True), None


def known_labels(job: Job, study: Study) -> pd.Series | None:
    """Those of --known-column, by id."""
    column = job.options.known_column
    if column is None:
        return None
    if study.metadata is None or column not in study.metadata:
        raise InputError(f"--known-column: there is no column {column!r}, or it is ignored.")
    labels = pd.Series(as_text(study.metadata[column]), study.dataset.ids, object)
    is_minus_one = labels == "-1"
    # Written from scikit-learn's array: most samples are -1, and no cell is empty.
    if labels.notna().all() and is_minus_one.mean() > 1 / 2 and labels[~is_minus_one].nunique() > 1:
        job.terminal.warn(
            f"--known-column: most of {column!r} is -1 and no cell is empty, so -1 is read as no "
            "label. If it is a class, give it another name."
        )
        labels = labels.mask(is_minus_one)
    labels.attrs[AS_WRITTEN] = True
    return labels


def demo_tables() -> dict[str, pd.DataFrame]:
    """The demo's data by file name, to try the other commands on."""
    views, digits = _digits()
    tables = {**views, "digits": digits}
    return {f"data/{name}.csv": rows.dropna().reset_index() for name, rows in tables.items()}


def _read_tissue(tables: list[Path], tissue: Tissue, options: ReadOptions) -> Study:
    study = read_tissue(tables, tissue.coordinates, tissue.section, options)
    return replace(study, dataset=with_positions(study.dataset, None, None, None))


def _demo_study() -> Study:
    views, digits = _digits()
    note = (
        "These are scikit-learn's 8 by 8 pixel digits, cut into three strips, with "
        f"{_SHARE_REMOVED:.0%} of each strip removed. The folder's data/ keeps them as CSV files."
    )
    return Study(as_dataset(views), labels=digits, notes=(note,))


@cache
def _digits() -> tuple[dict[str, pd.DataFrame], pd.Series]:
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True, as_frame=True)
    pixels.index = pixels.index.map("image{:04}".format).rename("id")
    strips = {name: pixels.iloc[:, columns] for name, columns in _STRIPS.items()}
    views, _ = simulate_missing(strips, removed=_SHARE_REMOVED, random_state=0)
    return views, digits.set_axis(pixels.index).rename("digit").astype(str)
