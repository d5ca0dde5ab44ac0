"""How files would be read, as plain facts. It goes on past an error as far as it can."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nearkin.data.errors import InputError, MissingExtraError
from nearkin.data.lazy import LazyRows
from nearkin.data.matrices import missing_cells, nonzero_cells
from nearkin.ingest.assembly import assemble
from nearkin.ingest.columns.tables import describe_columns
from nearkin.ingest.inference.edges import seems_edges
from nearkin.ingest.loading import load, read_raw
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.read import sources
from nearkin.ingest.sections import stack_sections
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table, with_role

_EDGE_FLAGS = ("source", "target", "weight", "bipartite", "distances")


def inspect_files(
    paths: Sequence[Path], graph: Path | None, options: ReadOptions
) -> dict[str, Any]:
    """By file what was read and assumed; then the ids in common, the joined size and the errors."""
    options = replace(options, text_model=None)
    files = sources(options, graph=[graph], features=paths)
    offered = [source for source in files if source.role == "features" and not graph]
    flagged = (s for s in offered if any(getattr(s.options, name) for name in _EDGE_FLAGS))
    if found := next(filter(_seems_a_graph, offered), None) or next(flagged, None):
        found.role = "graph"
    tables: list[Table] = []
    errors = []
    study = None
    for source in files:
        try:
            tables += load(source)
        except InputError as error:
            errors.append(str(error))
    try:
        tables = tables if graph or found else stack_sections(tables) or tables
        study = assemble(tables, options, is_new=bool(errors), lazy=True)
    except InputError as error:
        errors = errors or [str(error)]  # With a file unread, the others need not go together.
    shown = [table for table in tables if table.values.shape[1] or table.role == "features"]
    named = {
        str(t): t.ids for t in shown if t.ids is not None and t.role in ("features", t.source.role)
    }
    of_files = {note for source in files for note in source.notes}
    of_types = {note for t in tables if t.reading for note in describe_columns(t.reading, str(t))}
    return {
        "files": [
            {
                "file": str(source),
                "tables": [_facts(table) for table in shown if table.source is source],
                "notes": [note for note in dict.fromkeys(source.notes) if note not in of_types],
            }
            for source in files
        ],
        "shared_ids": {
            place: {other: int(ids.isin(theirs).sum()) for other, theirs in named.items()}
            for place, ids in named.items()
        },
        "n_samples": len(study.dataset) if study and not errors else None,
        "notes": [note for note in study.notes if note not in of_files] if study else [],
        "errors": errors,
    }


def _seems_a_graph(source: Source) -> bool:
    if source.suffix in (".cites", ".gml", ".graphml", ".sif"):
        return True
    if source.path.is_dir() or source.suffix in (".h5", ".h5ad", ".h5mu", ".json", ".content"):
        return False
    # Whatever stops it here is said when it is loaded.
    with suppress(InputError, MissingExtraError), warnings.catch_warnings(action="ignore"):
        raw, interpret = read_raw(trial := replace(source, role="graph", notes=[]))
        if isinstance(raw, Table):
            return seems_edges(raw)
        graphs = with_role(interpret(raw, trial), "graph")
        return any(graph.part or graph.values.shape == raw.shape for graph in graphs)
    return False


def _facts(table: Table) -> dict[str, Any]:
    view = table.views[0] if table.views else None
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
        types = {
            n: {"type": c.kind, "reason": c.reason}
            for n, c in table.reading.columns.items()
            if c.reason
        }
        order = [table.id_name, *(table.names if table.whole is None else table.whole)]
        facts["types"] = {name: types[name] for name in order if name in types} | types
        facts["plain_numbers"] = len(set(table.reading.fitted) - set(types))
        facts["text_views"] = {own.name: own.values.shape[1] for own in table.views[1:]}
    if table.role == "graph":
        links = table.values.astype(bool)
        facts["edges"] = int((links + links.T).count_nonzero() + links.diagonal().sum()) // 2
    if view and not isinstance(view.values, LazyRows):
        filled = nonzero_cells(view)[view.present]
        n_gaps = missing_cells(view).sum()
        n_cells = max(len(filled) * view.values.shape[1], 1)
        facts["zeros"] = float(1 - (filled.sum() + n_gaps) / n_cells)
        facts["gaps"] = float(n_gaps / n_cells)
        facts["zero_rows"] = int((filled == 0).sum())
        facts["empty_rows"] = int((~view.present).sum())
    return facts
