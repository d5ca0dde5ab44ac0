"""The one container between a file, or a Python object, and a data set."""

import shlex
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, View
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.reading import Kind, TableReading
from nearkin.ingest.graphs import Graph, Relations
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.source import Role, Source


@dataclass(eq=False)
class Table:
    """Values with the names of their rows and columns. Inference fills it in, step by step.

    `values` is a matrix, or a DataFrame whose index means nothing and whose text is not yet
    interpreted. Without a header `columns` is None, and a DataFrame's are "1", "2" and so on.
    A graph's values are a `Graph`, and a sheet holds what no fit may see.
    """

    source: Source
    values: Any
    ids: pd.Index | None = None
    columns: pd.Index | None = None
    role: Role = "features"
    name: str = ""  # Of its view: the file's, unless that holds several.
    part: str = ""  # Of such a file, for messages: "variable 'X'".
    oriented: bool = True  # The rows are known to be the samples.
    decimal: str | None = "."  # None if the file does not show its decimal mark.
    id_name: str = ""  # The name of the id column, which may say what the rows are.
    row_numbers: pd.Index | None = None  # Those written beside its ids.
    transposed: bool = False
    unordered: bool = False  # The order of its rows means nothing, as in JSON.
    present: Array | None = None
    listed: bool = False  # It names only the features, or the edges, that occur.
    label: str | None = None  # The column of a sheet's classes, or of a graph's weights.
    kinds: dict[str, Kind] = field(default_factory=dict)  # The types that are settled, by column.
    reading: TableReading = field(default_factory=TableReading)  # What was decided of its columns.
    whole: pd.DataFrame | None = None  # Its frame before any column was set aside.
    views: tuple[View, ...] = ()  # Its columns, encoded.
    # Only of a Python object: how messages call it, and the name under which it was passed.
    place: str = ""
    passed_as: str = ""

    def __str__(self) -> str:
        return self.place or (f"{self.source}, {self.part}" if self.part else str(self.source))

    @property
    def is_file(self) -> bool:
        return not self.place

    @property
    def is_view(self) -> bool:
        return self.role == "features"

    @property
    def options(self) -> ReadOptions:
        return self.source.options

    @property
    def is_frame(self) -> bool:
        return isinstance(self.values, pd.DataFrame)

    @property
    def cells(self) -> Any:
        """The values, to be indexed by position."""
        if self.is_frame:
            return self.values.iloc
        return self.values.tocsr() if sparse.issparse(self.values) else self.values

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @property
    def n_columns(self) -> int:
        return self.values.shape[1]

    @property
    def may_transpose(self) -> bool:
        return self.is_view and not self.oriented

    @property
    def names(self) -> pd.Index:
        """What a flag can call its columns."""
        if self.is_frame:
            return self.values.columns
        return pd.Index([]) if self.columns is None else self.columns

    def column(self, position: int) -> pd.Series:
        return self.values.iloc[:, position]

    def note(self, text: str) -> None:
        self.source.notes.append(f"{self}: {text}")

    def warn(self, text: str) -> None:
        warnings.warn(f"{self}: {text}", stacklevel=2)

    def flag(self, name: str, value: str = "") -> str:
        """How to give an option to this file and no other."""
        words = [name, shlex.quote(value)] if value else [name]
        if self.source.is_alone:
            return "--" + " ".join(words)
        return f"--for {shlex.quote(str(self.source))}:{'='.join(words)}"

    def position(self, column: str, flag: str) -> int:
        """Of the column that a flag gives by its name, or by its number from 1."""
        names = list(self.names)
        if column in names:
            return names.index(column)
        if column.isdecimal() and 1 <= int(column) <= len(names):
            return int(column) - 1
        raise InputError(
            f"{self} has no column {column!r}. Give {flag} one of {listing(names, LONG_LIST)}."
        )

    def take(self, rows: Array) -> None:
        """Keep these rows."""
        self.values = self.cells[rows]
        self.ids = None if self.ids is None else self.ids[rows]
        self.row_numbers = None if self.row_numbers is None else self.row_numbers[rows]

    def as_graph(self, relations: Relations, ids: pd.Index | None, kinds: Any = None) -> "Table":
        graph = Graph(relations, directed=bool(self.options.directed), node_kind=kinds)
        return replace(self, values=graph, ids=ids, columns=None, role="graph", oriented=True)

    def select(self, kept: Array) -> Any:
        """The values in the columns where `kept` is True. Adjacent ones are not copied."""
        positions: Any = np.flatnonzero(kept)
        if len(positions) and np.ptp(positions) == len(positions) - 1:
            positions = slice(positions[0], positions[-1] + 1)
        return self.cells[:, positions]

    def drop(self, leaving: Any) -> None:
        """Remove some of the named columns, given by their positions or by a mask."""
        names = self.names
        kept = np.ones(len(names), bool)
        kept[leaving] = False
        if kept.all():
            return
        self.values = self.select(kept)
        self.columns = None if self.columns is None else self.columns[kept]
        if self.is_frame:  # pandas 2 takes any slice of repeated names to have repeats too.
            self.values.columns = names[kept]


def ids_by_table(tables: list[Table]) -> dict[Table, pd.Index]:
    """Of the tables that have ids."""
    return {table: table.ids for table in tables if table.ids is not None}


def with_role(tables: list[Table], role: Role) -> list[Table]:
    return [table for table in tables if table.role == role]


def union(indexes: Iterable[pd.Index]) -> pd.Index:
    """In order of first appearance."""
    return reduce(partial(pd.Index.union, sort=False), indexes)
