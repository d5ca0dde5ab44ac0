"""What was decided while reading. A model stores it, and reads new samples by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["id", "number", "category", "list", "date", "text", "name", "label", "ignored"]
UNFITTED = ("id", "name", "label", "ignored")


@dataclass(frozen=True)
class Column:
    """A column's type, the reason for it, and all that is needed to encode its cells."""

    kind: Kind = "number"
    reason: str = ""
    # A category's levels, a list's answers, a text's vocabulary, or the words among numbers.
    levels: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()  # The numbers that stand for a gap.
    floor: float | None = None  # The number that stands in for "<LOD".
    separator: str = ""  # Between a list's answers.
    day_first: bool = False
    unit: str = ""  # After each of its numbers.
    view: str = ""  # The name of its own view, if it has one.


@dataclass(frozen=True)
class TableReading:
    """`header` is None where the columns have no names. Any not in `columns` is plain numbers."""

    header: tuple[str, ...] | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    flags: Mapping[str, Any] = field(default_factory=dict)  # Those that held for its file.
    decimal: str = "."

    def column(self, name: str) -> Column:
        return self.columns.get(name, _PLAIN)

    @property
    def fitted(self) -> list[str]:
        """The columns that a fit sees."""
        return [name for name in self.header or () if self.column(name).kind not in UNFITTED]

    @property
    def id_column(self) -> str | None:
        return next((name for name, column in self.columns.items() if column.kind == "id"), None)


@dataclass(frozen=True)
class Reading:
    """`tables` is by name, which is also that of the table's view of numbers and categories."""

    tables: Mapping[str, TableReading] = field(default_factory=dict)
    text_model: str | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)  # Those that held for all files.
    edge_flags: Mapping[str, Any] = field(default_factory=dict)

    def kinds(self) -> dict[str, Kind]:
        """The type of each column that is not plain numbers."""
        return {n: c.kind for table in self.tables.values() for n, c in table.columns.items()}


_PLAIN = Column()
