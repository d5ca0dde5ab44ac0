"""The flags that a model remembers, and the files of new samples loaded by them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from nearkin.data.errors import InputError
from nearkin.data.reading import Reading
from nearkin.ingest.align import match_tables
from nearkin.ingest.loading import load
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.source import ASIDE, Source
from nearkin.ingest.table import Table, with_role

_OF_ALL = ("label_column", "batch", "time_column", "event_column", "match_ids", "raw_ids")


def remember(tables: Sequence[Table], options: ReadOptions) -> Reading:
    """What was decided of the tables, with the flags that held for each."""
    decided = {}
    edges = {}
    for table in tables:
        flags = table.options.flags
        if table.role == "graph":
            edges = {"distances": False} | flags
            edges.pop("header", None)  # The fitted nodes show whether a first row is an edge.
        elif table.reading is not None:
            flags["transpose"] = table.turned or bool(table.options.transpose)
            if table.id_name:
                flags.setdefault("id_column", table.id_name)
            if table.options.long not in (None, "none"):
                flags["unlisted"] = "zero" if table.listed else "missing"
            decided[table.name] = replace(table.reading, flags=flags)
    shared = {name: value for name in _OF_ALL if (value := getattr(options, name))}
    return Reading(decided, options.text_model, shared, edges)


def for_model(options: ReadOptions, reading: Reading) -> ReadOptions:
    """The options for new samples of a model. What the user gives now comes first."""
    return _beneath(replace(options, fitted=reading), reading.flags)


def load_as_fitted(source: Source) -> list[Table]:
    """Load a file with the flags of the fitted file that it continues."""
    fitted = source.options.fitted
    given = source.options
    if fitted is None or source.role in ASIDE:
        return load(source)
    named = fitted.tables.get(source.name)
    choices = [table.flags for table in ([named] if named else fitted.tables.values())]
    choices = [fitted.edge_flags] if source.role == "graph" else choices or [{}]
    choices = [flags for n, flags in enumerate(choices) if flags not in choices[:n]]
    for flags in choices if len(choices) > 1 else ():
        with suppress(InputError):
            tables = load(replace(source, options=_beneath(given, flags), notes=[]))
            sides = {
                table.name or source.name: [*table.names, *(() if table.ids is None else table.ids)]
                for table in with_role(tables, "features")
            }
            if all(fitted.tables[n].flags == flags for n in match_tables(sides, fitted).values()):
                return tables
    common = {k: v for k, v in choices[0].items() if all(own.get(k) == v for own in choices)}
    source.options = _beneath(given, common)
    return load(source)


def _beneath(options: ReadOptions, flags: Mapping[str, Any]) -> ReadOptions:
    changes: dict[str, Any] = {}
    for name, value in flags.items():
        if isinstance(given := getattr(options, name), tuple) and name != "variables":
            changes[name] = tuple(dict.fromkeys([*value, *given]))
        elif given == getattr(ReadOptions, name):
            changes[name] = value
    return replace(options, **changes)
