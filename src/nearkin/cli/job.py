"""What every command that writes an output folder does before and after its own work."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.table import Table

import nearkin
from nearkin.cli.flags import ARGUMENTS, Writing
from nearkin.cli.terminal import Terminal, score_table, table
from nearkin.data.dataset import Study
from nearkin.data.errors import EXAMPLES, listing
from nearkin.estimators.following import FATES
from nearkin.evaluation.runs import TRAINED
from nearkin.ingest.names import is_numbering
from nearkin.ingest.read_options import ReadOptions
from nearkin.model.assignment import OTHER_KIND, REASONS
from nearkin.output.folder import RECORD, check_outputs, locked, staged_run
from nearkin.output.results import data_facts


class Job:
    """One run of a command, and the `record` that becomes its run.json."""

    def __init__(
        self,
        command: str,
        paths: list[Path],
        options: ReadOptions,
        folder: Path,
        writing: Writing,
        method: str = "",
        scheduler: str | None = None,
    ) -> None:
        self.command = command
        self.paths = paths  # Of the views.
        self.files = list(
            filter(None, [options.graph, *paths, options.coordinates, options.metadata])
        )
        self.inputs = self.files.copy()  # A command adds its other files, such as a model.
        self.options = replace(options, backed=True) if scheduler else options
        self.folder = folder
        self.force = writing.force
        self.scheduler = scheduler
        self.terminal = Terminal(writing, joins_group=not TRAINED.isdisjoint(method.split()))
        self.record: dict[str, Any] = {
            "program": "nearkin",
            "version": nearkin.__version__,
            "command": command,
            "method": method or None,
            "arguments": ARGUMENTS.get(),
            "inputs": self.inputs,
            "directory": os.path.relpath(Path.cwd(), folder.resolve()),  # Where those paths start.
            "reading": {n: v for n, v in vars(self.options).items() if not n.startswith("fitted")},
        }

    @contextmanager
    def claiming(self, outputs: Iterable[str]) -> Iterator[None]:
        """Hold the folder for the whole run, so that any refusal comes before the work."""
        if not self.terminal.is_first_rank:
            yield
            return
        with locked(self.folder):
            self.check_outputs(outputs)
            yield

    def check_outputs(self, outputs: Iterable[str]) -> None:
        if self.terminal.is_first_rank:
            check_outputs(self.folder, [RECORD, *outputs], self.inputs, self.command, self.force)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a folder whose files, with the record, become the run if the block succeeds."""
        with staged_run(self.folder, self.record, self.force) as stage:
            yield stage
            self.record.update(warnings=self.terminal.warnings, seconds=self.terminal.seconds)
            self.record.update(_plain_json(self.record))

    def describe(self, study: Study) -> None:
        """Say what was read, and record it."""
        facts = data_facts(study)
        self.record["data"] = facts
        ids = study.dataset.ids
        edges = facts["n_edges"]
        lines: list[Any] = [
            f"Read {_count(len(ids), 'sample')}."
            if edges is None
            else f"Read {_count(len(ids), 'node')} and {_count(edges, 'edge')} among them."
        ]
        if not is_numbering(ids):
            lines.append(f"Their ids are {listing(ids, EXAMPLES)}.")
        if rows := [[name, *sizes.values()] for name, sizes in facts["views"].items()]:
            lines.append(table(["view", "rows", "columns", "absent", "empty cells"], rows))
        self.terminal.note(*lines, *study.notes)

    def print_clusters(self) -> None:
        self.terminal.result(
            self.record,
            *_summary(self.record),
            f"\nWrote to {self.folder}: {', '.join(self.record['outputs'])}",
        )


def _summary(record: dict[str, Any]) -> Iterator[str | Table]:
    sizes = record["cluster_sizes"]
    n_targets = record["data"]["n_samples"] - record["unassigned"].get(REASONS[OTHER_KIND], 0)
    shares = [f"{size / max(n_targets, 1):.1%}" for size in sizes]
    columns = {"cluster": range(len(sizes)), "samples": sizes, "share": shares}
    if "cluster_names" in record:
        columns["name"] = record["cluster_names"]
    yield table(list(columns), zip(*columns.values(), strict=True))
    if changes := record.get("changes"):
        yield from _changes(changes)
    for reason, count in record["unassigned"].items():
        yield f"\nUnassigned (cluster -1): {count:,} of the samples, which {reason}."
    if len(levels := record.get("levels", ())) > 1:
        yield f"\nlevels.csv has the same samples in {', '.join(map(str, levels))} clusters."
    if record["scores"]:
        yield ""
        yield score_table(record["scores"])


def _changes(changes: list[dict[str, Any]]) -> Iterator[str | Table]:
    shown = ["previous_name", "name", "change", "samples"]
    rows = (map(row.get, shown) for row in changes if row["change"] in FATES)
    yield ""
    yield table(shown, rows)
    if n_moved := sum(row["shared"] for row in changes if row["change"] == "moved"):
        yield f"Apart from that, {_count(n_moved, 'sample')} of the earlier run changed clusters."


def _plain_json(value: Any) -> Any:
    """With NumPy values as Python's, paths as text, and null for NaN, which JSON lacks."""
    text = json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    return json.loads(text, parse_constant=lambda _: None)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
