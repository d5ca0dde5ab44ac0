"""The reading options, declared once.

The command's flags, `--for`, the keywords of `nearkin.read` and what a model remembers all follow
from these fields. `nearkin --help` imports this module, so it imports no NumPy or pandas.
"""

# ruff: noqa: RUF009  (`_flag` makes a dataclass field, as `field` does)
import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.reading import Reading, TableReading

Text: TypeAlias = str | None
Switch: TypeAlias = bool | None
Repeated: TypeAlias = tuple[str, ...]
# "file": --for can give it to one file, and a model remembers it for each.
# "model": it holds for all files, and a model remembers it. "run": it holds for this run only.
Scope: TypeAlias = Literal["file", "model", "run"]

_FOR = re.compile(r"(.+?):-*(no-)?([a-z-]+)(?:=(.*))?")
_ROLES = (
    "label_column", "known_column", "batch", "time_column", "event_column", "section", "node_kind",
)  # fmt: skip


def _flag(spelling: str, text: str, scope: Scope = "file", default: Any = None) -> Any:
    return field(default=default, metadata={"help": (spelling, text), "scope": scope})


@dataclass(frozen=True)
class Roles:
    metadata: Path | None = _flag(
        "--metadata FILE", "A sample sheet: joined by id, never fitted.", "run"
    )
    label_column: Text = _flag(
        "--label-column NAME", "Known classes: only to score and colour.", "model"
    )
    batch: Text = _flag("--batch COLUMN", "Batches, to correct for.", "model")
    time_column: Text = _flag(
        "--time-column NAME", "Survival or follow-up time. Never fitted.", "model"
    )
    event_column: Text = _flag(
        "--event-column NAME", "Whether the event occurred. Never fitted.", "model"
    )
    ignore_columns: Repeated = _flag(
        "--ignore-column NAME", "A column to leave out. Repeats.", default=()
    )
    category_columns: Repeated = _flag(
        "--category-column NAME", "A column of categories. Repeats.", default=()
    )
    number_columns: Repeated = _flag(
        "--number-column NAME", "A column whose numbers are all real. Repeats.", default=()
    )
    text_columns: Repeated = _flag("--text-column NAME", "A column of prose. Repeats.", default=())
    text_model: Text = _flag(
        "--text-model NAME", "A sentence-transformers model, for a second view of prose.", "run"
    )


@dataclass(frozen=True)
class Files:
    per_file: Repeated = _flag(
        "--for FILE:OPTION",
        "A reading option for one file only, as in rna.csv:transpose or "
        "sheet.tsv:id-column=SAMPLE_ID. Repeats.",
        "run",
        default=(),
    )
    id_column: Text = _flag(
        "--id-column NAME|none", "The column of ids, or none to join by position."
    )
    per: Text = _flag(
        "--per COLUMN",
        "One sample for each value of this column: means of numbers, shares of categories, and "
        "the number of rows.",
        "model",
    )
    id_pattern: Text = _flag(
        "--id-pattern REGEX",
        "Keep of each id what this matches, or its first group: '^.{12}' for TCGA patients.",
    )
    match_ids: Literal["exact", "loose"] | None = _flag(
        "--match-ids exact|loose",
        "loose ignores case, punctuation and leading zeros. By default only R's changes to "
        "names are undone.",
        "model",
    )
    columns: Text = _flag(
        "--columns PATTERN",
        "Keep only these columns of a view's file: 'LFQ intensity *', or a regular expression.",
    )
    missing_values: Repeated = _flag(
        "--missing-value TEXT", "What stands for a gap, such as 0. Repeats.", default=()
    )
    zero_rows: Literal["absent", "keep"] | None = _flag(
        "--zero-rows absent|keep", "Whether a sample that is all zero lacks the view."
    )
    long: Text = _flag(
        "--long COLUMNS|none",
        "A long table's columns of samples, features, values and perhaps views, with commas.",
    )
    unlisted: Literal["zero", "missing"] | None = _flag(
        "--unlisted zero|missing", "What a pair is that a long table does not list."
    )
    transpose: Switch = _flag("--transpose/--no-transpose", "Samples are the columns.")
    header: Switch = _flag("--header/--no-header", "The first row holds names.")
    decimal: Literal[".", ","] | None = _flag("--decimal .|,", "The decimal mark.")
    encoding: Text = _flag("--encoding NAME", "Of text files, if not UTF-8.")
    sheet: Text = _flag("--sheet NAME", "The sheet of a workbook.")
    variables: Repeated = _flag(
        "--variable NAME", "A part of a .mat, .npz or .h5mu. Repeats.", default=()
    )
    layer: Text = _flag("--layer NAME", "An AnnData layer, or raw, in place of X.")
    obsm: Text = _flag("--obsm NAME", "An AnnData .obsm, in place of X.")
    backed: bool = _flag(
        "--backed", "Read .h5ad, .h5mu and long edge lists in blocks.", "run", False
    )
    raw_ids: bool = _flag(
        "--raw-ids", "Neither add nor undo the spreadsheet escape.", "model", False
    )


@dataclass(frozen=True)
class Edges:
    source: Text = _flag("--source COLUMN", "Where an edge starts.")
    target: Text = _flag("--target COLUMN", "Where an edge ends.")
    weight: Text = _flag("--weight COLUMN|none", "Its weight.")
    relation: Text = _flag("--relation COLUMN|none", "Its kind. none reads all edges alike.")
    directed: Switch = _flag("--directed/--no-directed", "Use the direction of the edges.")
    distances: Switch = _flag("--distances/--no-distances", "Smaller numbers mean closer nodes.")
    bipartite: Switch = _flag(
        "--bipartite/--no-bipartite", "The ends are two kinds, as users and films are."
    )
    node_kind: Text = _flag(
        "--node-kind COLUMN", "Each node's kind, such as paper or author. No feature.", "model"
    )


