"""What every command that writes an output folder does before and after its own work."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nearkin
from nearkin.cli.options import ARGUMENTS, Printing
from nearkin.cli.summary import describe, score_table
from nearkin.cli.terminal import Terminal, table
from nearkin.data.dataset import Array, Study
from nearkin.ingest.options import ReadOptions
from nearkin.output.folder import RECORD, check_earlier_run, check_outputs, locked
from nearkin.output.results import write_by_id, write_embedding
from nearkin.output.staging import recover, staged_run

CLUSTER_FILES = ("clusters.csv", "embedding.csv")


class Job:
    """One run of a command, and the `record` that becomes its run.json."""

    def __init__(
        self,
        command: str,
        inputs: Sequence[Path],
        options: ReadOptions,
        folder: Path,
        printing: Printing,
        force: bool = False,
        joins_group: bool = False,
    ) -> None:
        self.inputs = [*inputs, *filter(None, [options.metadata])]
        self.options = options
        self.folder = folder
        self.force = force
        self.arguments = ARGUMENTS.get()
        self.terminal = Terminal(printing, joins_group)
        self.record: dict[str, Any] = {
            "program": "nearkin",
            "version": nearkin.__version__,
            "command": command,
            "arguments": self.arguments,
            "inputs": self.inputs,
            "directory": os.path.relpath(Path.cwd(), folder.resolve()),  # Where those paths start.
            "reading": {n: v for n, v in vars(options).items() if not n.startswith("fitted")},
        }

    @contextmanager
    def claiming(self, outputs: Iterable[str]) -> Iterator[None]:
        """Hold the folder for the whole run, so that any refusal comes before the work."""
        if not self.terminal.is_first_rank:
            yield
            return
        with locked(self.folder):
            recover(self.folder)
            self.check_outputs(outputs)
            if not self.force:
                check_earlier_run(self.folder, self.record["command"])
            yield

    def check_outputs(self, outputs: Iterable[str]) -> None:
        if self.terminal.is_first_rank:
            check_outputs(self.folder, [RECORD, *outputs], self.inputs, self.force)

    def describe(self, study: Study) -> None:
        self.record["data"] = describe(study, self.terminal)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a folder whose files, with the record, become the run if the block succeeds."""
        with staged_run(self.folder, self.record, self.force) as stage:
            yield stage
            self.record.update(warnings=self.terminal.warnings, seconds=self.terminal.seconds)
            self.record.update(_plain_json(self.record))

    def write_clusters(self, stage: Path, model: Any, novelty: Array | None = None) -> None:
        """Write the results of the samples that the model holds."""
        ids = pd.Index(model.sample_ids_)
        labels = model.labels_
        raw = self.options.raw_ids
        columns = {"cluster": labels, "confidence": model.confidence_.astype(np.float32)}
        self.record["cluster_sizes"] = np.bincount(labels + 1, minlength=model.n_clusters_ + 1)[1:]
        self.record["unassigned"] = {why: len(rows) for why, rows in model.unassigned_.items()}
        if model._clusters.leaf_names is not None:
            self.record["cluster_names"] = model.cluster_names_
            columns["name"] = np.array([*model.cluster_names_, ""], object)[labels]
        if novelty is not None:
            columns["novelty"] = novelty.astype(np.float32)
        write_by_id(stage / "clusters.csv", ids, columns, raw)
        write_embedding(stage / "embedding.csv", ids, model.embedding_, raw)

    def print_clusters(self) -> None:
        sizes = self.record["cluster_sizes"]
        scores = self.record["scores"]
        total = sum(sizes) + sum(self.record["unassigned"].values())
        header = ["cluster", "samples", "share"]
        rows = [[number, size, f"{size / total:.1%}"] for number, size in enumerate(sizes)]
        if names := self.record.get("cluster_names"):
            header.append("name")
            rows = [[*row, name] for row, name in zip(rows, names, strict=True)]
        self.terminal.result(
            self.record,
            table(header, rows),
            *_remarks(self.record),
            *(("", score_table(scores)) if scores else ()),
            f"\nWrote to {self.folder}: {', '.join(self.record['outputs'])}",
        )


def _remarks(record: dict[str, Any]) -> Iterator[str]:
    for reason, count in record["unassigned"].items():
        yield f"\nUnassigned (cluster -1): {count:,} of the samples, which {reason}."
    if record["n_clusters"] == 1 and record.get("settings", {}).get("n_clusters") == "auto":
        yield "\nNo clusters were found: the samples form one group. -k N divides it all the same."
    if len(levels := record.get("levels", ())) > 1:
        yield f"\nlevels.csv has the same samples in {', '.join(map(str, levels))} clusters."


def _plain_json(value: Any) -> Any:
    """With NumPy values as Python's, paths as text, and null for NaN, which JSON lacks."""
    text = json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    return json.loads(text, parse_constant=lambda _: None)
