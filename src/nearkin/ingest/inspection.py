"""How files would be read, as plain facts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nearkin.data.errors import EXAMPLES, SHORT_LIST, InputError, listing
from nearkin.data.matrices import LazyRows, missing_cells, nonzero_cells
from nearkin.ingest.assembly import all_notes
from nearkin.ingest.read import as_study, load_files, with_graph_found
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.table import Table, ids_by_table
from nearkin.ingest.tissue import stack_sections


def inspect_files(paths: list[Path], options: ReadOptions) -> dict[str, Any]:
    """Each table as it was read, the ids in common, the notes, and the joined size or an error."""
    paths, options = with_graph_found(paths, replace(options, text_model=None))
    tables = stack_sections(load_files(paths, options))
    try:
        study = as_study(tables, options, lazy=True)
        joined = {"n_samples": len(study.dataset), "notes": study.notes}
    except InputError as error:  # What was read so far shows why.
        joined = {"error": str(error), "notes": all_notes(tables, ())}
    named = ids_by_table([table for table in tables if table.role == table.source.role])
    return {
        "tables": [_facts(table) for table in tables if table.n_columns],
        "shared_ids": {
            str(table): {str(other): int(ids.isin(theirs).sum()) for other, theirs in named.items()}
            for table, ids in named.items()
        },
        **joined,
    }


def _facts(table: Table) -> dict[str, Any]:
    """Those that are floats are shares."""
    facts: dict[str, Any] = {
        "file": str(table),
        "role": table.role,
        "samples": int(table.n_rows),
        "ids": "none, so it goes by position"
        if table.ids is None
        else listing(table.ids, EXAMPLES),
    }
    if table.role == "graph":
        links: Any = sum(edges.astype(bool) for edges in table.values.relations.values())
        n_ends = (links + links.T).count_nonzero() + links.diagonal().sum()
        return facts | {"edges": int(n_ends) // 2}
    facts["samples_are"] = "columns" if table.transposed else "rows"
    facts["id_column"] = "" if table.transposed else table.id_name
    facts["columns"] = listing(table.names, SHORT_LIST) or table.n_columns
    for view in table.views[:1]:
        facts["view"] = view.name
        facts["samples"], facts["features"] = map(int, view.values.shape)
        if not isinstance(view.values, LazyRows) and view.present.any():
            n_cells = view.present.sum() * view.values.shape[1]
            facts["gaps"] = missing_cells(view).sum() / n_cells
            facts["zeros"] = 1 - facts["gaps"] - nonzero_cells(view)[view.present].sum() / n_cells
    facts["types"] = [(n, c.kind, c.reason) for n, c in table.reading.columns.items() if c.reason]
    return facts
