"""The flags that several commands share, in groups."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nearkin.data.errors import InputError

if TYPE_CHECKING:
    from nearkin.io.reading import ReadOptions

_ROLES, _FILES, _EDGES = "Roles of columns", "Reading files", "Reading edges"
_FIT, _OUT = "Fitting", "Output"


def flag(panel: str, spelling: str, text: str, **details: Any) -> Any:
    """An option, spelt as the help shows it: "-o --output FOLDER"."""
    names = [word for word in spelling.split() if word.startswith("-")]
    metavar = " ".join(spelling.split()[len(names) :]) or " "
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **details)


Text = str | None
Texts = list[str] | None
Folder = Annotated[Path, flag(_OUT, "-o --output FOLDER", "Where the results go.")]
Threads = Annotated[
    int | None, flag(_FIT, "--threads N", "The most threads to use. All cores if not given.", min=1)
]
Device = Annotated[Text, flag(_FIT, "--device NAME", "For active and ccgc: auto, cpu or cuda.")]


@dataclass(frozen=True)
class Roles:
    metadata: Annotated[
        Path | None, flag(_ROLES, "--metadata FILE", "A sample sheet: joined by id, never fitted.")
    ] = None
    label_column: Annotated[
        Text, flag(_ROLES, "--label-column NAME", "Known classes: only to score and colour.")
    ] = None
    batch: Annotated[Text, flag(_ROLES, "--batch COLUMN", "Batches, to correct for.")] = None
    ignore_columns: Annotated[
        Texts, flag(_ROLES, "--ignore-column NAME", "A column to leave out. Repeats.")
    ] = None
    category_columns: Annotated[
        Texts, flag(_ROLES, "--category-column NAME", "A column of categories. Repeats.")
    ] = None


@dataclass(frozen=True)
class Files:
    id_column: Annotated[Text, flag(_FILES, "--id-column NAME|none", "The column of ids.")] = None
    transpose: Annotated[
        bool | None, flag(_FILES, "--transpose/--no-transpose", "Samples are the columns.")
    ] = None
    header: Annotated[
        bool | None, flag(_FILES, "--header/--no-header", "The first row holds names.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, flag(_FILES, "--decimal .|,", "The decimal mark.")
    ] = None
    encoding: Annotated[str, flag(_FILES, "--encoding NAME", "Of text files.")] = "utf-8"
    sheet: Annotated[Text, flag(_FILES, "--sheet NAME", "The sheet of a workbook.")] = None
    variables: Annotated[
        Texts, flag(_FILES, "--variable NAME", "A part of a .mat, .npz or .h5mu. Repeats.")
    ] = None
    layer: Annotated[Text, flag(_FILES, "--layer NAME", "An AnnData layer, in place of X.")] = None
    obsm: Annotated[Text, flag(_FILES, "--obsm NAME", "An AnnData .obsm, in place of X.")] = None
    raw_ids: Annotated[
        bool, flag(_FILES, "--raw-ids", "Neither add nor undo the spreadsheet escape.")
    ] = False


@dataclass(frozen=True)
class Edges:
    source: Annotated[Text, flag(_EDGES, "--source COLUMN", "Where an edge starts.")] = None
    target: Annotated[Text, flag(_EDGES, "--target COLUMN", "Where an edge ends.")] = None
    weight: Annotated[Text, flag(_EDGES, "--weight COLUMN|none", "Its weight.")] = None


@dataclass(frozen=True)
class Fitting:
    n_clusters: Annotated[str, flag(_FIT, "-k --n-clusters N|auto", "How many clusters.")] = "auto"
    seed: Annotated[int, flag(_FIT, "--seed N", "The random seed.", min=0, max=2**32 - 1)] = 0
    settings: Annotated[
        Texts, flag(_FIT, "--set NAME=VALUE", "Any parameter of the estimator. Repeats.")
    ] = None
    device: Device = None
    threads: Threads = None
    resume: Annotated[
        bool, flag(_FIT, "--resume", "For active and ccgc: go on from the folder's checkpoint.")
    ] = False
    no_report: Annotated[
        bool, flag(_OUT, "--no-report", "Skip report.html and the checks that refit.")
    ] = False
    no_impute: Annotated[bool, flag(_OUT, "--no-impute", "Skip the imputed tables.")] = False


@dataclass(frozen=True)
class Printing:
    quiet: Annotated[bool, flag(_OUT, "-q --quiet", "Print only warnings and errors.")] = False
    as_json: Annotated[bool, flag(_OUT, "--json", "Print the result as JSON.")] = False


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass."""
    own = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, fields in members.items():
            values[name] = own[name].annotation(**{field: values.pop(field) for field in fields})
        command(**values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in members.get(name, {name: own[name]}).values()
    ]
    flat.__dict__["__signature__"] = inspect.Signature(parameters)
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def read_options(*groups: Roles | Files | Edges) -> "ReadOptions":
    from nearkin.io.reading import ReadOptions

    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for group in groups
        for name, value in vars(group).items()
        if value is not None
    }
    return ReadOptions(**given)


def parse_n_clusters(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise InputError(f"-k takes a number of clusters, such as 3, or auto; not {text!r}.")
    return text if text == "auto" else int(text)


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """Each NAME=VALUE, with the value as JSON if it is that, and otherwise as text."""
    parsed = {}
    for setting in settings or ():
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as n_neighbors=10; not {setting!r}.")
        try:
            parsed[name] = json.loads(
                {"True": "true", "False": "false", "None": "null"}.get(text, text)
            )
        except ValueError:
            parsed[name] = text
    return parsed
