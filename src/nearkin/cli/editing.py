"""An earlier run read again, and the edits that the command makes to its model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from os.path import normpath
from pathlib import Path
from typing import Any, Self

import numpy as np

import nearkin
from nearkin.cli.demo import demo_study
from nearkin.cli.job import Job
from nearkin.cli.options import Printing
from nearkin.cli.spatial import Tissue
from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.read import read_graph, read_labels, read_views
from nearkin.ingest.remembered import for_model
from nearkin.output.folder import RECORD, read_record

MODEL = "model.nearkin"
LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class Earlier:
    """`inputs` and `options` name the fit's files as they are reached from here."""

    folder: Path
    record: dict[str, Any]
    model: Any
    inputs: list[Path]
    options: ReadOptions

    @classmethod
    def open(cls, folder: Path) -> Self:
        folder = folder.parent if folder.name == MODEL else folder
        if MODEL not in (record := read_record(folder))["outputs"]:
            raise InputError(
                f"{folder} is not the output folder of a fit: it has no {RECORD} that lists a "
                f"{MODEL}. Name the folder that nearkin views, graph, spatial or edit wrote."
            )
        given = [Path(path) for path in record.get("fitted_inputs", record["inputs"])]
        homes = [Path(normpath(folder.resolve() / record.get("directory", "."))), Path()]
        homes = [Path() if home == Path.cwd() else home for home in homes]
        found = [home for home in homes if all((home / path).exists() for path in given)]
        if not found:
            lost = next(path for path in given if not (homes[0] / path).exists())
            raise InputError(
                f"The run in {folder} was fitted on {lost}, which is no longer there. Edit it from "
                "a folder in which that path leads to the file."
            )
        options = _options(record["reading"], given, found[0])
        inputs = [found[0] / path for path in given[: len(given) - bool(options.metadata)]]
        return cls(folder, record, nearkin.load(folder / MODEL), inputs, options)

    @property
    def command(self) -> str:
        return self.record.get("fitted_by", self.record["command"])

    def job(self, folder: Path, printing: Printing, force: bool, names: Path | None) -> Job:
        inputs = [self.folder / MODEL, *filter(None, [names]), *self.inputs]
        job = Job("edit", inputs, self.options, folder, printing, force)
        job.record |= {
            name: self.record[name] for name in ("method", "tissue") & self.record.keys()
        }
        fitted_inputs = [*self.inputs, *filter(None, [self.options.metadata])]
        job.record |= {"fitted_by": self.command, "fitted_inputs": fitted_inputs}
        return job

    def read(self) -> Study:
        options = for_model(self.options, self.model._fitted_reading())
        inputs = self.inputs
        match self.command:
            case "demo":
                return demo_study()[0]
            case "graph":
                return read_graph(inputs[0], inputs[1:], options)
            case "spatial":
                tissue = self.record["tissue"]
                coordinates = inputs[-1] if tissue["coordinates"] else None
                tables = inputs[:-1] if coordinates else inputs
                return Tissue(coordinates, tissue["section"]).read(tables, options)
        return read_views(inputs, options, lazy=self.model._takes_blocks)


def _options(stored: dict[str, Any], inputs: Sequence[Path], home: Path) -> ReadOptions:
    names = stored.keys() & {field.name for field in fields(ReadOptions)}
    given: Any = {n: tuple(stored[n]) if isinstance(stored[n], list) else stored[n] for n in names}
    options = ReadOptions(**given)
    starts = tuple(f"{path}:" for path in inputs)
    prefix = "" if home == Path() else f"{home}/"
    moved = [
        prefix * (own.startswith(starts) and not Path(own).is_absolute()) + own
        for own in options.per_file
    ]
    metadata = options.metadata and home / options.metadata
    return replace(options, metadata=metadata, per_file=tuple(moved))


@dataclass(frozen=True)
class Edits:
    level: int | None
    splits: list[tuple[str, int | str]]
    merges: list[list[str]]
    names: dict[str, str]

    @classmethod
    def parse(
        cls, level: int | None, splits: list[str], merges: list[str], names: Path | None
    ) -> Self:
        if not (level or splits or merges or names):
            raise InputError("There is nothing to edit. Give -k, --split, --merge or --names.")
        parsed: list[tuple[str, int | str]] = []
        for text in splits:
            cluster, colon, parts = text.rpartition(":")
            parsed.append((cluster, int(parts)) if colon and parts.isdecimal() else (text, "auto"))
        lists = [[cluster.strip() for cluster in text.split(",")] for text in merges]
        return cls(level, parsed, lists, _read_names(names) if names else {})

    def apply(self, job: Job, model: Any, study: Study) -> Any:
        """Names, then merges, then splits. A member finds each cluster as the numbers change."""
        with job.terminal.step("editing"):
            model = _with_samples(model, study)
            model = start = model.cut(self.level) if self.level else model

            def now(cluster: str) -> int:
                members = np.flatnonzero(start.labels_ == start._number(cluster))
                if not len(members):
                    raise InputError(f"Cluster {cluster} has no samples. Leave it out.")
                return int(model.labels_[members[0]])

            if self.names:
                model = model.rename({now(cluster): name for cluster, name in self.names.items()})
            for clusters in self.merges:
                model = model.merge(map(now, clusters))
            whole = [now(cluster) for cluster, _ in self.splits]
            if len(set(whole)) < len(whole):
                raise InputError("--split names one cluster twice. Give its number of parts once.")
            for cluster, parts in self.splits:
                model = model.split(now(cluster), study.dataset, n_clusters=parts)
        return model


def _read_names(path: Path) -> dict[str, str]:
    options = ReadOptions(id_column="cluster", header=True, transpose=False)
    try:
        names = read_labels(path, "name", options).dropna()
    except InputError as error:
        raise InputError(
            f"--names takes a table with the columns cluster and name, and a row for each cluster "
            f"that is to be named. {error}"
        ) from error
    return {str(cluster): name for cluster, name in names.items()}


def _with_samples(model: Any, study: Study) -> Any:
    """An anonymous model gets its samples back. Any other must still recognise them."""
    placed = model._for_new(study.dataset)[0]
    if not len(model.labels_):
        return placed
    is_same = np.array_equal(placed.sample_ids_, model.sample_ids_)
    if not is_same or np.mean(placed.labels_ == model.labels_) < LEAST_AGREEMENT:
        raise InputError(
            "The input files have changed since the fit: they no longer give its samples and "
            "clusters. Restore them, or fit again."
        )
    return model
