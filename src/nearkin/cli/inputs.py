"""What the commands read: the files of a fit or of a prediction, and the demo's digits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

import nearkin
from nearkin.cli.job import Job
from nearkin.data.dataset import Study, as_text
from nearkin.data.errors import InputError
from nearkin.estimators.base import new_samples
from nearkin.estimators.known import AS_WRITTEN
from nearkin.evaluation.missing import simulate_missing
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.read import read_new_nodes, read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.tissue import with_positions
from nearkin.output.folder import RECORD, checksum

# The images are 8 pixels wide, so these are 3, 2 and 3 of their rows.
_STRIPS = {"top": slice(0, 24), "middle": slice(24, 40), "bottom": slice(40, 64)}
_SHARE_REMOVED = 0.15
# An instrument's folder also holds images and reads, which are not read.
_CHECKED_FILES = 200
_LARGE = 1 << 28


def input_checksums(paths: list[Path]) -> dict[str, str]:
    """By path, those of the files, and of the first files in a folder."""
    files: list[Path] = []
    for path in paths:
        files += islice(_files_in(path), _CHECKED_FILES) if path.is_dir() else [path]
    return {str(path): checksum(path) for path in files}


def _files_in(top: Path) -> Iterator[Path]:
    """The highest first, without the hidden, the large, and the output folders among them."""
    folders = [top]
    for folder in folders:
        for path in sorted(folder.glob("[!.]*")):
            if path.is_file() and path.stat().st_size < _LARGE:
                yield path
            elif not (path / RECORD).exists():
                folders.append(path)


def read_fitted(job: Job, options: ReadOptions) -> Study:
    """The data of a fit, which `edit` reads again."""
    command = job.record.get("fitted_by", job.command)
    if command == "demo":
        return _demo_study()
    is_tissue = command == "spatial"
    study = read_views(job.paths, options, job.record["method"] == "auto", is_tissue=is_tissue)
    if is_tissue:
        return replace(study, dataset=with_positions(study.dataset, None, None, None))
    return study


def read_new_samples(model: Any, paths: list[Path], options: ReadOptions) -> tuple[Study, Any]:
    """The samples to predict, and their links to the fitted nodes, if any."""
    reading = model.result_.reading
    if options.device not in (None, "auto", "cpu") and not reading.text_model:
        raise InputError("The model has no text model, and runs on the CPU. Leave out --device.")
    for name, kind in options.kinds.items():
        if name in options.fitted_columns and reading.kinds().get(name, "number") != kind:
            raise InputError(
                f"The model reads {name!r} as it was fitted. Leave out --{kind}-column."
            )
    has_graph = isinstance(model, nearkin.GraphClustering | nearkin.CCGC)
    if has_graph != bool(options.graph):
        raise InputError(
            "The model was fitted on a graph. Give the new nodes' --edges."
            if has_graph
            else "The model was fitted without a graph. Leave out --edges."
        )
    is_tissue = isinstance(model, nearkin.SpatialClustering)
    if (options.coordinates or options.section) and not is_tissue:
        raise InputError(
            "The model was not fitted on a tissue. Leave out --coordinates and --section."
        )
    links: dict[str, Any] = {}
    if options.graph:
        directed = model.choices_.get("directed", False)
        by_roles = model.by == "roles"
        # A node that only informed the fit, as a film does the clusters of users, stays tied.
        by_features = model.result_.predictor.counted.any() & (model.labels_ >= 0)
        study, links = read_new_nodes(
            paths, options.graph, model.sample_ids_, options, directed, by_roles, by_features
        )
    else:
        study = read_views(paths, options, lazy=True, is_new=True, is_tissue=is_tissue)
    dataset, summed = new_samples(model, study.dataset, **links)
    return replace(study, dataset=dataset), summed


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
