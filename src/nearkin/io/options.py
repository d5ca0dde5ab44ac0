"""What the user says about the files."""

import codecs
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from nearkin.data.cells import is_number
from nearkin.data.errors import InputError
from nearkin.data.reading import Reading

# The flags that --for takes.
_SWITCHES = ("transpose", "header", "bipartite", "distances")
_REPEATED = (
    *("ignore-column", "category-column", "number-column", "text-column"),
    *("variable", "missing-value"),
)
_SINGLE = (
    *("id-column", "id-pattern", "columns", "long", "unlisted", "zero-rows", "decimal"),
    *("encoding", "sheet", "layer", "obsm", "source", "target", "weight"),
)
_FOR = re.compile(
    rf"(?P<file>.+?):-*(?:(?P<no>no-)?(?P<switch>{'|'.join(_SWITCHES)})"
    rf"|(?P<flag>{'|'.join(_SINGLE + _REPEATED)})=(?P<value>.*))"
)
_CHOICES = {
    "decimal": (".", ","),
    "unlisted": ("zero", "missing"),
    "zero_rows": ("absent", "keep"),
    "match_ids": ("exact", "loose"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the flag of the same name, which `cli/reading_options.py` explains."""

    metadata: Path | None = None
    label_column: str | None = None
    known_column: str | None = None
    batch: str | None = None
    ignore_columns: tuple[str, ...] = ()
    category_columns: tuple[str, ...] = ()
    number_columns: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    text_model: str | None = None
    id_column: str | None = None
    transpose: bool | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    variables: tuple[str, ...] = ()
    layer: str | None = None
    obsm: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    raw_ids: bool = False
    backed: bool = False
    time_column: str | None = None
    event_column: str | None = None
    section: str | None = None
    columns: str | None = None
    id_pattern: str | None = None
    match_ids: str | None = None
    missing_values: tuple[str, ...] = ()
    zero_rows: str | None = None
    long: str | None = None
    unlisted: str | None = None
    bipartite: bool | None = None
    distances: bool | None = None
    per_file: tuple[str, ...] = ()  # --for FILE:OPTION
    # No flags: for new samples, how the model's own were read, and their ids.
    fitted: Reading | None = field(default=None, repr=False)
    fitted_ids: Any = field(default=None, repr=False, compare=False)

    @property
    def kinds(self) -> dict[str, Any]:
        """The types that the user gives to columns."""
        return {n: k for k in ("category", "number", "text") for n in getattr(self, f"{k}_columns")}

    @property
    def fitted_columns(self) -> set[str]:
        tables = self.fitted.tables.values() if self.fitted else ()
        return {name for table in tables for name in table.fitted}

    @property
    def roles(self) -> dict[str, str]:
        """By flag, the columns that say something about the samples, and are never features."""
        given = {
            "--label-column": self.label_column,
            "--known-column": self.known_column,
            "--batch": self.batch,
            "--time-column": self.time_column,
            "--event-column": self.event_column,
            "--section": self.section,
        }
        return {flag: name for flag, name in given.items() if name}

    def of(self, path: Path, is_sheet: bool = False) -> Self:
        """The options that hold for one file."""
        options = self
        if is_sheet:  # In a sheet, 0 is a class or a patient who lives.
            words = tuple(text for text in self.missing_values if not is_number(text))
            options = replace(self, layer=None, obsm=None, variables=(), transpose=None)
            options = replace(options, columns=None, missing_values=words)
        for setting in map(_parse, self.per_file):
            if _is_called(path, setting["file"]):
                options = replace(options, **options._change(setting))
        options._check()
        return options

    def check_files(self, paths: list[Path]) -> None:
        for setting in map(_parse, self.per_file):
            if not any(_is_called(path, setting["file"]) for path in paths):
                raise InputError(
                    f"--for {setting[0]}: no file is called {setting['file']!r}. The files are "
                    f"{', '.join(map(str, paths))}."
                )

    def _change(self, setting: re.Match[str]) -> dict[str, Any]:
        if setting["switch"]:
            return {setting["switch"]: not setting["no"]}
        name = setting["flag"].replace("-", "_")
        if setting["flag"] in _REPEATED:
            return {f"{name}s": (*getattr(self, f"{name}s"), setting["value"])}
        return {name: setting["value"]}

    def _check(self) -> None:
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
            raise InputError(
                f"--id-pattern {self.id_pattern!r} is no regular expression: {error}. To keep the "
                "first 12 characters, write '^.{12}'."
            ) from error


def _parse(setting: str) -> re.Match[str]:
    if match := _FOR.fullmatch(setting):
        return match
    raise InputError(
        f"--for takes FILE:OPTION, such as rna.csv:transpose or sheet.csv:id-column=sample; not "
        f"{setting!r}. The options are {', '.join(_SWITCHES)}, each also with no- before it, and "
        f"with a value {', '.join(_SINGLE + _REPEATED)}."
    )


def _is_called(path: Path, name: str) -> bool:
    return name in (path.name, path.stem) or Path(name).absolute() == path.absolute()
