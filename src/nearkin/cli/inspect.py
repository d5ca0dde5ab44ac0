"""nearkin inspect."""

# ruff: noqa: B008  (`flag` makes Typer's declaration, which is never changed)
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from textwrap import indent
from typing import Any

import typer

from nearkin.cli.flags import GraphOptions, Printing, flag
from nearkin.cli.terminal import Terminal, table
from nearkin.data.errors import InputError, listing

SHOWN_TYPES = 60
NAME_WIDTH = 24


def inspect(
    paths: list[Path] | None = typer.Argument(
        None, metavar="files", help="Tables, and perhaps a graph."
    ),
    *,
    graph: Path | None = flag(
        "Options", "--graph FILE", "The graph, if its header does not show it."
    ),
    printing: Printing,
    options: GraphOptions,
) -> None:
    """Show how files would be read and joined, without fitting. Exits with 2 if they would not."""
    from nearkin.ingest.inspection import inspect_files

    terminal = Terminal(printing)
    with terminal.step("reading"):
        found = inspect_files(paths or [], graph, options)
    terminal.result(found | {"warnings": terminal.warnings}, *_shown(found))
    if errors := found["errors"]:
        raise InputError("\n".join(errors))


def _shown(found: dict[str, Any]) -> Iterator[Any]:
    for file in found["files"]:
        path = file["file"]
        yield path if file["tables"] else f"{path}: not read."
        for part in file["tables"]:
            yield indent("\n".join(_lines(part)), "  ")
        for note in file["notes"]:
            yield "  Note: " + note.removeprefix(f"{path}: ").removeprefix(f"{path}, ")
        yield ""
    if len(shared := found["shared_ids"]) > 1:
        numbered = dict(enumerate(shared, 1))
        rows = ([f"{n}. {name}", *shared[name].values()] for n, name in numbered.items())
        yield table(["ids in common", *(f"with {n}" for n in numbered)], rows)
    if found["n_samples"]:
        yield f"Joined: {found['n_samples']:,} samples."
    yield from found["notes"]


def _lines(part: dict[str, Any]) -> Iterator[str]:
    size = f"{part['rows']:,} samples by {part['columns']:,}"
    match part["role"]:
        case "graph":
            yield f"A graph of {part['rows']:,} nodes and {part['edges']:,} edges."
        case "features":
            yield (
                f"View {part['name']!r}: {size} features. The samples are the "
                f"{part['samples_are']}."
            )
        case "coordinates":
            yield f"Coordinates: {size}."
        case _:
            yield f"A sample sheet, never fitted: {size}."
    source = f", from column {part['id_column']!r}" if part["id_column"] else ""
    yield f"  ids: {listing(part['ids']) or 'none, so it goes by position'}{source}"
    if names := part["column_names"]:
        yield f"  columns: {listing(names, len(names))}"
    if "zeros" in part:
        yield (
            f"  {part['zeros']:.1%} zeros, {part['gaps']:.1%} gaps; {part['zero_rows']:,} "
            f"samples all zero and {part['empty_rows']:,} all empty"
        )
    for name, width in part.get("text_views", {}).items():
        yield f"View {name!r}: {width:,} words."
    if types := part.get("types"):
        yield f"Columns, apart from {part['plain_numbers']:,} of plain numbers:"
        for name, own in islice(types.items(), SHOWN_TYPES):
            yield f"  {name:<{NAME_WIDTH}}  {own['type']:<8}  {own['reason']}"
        if len(types) > SHOWN_TYPES:
            yield "  and more, which --json lists"