@dataclass(frozen=True)
class Tissue:
    coordinates: Path | None = _flag(
        "--coordinates FILE", "Ids with x, y and perhaps z, unless the file has them.", "run"
    )
    section: Text = _flag(
        "--section COLUMN", "Each sample's section. Neighbours never cross them.", "run"
    )


# How a model reads edges if it does not say. One that says None leaves it to each file.
PLAIN_EDGES = {"relation": "none", "directed": False, "bipartite": False}


@dataclass(frozen=True)
class ReadOptions(Tissue, Edges, Files, Roles):
    """All that the user says about the files."""

    graph: Path | None = None  # The file of the edges.
    known_column: Text = None
    device: Text = None  # For the text model.
    # No flags: for new samples, how the model's own were read, and their ids.
    fitted: Reading | None = field(default=None, repr=False)
    fitted_ids: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                allowed = " or ".join(map(repr, choices))
                raise InputError(f"{spelt(name)} takes {allowed}, not {value!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
            re.compile(self.id_pattern or "")
        except LookupError as error:
            raise InputError(f"--encoding {self.encoding} is unknown. Try cp1252.") from error
        except re.error as error:
            raise InputError(f"--id-pattern is no regular expression: {error}.") from error

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """None stands for a flag that is not given. A flag that repeats takes one value or many."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for own in fields(cls):
            if own.type is Repeated and own.name in given:
                values = given[own.name]
                values = values if isinstance(values, list | tuple) else [values]
                given[own.name] = tuple(map(str, values))
        return cls(**given)

    def given(self, scope: Scope) -> dict[str, Any]:
        """The flags of one scope that differ from their defaults."""
        return {
            own.name: getattr(self, own.name)
            for own in fields(self)
            if own.metadata.get("scope") == scope and getattr(self, own.name) != own.default
        }

    @property
    def kinds(self) -> dict[str, Any]:
        """The types that the user gives to columns."""
        kinds = ("category", "number", "text")
        return {name: kind for kind in kinds for name in getattr(self, f"{kind}_columns")}

    @property
    def roles(self) -> dict[str, str]:
        """By flag, the columns that say something about the samples, and are never features."""
        return {spelt(name): getattr(self, name) for name in _ROLES if getattr(self, name)}

    @property
    def named_columns(self) -> list[str]:
        """Those to which a flag gives a role or a type, or that it leaves out."""
        return [*self.roles.values(), *self.kinds, *self.ignore_columns]

    @property
    def fitted_tables(self) -> Iterable[TableReading]:
        return self.fitted.tables.values() if self.fitted else ()

    @property
    def fitted_columns(self) -> set[str]:
        return {name for table in self.fitted_tables for name in table.fitted}

    def for_file(self, path: Path, paths: list[Path]) -> Self:
        """With what --for gives to this one of the `paths`."""
        options = self
        for file, name, value in map(_parse_for, self.per_file):
            called = [
                own
                for own in paths
                if file in (own.name, own.stem) or Path(file).absolute() == own.absolute()
            ]
            if not called:
                raise InputError(
                    f"--for: no file is called {file!r}. There are {listing(paths, LONG_LIST)}."
                )
            if path in called:
                earlier = getattr(options, name)
                whole: Any = (*earlier, value) if isinstance(earlier, tuple) else value
                options = replace(options, **{name: whole})
        return options

    def with_remembered(self, flags: Mapping[str, Any]) -> Self:
        """With the flags of a fit. What the user gives now comes first."""
        changes: dict[str, Any] = {}
        for name, value in flags.items():
            given = getattr(self, name)
            if isinstance(given, tuple) and name != "variables":
                changes[name] = tuple(dict.fromkeys([*value, *given]))
            elif given == getattr(ReadOptions, name):
                changes[name] = value
        return replace(self, **changes)


_CHOICES = {
    own.name: get_args(part)
    for own in fields(Files)
    for part in get_args(own.type)
    if get_args(part)  # It is a Literal.
}


def for_model(options: ReadOptions, reading: Reading) -> ReadOptions:
    """The options for new samples of a model."""
    return replace(options, fitted=reading).with_remembered(reading.flags)


def spelt(name: str) -> str:
    """The flag of a field. One that repeats is in the singular."""
    singular = name.removesuffix("s") if getattr(ReadOptions, name) == () else name
    return "--" + singular.replace("_", "-")


def _parse_for(setting: str) -> tuple[str, str, Any]:
    """The file, the field and the value that one --for gives."""
    if match := _FOR.fullmatch(setting):
        file, no, flag, value = match.groups()
        own = _FILE_FLAGS.get(f"--{flag}")
        # A switch takes no value, and nothing else starts with "no-".
        if own and (value is None if own.type is Switch else value is not None and not no):
            return file, own.name, not no if value is None else value
    raise InputError(
        "--for takes FILE:OPTION, with a flag that says how one file is read, such as "
        f"rna.csv:transpose or sheet.csv:id-column=sample; not {setting!r}."
    )


_FILE_FLAGS = {
    spelt(own.name): own for own in fields(ReadOptions) if own.metadata.get("scope") == "file"
}
