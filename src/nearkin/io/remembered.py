"""The flags that a model remembers, and the files of new samples loaded by them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from nearkin.data.align import match_tables
from nearkin.data.errors import InputError
from nearkin.data.reading import Reading
from nearkin.io.loading import load
from nearkin.io.options import ReadOptions
from nearkin.io.source import Source
from nearkin.io.table import Table, with_role

_OF_ALL = ("label_column", "batch", "time_column", "event_column", "match_ids", "raw_ids")
_OF_ONE_RUN = (
    "known_column",
    "metadata",
    "per_file",
    "backed",
    "section",
    "text_model",
    "fitted",
    "fitted_ids",
)


def remember(tables: Sequence[Table], options: ReadOptions) -> Reading:
    """What was decided of the tables, with the flags that held for each."""
    decided = {}
    for table in tables:
        if table.reading is not None:
            own = _flags(table.options) | {
                "transpose": table.turned or bool(table.options.transpose)
            }
            if table.id_name:
                own.setdefault("id_column", table.id_name)
            if table.options.long not in (None, "none"):
                own["unlisted"] = "zero" if table.listed else "missing"
            decided[table.name] = replace(table.reading, flags=own)
    edges = {}
    for graph in with_role(list(tables), "graph"):
        edges = {"distances": False} | _flags(graph.options)
        edges.pop("header", None)  # The fitted nodes show whether a first row is an edge.
    shared = {name: value for name in _OF_ALL if (value := getattr(options, name))}
    return Reading(decided, options.text_model, shared, edges)


def for_model(options: ReadOptions, reading: Reading) -> ReadOptions:
    """The options for new samples of a model. What the user gives now comes first."""
    return _beneath(replace(options, fitted=reading), reading.flags)


def load_as_fitted(source: Source, earlier: Sequence[Table]) -> list[Table]:
    """Load a file with the flags of the fitted file that it continues."""
    fitted, given = source.options.fitted, source.options
    if fitted is None or source.role not in ("features", "graph"):
        return load(source, earlier)
    named = fitted.tables.get(source.name)
    choices = [table.flags for table in ([named] if named else fitted.tables.values())]
    choices = [fitted.edge_flags] if source.role == "graph" else choices or [{}]
    choices = [flags for n, flags in enumerate(choices) if flags not in choices[:n]]
    for flags in choices if len(choices) > 1 else ():
        with suppress(InputError):
            tables = load(replace(source, options=_beneath(given, flags), notes=[]), earlier)
            sides = {
                table.name or source.name: [*table.names, *(() if table.ids is None else table.ids)]
                for table in with_role(tables, "features")
            }
            if all(fitted.tables[n].flags == flags for n in match_tables(sides, fitted).values()):
                return tables
    common = {k: v for k, v in choices[0].items() if all(own.get(k) == v for own in choices)}
    source.options = _beneath(given, common)
    return load(source, earlier)


def _flags(options: ReadOptions) -> dict[str, Any]:
    usual = ReadOptions()
    names = (field.name for field in fields(options) if field.name not in _OF_ALL + _OF_ONE_RUN)
    return {n: getattr(options, n) for n in names if getattr(options, n) != getattr(usual, n)}


def _beneath(options: ReadOptions, flags: Mapping[str, Any]) -> ReadOptions:
    changes: dict[str, Any] = {}
    for name, value in flags.items():
        if isinstance(given := getattr(options, name), tuple) and name != "variables":
            changes[name] = tuple(dict.fromkeys([*value, *given]))
        elif given == getattr(ReadOptions(), name):
            changes[name] = value
    return replace(options, **changes)
