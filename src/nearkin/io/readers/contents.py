"""What a file holds, before it is joined with the others."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.joining import Graph


@dataclass
class Table:
    """Cells under their header. A column holds numbers, or text that is not yet interpreted.

    Without a header, the columns are called "1", "2" and so on.
    """

    frame: pd.DataFrame
    place: str
    has_header: bool = True
    decimal: str | None = None  # The decimal mark, if the file shows which it uses.
    short_lines: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    row_numbers: pd.Series | None = None  # Those that stood before a column of ids.


@dataclass(eq=False)
class Block:
    """A view to be: a DataFrame, whose index means nothing, or a matrix."""

    name: str
    place: str
    values: Any
    ids: pd.Index | None = None
    columns: pd.Index | None = None
    present: Array | None = None
    sheet: pd.DataFrame | None = None  # What is known about its rows, in their order.
    decimal: str | None = None
    oriented: bool = False  # The rows are known to be the samples.
    row_numbers: pd.Index | None = None  # Those written beside its ids.
    id_name: str = ""  # The name of the id column, which may say what the rows are.
    listed: bool = False  # It names only the features that occur.
    dropped: set[str] = field(default_factory=set)  # The columns that --ignore-column took.


@dataclass
class Sheet:
    """Columns about the samples, which no fit may see. `label` names the true classes."""

    frame: pd.DataFrame
    ids: pd.Index | None
    place: str
    label: str | None = None
    row_numbers: pd.Index | None = None


@dataclass
class Contents:
    blocks: list[Block] = field(default_factory=list)
    graph: Graph | None = None
    sheets: list[Sheet] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def extend(self, other: "Contents") -> None:
        self.blocks += other.blocks
        self.graph = self.graph or other.graph
        self.sheets += other.sheets
        self.notes += other.notes
