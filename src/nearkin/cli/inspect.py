"""nearkin inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nearkin.cli.flags import Edges, Files, Printing, Roles, flag, read_options
from nearkin.cli.terminal import Terminal, complain, table
from nearkin.data.errors import listing

SHOWN_TYPES = 60
NAME_WIDTH = 40


def inspect(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="files", help="Tables, and perhaps a graph.")
    ] = None,
    *,
    graph: Annotated[
        Path | None, flag("Options", "--graph FILE", "The graph, if its header does not show it.")
    ] = None,
    printing: Printing,
    roles: Roles,
    edges: Edges,
    files: Files,
) -> None:
    """Show how files would be read and joined, without fitting. Exits with 2 if they would not."""
    from nearkin.ingest.inspection import inspect_files

    terminal = Terminal(printing)
    with terminal.step("reading"):
        found = inspect_files(paths or [], graph, read_options(roles, edges, files))
    shown: list[Any] = []
    for file in found["files"]:
        shown += [file["file"], *(f"  {line}" for line in _lines(file)), ""]
    if len(shared := found["shared_ids"]) > 1:
        numbered = dict(enumerate(shared, 1))
        rows = ([f"{n}. {name}", *shared[name].values()] for n, name in numbered.items())
        shown += [table(["ids in common", *(f"with {n}" for n in numbered)], rows), ""]
    if found["n_samples"] is not None:
        shown.append(f"Joined: {found['n_samples']:,} samples.")
    terminal.result(found | {"warnings": terminal.warnings}, *shown, *found["notes"])
    for error in found["errors"]:
        complain(error)
    if found["errors"]:
        raise typer.Exit(2)


def _type_lines(types: dict[str, dict[str, str]], n_plain: int) -> list[str]:
    shown = list(types.items())[:SHOWN_TYPES]
    width = max(len(name[:NAME_WIDTH]) for name, _ in shown)
    lines = [
        f"  {name[:NAME_WIDTH]:<{width}}  {own['type']:<8}  {own['reason']}" for name, own in shown
    ]
    if len(types) > len(shown):
        lines.append(f"  and {len(types) - len(shown):,} more, which --json lists")
    if n_plain:
        lines.append(f"  and {n_plain:,} of plain numbers")
    return ["Columns:", *lines]


def _lines(file: dict[str, Any]) -> list[str]:
    lines = [] if file["tables"] else ["Not read."]
    for part in file["tables"]:
        rows = part["rows"]
        columns = part["columns"]
        if part["role"] == "graph":
            lines.append(f"A graph of {rows:,} nodes and {part['edges']:,} edges.")
        elif part["role"] == "features":
            lines.append(
                f"View {part['name']!r}: {rows:,} samples by {columns:,} features. The samples are "
                f"the {part['samples_are']}."
            )
        else:
            what = (
                "Coordinates" if part["role"] == "coordinates" else "A sample sheet, never fitted"
            )
            lines.append(f"{what}: {rows:,} by {columns:,}.")
        source = f", from column {part['id_column']!r}" if part["id_column"] else ""
        lines.append(f"  ids: {listing(part['ids']) or 'none, so it goes by position'}{source}")
        if names := part["column_names"]:
            lines.append(f"  columns: {listing(names, len(names))}")
        if "zeros" in part:
            lines.append(
                f"  {part['zeros']:.1%} zeros, {part['gaps']:.1%} gaps; {part['zero_rows']:,} "
                f"samples all zero and {part['empty_rows']:,} all empty"
            )
        for name, width in part.get("text_views", {}).items():
            lines.append(f"View {name!r}: {width:,} words.")
        if part.get("types"):
            lines += _type_lines(part["types"], part["plain_numbers"])
    path = file["file"]
    notes = (note.removeprefix(f"{path}: ").removeprefix(f"{path}, ") for note in file["notes"])
    return lines + [f"Note: {note}" for note in notes]
