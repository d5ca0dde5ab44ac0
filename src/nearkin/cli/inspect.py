"""nearkin inspect."""

# ruff: noqa: B008  (`flag` makes Typer's declaration, which is never changed)
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from nearkin.cli.flags import GraphOptions, Printing, flag
from nearkin.cli.terminal import Terminal, table
from nearkin.data.errors import InputError

SHOWN_TYPES = 60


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
        found = inspect_files(paths or [], replace(options, graph=graph))
    terminal.result(found | {"warnings": terminal.warnings}, *_shown(found))
    if "error" in found:
        raise InputError(found["error"])


def _shown(found: dict[str, Any]) -> Iterator[Any]:
    for facts in found["tables"]:
        for name, value in facts.items():
            if name != "types" and value != "":
                shown = f"{value:.1%}" if isinstance(value, float) else value
                yield f"{name.replace('_', ' '):>12}: {shown}"
        if types := facts.get("types"):
            yield table(["column, unless plain numbers", "type", "why"], types[:SHOWN_TYPES])
            if len(types) > SHOWN_TYPES:
                yield "and more, which --json lists"
        yield ""
    if len(shared := found["shared_ids"]) > 1:
        numbered = dict(enumerate(shared, 1))
        rows = ([f"{n}. {name}", *shared[name].values()] for n, name in numbered.items())
        yield table(["ids in common", *(f"with {n}" for n in numbered)], rows)
    if "n_samples" in found:
        yield f"Joined: {found['n_samples']:,} samples."
    yield from found["notes"]
