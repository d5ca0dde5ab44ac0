"""How files would be read, as plain facts. It goes on past an error as far as it can."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nearkin.data.errors import EXAMPLES, InputError
from nearkin.data.matrices import LazyRows, missing_cells, nonzero_cells
from nearkin.ingest.columns.vectorizer import describe_columns
from nearkin.ingest.loading import check_flags_apply, load
from nearkin.ingest.read import as_study, find_graph, sources
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.table import Table, ids_by_table
from nearkin.ingest.tissue import stack_sections

SHOWN_NAMES = 8  # Of columns.


def inspect_files(
    paths: Sequence[Path], graph: Path | None, options: ReadOptions
) -> dict[str, Any]:
    """By file what was read and assumed; then the ids in common, the joined size and the errors."""
    options = replace(options, text_model=None)
    files = sources(options, graph=[graph], features=paths)
    if not graph and (found := find_graph(files)):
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
        if not errors:
            check_flags_apply(files, tables, options)
        tables = stack_sections(tables)
        study = as_study(tables, options, is_new=bool(errors), lazy=True)
    except InputError as error:
        errors = errors or [str(error)]  # With a file unread, the others need not go together.
    shown = [table for table in tables if table.n_columns or table.role == "features"]
    named = ids_by_table([t for t in shown if t.role in ("features", t.source.role)])
    of_files = {note for source in files for note in source.notes}
    of_types = {note for t in tables for note in describe_columns(t.reading, str(t))}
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
            str(table): {str(other): int(ids.isin(theirs).sum()) for other, theirs in named.items()}
            for table, ids in named.items()
        },
        "n_samples": len(study.dataset) if study and not errors else None,
        "notes": [note for note in study.notes if note not in of_files] if study else [],
        "errors": errors,
    }


def _facts(table: Table) -> dict[str, Any]:
    view = table.views[0] if table.views else None
    names = table.names if view is None else view.columns or ()
    n_rows, n_columns = map(int, (view or table).values.shape)
    facts = {
        "role": table.role,
        "name": view.name if view else table.name or table.source.name,
        "rows": n_rows,
        "columns": n_columns,
        "samples_are": "columns" if table.transposed else "rows",
        "id_column": table.id_name if table.role != "graph" and not table.transposed else "",
        "ids": [] if table.ids is None else list(map(str, table.ids[:EXAMPLES])),
        "column_names": list(map(str, names[:SHOWN_NAMES])),
    }
    if table.role == "features" and table.reading.flags:  # No error came before its columns.
        facts["types"] = types = {
            n: {"type": c.kind, "reason": c.reason}
            for n, c in table.reading.columns.items()
            if c.reason
        }
        facts["plain_numbers"] = len(set(table.reading.fitted) - set(types))
        facts["text_views"] = {own.name: own.values.shape[1] for own in table.views[1:]}
    if table.role == "graph":
        links: Any = sum(edges.astype(bool) for edges in table.values.relations.values())
        facts["edges"] = int((links + links.T).count_nonzero() + links.diagonal().sum()) // 2
    if view and not isinstance(view.values, LazyRows):
        filled = nonzero_cells(view)[view.present]
        n_gaps = missing_cells(view).sum()
        n_cells = max(len(filled) * n_columns, 1)
        facts["zeros"] = float(1 - (filled.sum() + n_gaps) / n_cells)
        facts["gaps"] = float(n_gaps / n_cells)
        facts["zero_rows"] = int((filled == 0).sum())
        facts["empty_rows"] = int((~view.present).sum())
    return facts
