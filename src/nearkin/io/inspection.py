"""How files would be read, as plain facts. It goes on past an error as far as it can."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.data.lazy import LazyRows
from nearkin.data.matrices import missing_cells, nonzero_cells
from nearkin.data.tables import describe_columns
from nearkin.io.assembly import joined, settle
from nearkin.io.loading import load, seems_a_graph
from nearkin.io.options import ReadOptions
from nearkin.io.reading import sources
from nearkin.io.sections import stack_sections
from nearkin.io.source import Role
from nearkin.io.table import Table

_EDGE_FLAGS = ("source", "target", "weight", "bipartite", "distances")


def inspect_files(
    paths: Sequence[Path], graph: Path | None, options: ReadOptions
) -> dict[str, Any]:
    """By file what was read and assumed; then the ids in common, the joined size and the errors."""
    options = replace(options, text_model=None)
    roles: list[tuple[Path, Role]] = [(graph, "graph")] if graph else []
    files = sources(roles + [(path, "features") for path in paths], options)
    if not graph:
        offered = [source for source in files if source.role == "features"]
        flagged = (s for s in offered if any(getattr(s.options, name) for name in _EDGE_FLAGS))
        if found := next(chain(filter(seems_a_graph, offered), flagged), None):
            found.role = "graph"
    tables: list[Table] = []
    errors = []
    for source in files:
        try:
            tables += load(source, tables)
        except InputError as error:
            errors.append(str(error))
    views, study = {}, None
    try:
        if not any(source.role == "graph" for source in files):
            stacked = stack_sections(tables) or tables
            merged = {table.source for table in tables} - {table.source for table in stacked}
            tables, files = stacked, [source for source in files if source not in merged]
        views = settle(tables, options, is_new=bool(errors))
        study = None if errors else joined(tables, views, options, lazy=True)
    except InputError as error:
        errors.append(str(error))
    shown = [table for table in tables if table.values.shape[1] or table.role == "features"]
    named = {
        str(table): table.ids
        for table in shown
        if table.ids is not None
        and (table.role in ("features", "graph") or table.source.role == "sheet")
    }
    of_files = {note for source in files for note in source.notes}
    of_types = {note for t in tables if t.reading for note in describe_columns(t.reading, str(t))}
    return {
        "files": [
            {
                "file": str(source),
                "tables": [_facts(t, views.get(t, [])) for t in shown if t.source is source],
                "notes": [note for note in dict.fromkeys(source.notes) if note not in of_types],
            }
            for source in files
        ],
        "shared_ids": {
            place: {other: int(ids.isin(theirs).sum()) for other, theirs in named.items()}
            for place, ids in named.items()
        },
        "n_samples": study and len(study.dataset),
        "notes": [note for note in study.notes if note not in of_files] if study else [],
        "errors": errors,
    }


def _facts(table: Table, views: list[View]) -> dict[str, Any]:
    view = views[0] if views else None
    names = table.names if view is None else view.columns or ()
    facts = {
        "role": table.role,
        "name": view.name if view else table.name or table.source.name,
        "rows": int(table.values.shape[0]),
        "columns": int((view or table).values.shape[1]),
        "samples_are": "columns" if table.turned else "rows",
        "id_column": table.id_name if table.role != "graph" and not table.turned else "",
        "ids": [] if table.ids is None else list(map(str, table.ids[:3])),
        "column_names": list(map(str, names[:8])),
    }
    if table.role == "features" and table.reading is not None:
        place = {
            name: at for at, name in enumerate(table.names if table.whole is None else table.whole)
        }
        types = {
            n: {"type": c.kind, "reason": c.reason}
            for n, c in table.reading.columns.items()
            if c.reason
        }
        facts["types"] = dict(sorted(types.items(), key=lambda item: place.get(item[0], -1)))
        facts["plain_numbers"] = len(set(table.reading.fitted) - set(types))
        facts["text_views"] = {own.name: own.values.shape[1] for own in views[1:]}
    if table.role == "graph":
        links = table.values.astype(bool)
        facts["edges"] = int((links + links.T).count_nonzero() + links.diagonal().sum()) // 2
    if view and not isinstance(view.values, LazyRows):
        filled, n_gaps = nonzero_cells(view)[view.present], missing_cells(view).sum()
        n_cells = max(len(filled) * view.values.shape[1], 1)
        facts["zeros"] = float(1 - (filled.sum() + n_gaps) / n_cells)
        facts["gaps"] = float(n_gaps / n_cells)
        facts["zero_rows"] = int((filled == 0).sum())
        facts["empty_rows"] = int((~view.present).sum())
    return facts
