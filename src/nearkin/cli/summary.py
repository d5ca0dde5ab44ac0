"""What was read, and how a result scores, in a few lines."""

from typing import Any

from rich.table import Table

from nearkin.cli.terminal import Terminal, table
from nearkin.data.dataset import Study
from nearkin.data.matrices import missing_cells
from nearkin.data.wording import listing
from nearkin.evaluation.metrics import MEANINGS
from nearkin.ingest.frames import is_numbering


def describe(study: Study, terminal: Terminal) -> dict[str, Any]:
    """Say what was read, and return the same facts."""
    dataset = study.dataset
    views = {
        view.name: {
            "rows": int(view.present.sum()),
            "columns": int(view.values.shape[1]),
            "absent": int((~view.present).sum()),
            "empty_cells": int(missing_cells(view).sum()),
        }
        for view in dataset.views
    }
    n_edges = None
    if dataset.adjacency is None:
        terminal.note(f"Read {_count(len(dataset), 'sample')}.")
    else:
        links = dataset.adjacency.astype(bool)
        n_edges = int((links + links.T).count_nonzero() + links.diagonal().sum()) // 2
        terminal.note(f"Read {_count(len(dataset), 'node')} and {_count(n_edges, 'edge')}.")
    if not is_numbering(dataset.ids):
        terminal.note(f"Their ids are {listing(dataset.ids, 3)}.")
    if views:
        header = ["view", "rows", "columns", "absent", "empty cells"]
        terminal.notes.print(table(header, ([name, *row.values()] for name, row in views.items())))
    for note in study.notes:
        terminal.note(note)
    return {"n_samples": len(dataset), "n_edges": n_edges, "views": views, "notes": study.notes}


def score_table(scores: dict[str, float]) -> Table:
    rows = ((f"{name.upper():<4} {MEANINGS[name]}", f"{v:.4f}") for name, v in scores.items())
    return table(["score (1 is a perfect match)", "value"], rows)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
