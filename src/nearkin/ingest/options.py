"""What the user says about the files. Each field is a flag of `cli/reading_options.py`."""

import codecs
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from nearkin.data.errors import InputError
from nearkin.data.reading import Reading
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import is_number

_FOR = re.compile(r"(.+?):-*(no-)?([a-z-]+)(?:=(.*))?")
_CHOICES = {"decimal": (".", ","), "unlisted": ("zero", "missing"), "zero_rows": ("absent", "keep")}


@dataclass(frozen=True)
class FileOptions:
    """The flags that --for gives to one file, and that a model remembers for each."""

    ignore_columns: tuple[str, ...] = ()
    category_columns: tuple[str, ...] = ()
    number_columns: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    missing_values: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    transpose: bool | None = None
    header: bool | None = None
    bipartite: bool | None = None
    distances: bool | None = None
    id_column: str | None = None
    id_pattern: str | None = None
    columns: str | None = None
    long: str | None = None
    unlisted: str | None = None
    zero_rows: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    layer: str | None = None
    obsm: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                flag, (first, second) = name.replace("_", "-"), choices
                raise InputError(f"--{flag} takes {first!r} or {second!r}, not {value!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
            re.compile(self.id_pattern or "")
        except LookupError as error:
            raise InputError(f"--encoding {self.encoding} is unknown. Try cp1252.") from error
        except re.error as error:
            raise InputError(f"--id-pattern is no regular expression: {error}.") from error

    @property
    def flags(self) -> dict[str, Any]:
        """Those that are given."""
        given = {own.name: getattr(self, own.name) for own in fields(FileOptions)}
        return {name: value for name, value in given.items() if value not in (None, ())}

    @property
    def kinds(self) -> dict[str, Any]:
        """The types that the user gives to columns."""
        return {n: k for k in ("category", "number", "text") for n in getattr(self, f"{k}_columns")}


@dataclass(frozen=True)
class ReadOptions(FileOptions):
    """With the flags that hold for a whole run."""

    metadata: Path | None = None
    label_column: str | None = None
    known_column: str | None = None
    batch: str | None = None
    time_column: str | None = None
    event_column: str | None = None
    section: str | None = None
    text_model: str | None = None
    match_ids: str | None = None
    raw_ids: bool = False
    backed: bool = False
    per_file: tuple[str, ...] = ()  # --for FILE:OPTION
    # No flags: for new samples, how the model's own were read, and their ids.
    fitted: Reading | None = field(default=None, repr=False)
    fitted_ids: Any = field(default=None, repr=False, compare=False)

    @property
    def fitted_columns(self) -> set[str]:
        tables = self.fitted.tables.values() if self.fitted else ()
        return {name for table in tables for name in table.fitted}

    @property
    def roles(self) -> dict[str, str]:
        """By flag, the columns that say something about the samples, and are never features."""
        names = ("label_column", "known_column", "batch", "time_column", "event_column", "section")
        return {f"--{n.replace('_', '-')}": getattr(self, n) for n in names if getattr(self, n)}

    def of(self, path: Path, is_sheet: bool, paths: list[Path]) -> Self:
        """The options that hold for one of the files."""
        options = self
        if is_sheet:  # In a sheet, 0 is a class or a patient who lives.
            words = tuple(text for text in self.missing_values if not is_number(text))
            options = replace(self, layer=None, obsm=None, variables=(), transpose=None)
            options = replace(options, columns=None, missing_values=words)
        for file, name, value in map(_parse, self.per_file):
            called = [
                p
                for p in paths
                if file in (p.name, p.stem) or Path(file).absolute() == p.absolute()
            ]
            if not called:
                raise InputError(
                    f"--for: no file is called {file!r}. There are {listing(paths, 20)}."
                )
            if path in called:
                whole: Any = getattr(options, name) + value if isinstance(value, tuple) else value
                options = replace(options, **{name: whole})
        return options


def _parse(setting: str) -> tuple[str, str, Any]:
    """The file, the field and the value that one --for gives."""
    types = {own.name: own.type for own in fields(FileOptions)}
    if match := _FOR.fullmatch(setting):
        file, no, flag, value = match.groups()
        name = flag.replace("-", "_")
        if value is None and types.get(name) == bool | None:
            return file, name, not no
        if value is not None and not no and types.get(name) == str | None:
            return file, name, value
        if value is not None and not no and types.get(f"{name}s") == tuple[str, ...]:
            return file, f"{name}s", (value,)
    raise InputError(
        "--for takes FILE:OPTION, with a flag that says how one file is read, such as "
        f"rna.csv:transpose or sheet.csv:id-column=sample; not {setting!r}."
    )
