"""What was decided while reading. A model stores it, and reads new samples by it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "id", "number", "category", "ordinal", "tick", "list", "vector", "date", "text", "name",
    "label", "ignored", "angle",
]  # fmt: skip
UNFITTED = ("id", "name", "label", "ignored")
ASKED = "as asked"  # The reason for a type that the user chose.
HIDDEN = "(rare "  # The start of what an anonymous model has in place of a rare level.


def level_columns(column: str, levels: Sequence[str]) -> list[str]:
    return [f"{column}={level}" for level in levels]


@dataclass(frozen=True)
class Column:
    """A column's type, the reason for it, and all that is needed to encode its cells."""

    kind: Kind = "number"
    reason: str = ""  # For people. It may quote cells, and no reading of new samples depends on it.
    # A category's levels, an ordinal's in their order, a tick's one value, a list's answers, a
    # text's vocabulary, or the words among numbers.
    levels: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()  # The numbers that stand for a gap.
    floor: float | None = None  # The number that stands in for "<LOD".
    separator: str = ""  # Between a list's answers.
    day_first: bool = False  # For a date without a `form`.
    unit: str = ""  # After each of its numbers.
    view: str = ""  # The name of its own view, if it has one.
    form: str = ""  # The order of a date's fields, how a text is cut, or a number's notation.
    first_year: int = 1977  # A year of two digits lies in the century that starts here.
    width: int = 0  # Of a vector.
    passages: tuple[int, ...] = ()  # Checksums of the footers and notices that many texts repeat.
    least_support: float = 0.0  # A text with less `support` in the vocabulary is a gap.

    def features(self, name: str) -> list[str]:
        """The columns that it becomes in the view of its table."""
        if self.view or self.kind in UNFITTED:
            return []
        if self.kind == "vector":
            return [f"{name}_{position}" for position in range(self.width)]
        return level_columns(name, self.levels) if self.kind in ("category", "list") else [name]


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
    def features(self) -> list[str]:
        """The columns of the table's view."""
        return [own for name in self.header or () for own in self.column(name).features(name)]

    @property
    def missing(self) -> tuple[str, ...]:
        """What the user said stands for a gap."""
        return tuple(self.flags.get("missing_values", ()))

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
    # What tells that model from another of the same name. Without it, any is taken.
    text_model_id: tuple[float, ...] = ()
    text_model_prefix: str = ""  # What it needs before each text.
    text_model_folder: str = ""  # Where it lies, if in a folder. A file has the way from itself.
    # Each relation's median weight, if there were several or any weight was negative.
    relation_units: Mapping[str, float] = field(default_factory=dict)
    edge_checksum: int | None = None  # It tells the fitted graph from another on the same nodes.

    def kinds(self) -> dict[str, Kind]:
        """The type of each column that is not plain numbers."""
        return {n: c.kind for table in self.tables.values() for n, c in table.columns.items()}


_PLAIN = Column()
