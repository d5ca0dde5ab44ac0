"""The flags that commands share or hand on whole, in groups, and the parsing of their values."""

import inspect
import json
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass, make_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nearkin.data.errors import InputError
from nearkin.ingest import read_options as declared

ARGUMENTS = ContextVar[tuple[str, ...]]("The command line, without the program", default=())
_FIT = "Fitting"
_OUT = "Output"
_TISSUE = "Tissue"
_EDITS = "Edits"
_EXPERIMENT = "Experiment"
_LARGEST_SEED = 2**32 - 1  # As in scikit-learn.
_AS_JSON = {"True": "true", "False": "false", "None": "null"}


def flag(panel: str, spelling: str, text: str, **details: Any) -> Any:
    """An option, spelt as the help shows it: "-o --output FOLDER"."""
    names = [word for word in spelling.split() if word.startswith("-")]
    metavar = " ".join(spelling.split()[len(names) :]) or " "
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **details)


Text = str | None
Texts = list[str] | None
Folder = Annotated[Path, flag(_OUT, "-o --output FOLDER", "Where the results go.")]
Force = Annotated[
    bool, flag(_OUT, "--force", "Replace files that were edited, or that another command wrote.")
]
Threads = Annotated[
    int | None, flag(_FIT, "--threads N", "The most threads to use. All cores if not given.", min=1)
]
Scheduler = Annotated[
    Text, flag(_FIT, "--scheduler ADDRESS", "A Dask cluster, for inputs that are read in blocks.")
]
Device = Annotated[
    Text, flag(_FIT, "--device NAME", "For active, ccgc and a text model: auto, cpu or cuda.")
]
ByRoles = Annotated[
    bool,
    flag(_FIT, "--roles", "Group nodes by their place in the graph, such as hubs with hubs."),
]
MethodSettings = Annotated[
    Texts, flag(_EXPERIMENT, "--set NAME=VALUE", "For each method with that parameter. Repeats.")
]
NoReport = Annotated[
    bool, flag(_OUT, "--no-report", "Skip report.html, and its checks of stability and imputation.")
]
NoImpute = Annotated[bool, flag(_OUT, "--no-impute", "Skip the imputed views.")]
Anonymous = Annotated[
    bool,
    flag(_OUT, "--anonymous", "Keep ids and rare values out of report.html and the model."),
]


@dataclass(frozen=True)
class Fitting:
    n_clusters: Annotated[
        str,
        flag(
            _FIT,
            "-k --n-clusters N|3-8|auto",
            "The number of clusters, a range to choose it from, or auto.",
        ),
    ] = "auto"
    seed: Annotated[
        int,
        flag(
            _FIT,
            "--seed N",
            "The same input, seed and machine give the same result.",
            min=0,
            max=_LARGEST_SEED,
        ),
    ] = 0
    settings: Annotated[
        Texts,
        flag(
            _FIT,
            "--set NAME=VALUE",
            "Any parameter of the estimator. The value is JSON if it parses, and otherwise text: "
            """n_neighbors=10, preset=paper, 'view_weights={"rna": 2}'. Repeats.""",
        ),
    ] = None
    known_column: Annotated[
        Text,
        flag(_FIT, "--known-column NAME", "Labels for a few samples, which the clusters follow."),
    ] = None
    device: Device = None
    threads: Threads = None
    resume: Annotated[
        bool, flag(_FIT, "--resume", "For active and ccgc: go on from the folder's checkpoint.")
    ] = False
    no_report: NoReport = False
    no_impute: NoImpute = False
    anonymous: Anonymous = False
    file_format: Annotated[
        Literal["csv", "parquet", "h5ad", "h5mu"] | None,
        flag(
            _OUT,
            "--format csv|parquet|h5ad|h5mu",
            "Of the imputed views; csv if not given. h5ad (a file a view) and h5mu (one file) "
            "hold every view, with the clusters and the embedding.",
        ),
    ] = None


@dataclass(frozen=True)
class Printing:
    quiet: Annotated[
        bool, flag(_OUT, "-q --quiet", "Print only warnings, errors and what --json asks for.")
    ] = False
    as_json: Annotated[
        bool, flag(_OUT, "--json", "Print run.json (for score, the scores) in place of the tables.")
    ] = False


@dataclass(frozen=True)
class Tissue:
    coordinates: Annotated[
        Path | None,
        flag(
            _TISSUE, "--coordinates FILE", "Ids with x, y and perhaps z, unless the file has them."
        ),
    ] = None
    section: Annotated[
        Text,
        flag(_TISSUE, "--section COLUMN", "Each sample's section. Neighbours never cross them."),
    ] = None


@dataclass(frozen=True)
class Edits:
    level: Annotated[
        int | None, flag(_EDITS, "-k --n-clusters N", "First go to this level of the tree.", min=1)
    ] = None
    splits: Annotated[
        Texts,
        flag(_EDITS, "--split CLUSTER[:PARTS]", "Cluster its samples again, alone. Repeats."),
    ] = None
    merges: Annotated[Texts, flag(_EDITS, "--merge A,B", "Join these clusters. Repeats.")] = None
    names: Annotated[
        Path | None,
        flag(_EDITS, "--names FILE", "A table of cluster and name. Clusters of one name merge."),
    ] = None


@dataclass(frozen=True)
class Experiment:
    graph: Annotated[Path | None, flag(_EXPERIMENT, "--graph FILE", "The graph, if any.")] = None
    methods: Annotated[
        Texts,
        flag(
            _EXPERIMENT,
            "--method NAME",
            "auto and kmeans (the default), active, ccgc, or any function or scikit-learn "
            "clusterer as module:name. Its settings may follow: 'active preset=paper'. Repeats.",
        ),
    ] = None
    paired: Annotated[
        list[float] | None,
        flag(_EXPERIMENT, "--paired SHARE", "Keep this share of the samples complete. Repeats."),
    ] = None
    removed: Annotated[
        list[float] | None,
        flag(_EXPERIMENT, "--removed SHARE", "Take this share from each view. Repeats."),
    ] = None
    seeds: Annotated[int, flag(_EXPERIMENT, "--seeds N", "Run with seeds 0 to N - 1.", min=1)] = 3
    n_clusters: Annotated[
        Text, flag(_EXPERIMENT, "-k --n-clusters N|auto", "As many as the classes if not given.")
    ] = None
    settings: MethodSettings = None
    by_roles: ByRoles = False
    device: Device = None
    threads: Threads = None


@dataclass(frozen=True)
class Reproduction:
    preset: Annotated[
        Literal["fast", "paper"],
        flag(_EXPERIMENT, "--preset fast|paper", "paper takes minutes or hours for each fit."),
    ] = "fast"
    seeds: Annotated[
        int | None,
        flag(_EXPERIMENT, "--seeds N", "5 for active and 10 for ccgc if not given.", min=1),
    ] = None
    settings: MethodSettings = None
    device: Device = None
    threads: Threads = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass."""
    own = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, keys in members.items():
            values[name] = own[name].annotation(**{key: values.pop(key) for key in keys})
        command(**values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in members.get(name, {name: own[name]}).values()
    ]
    flat.__dict__["__signature__"] = inspect.Signature(parameters)
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def parse_n_clusters(text: str) -> int | tuple[int, int] | str:
    if text == "auto":
        return text
    low, is_range, high = text.partition("-")
    high = high if is_range else low
    if not (low.isdecimal() and high.isdecimal() and 0 < int(low) <= int(high)):
        raise InputError(
            f"-k takes a number of clusters such as 3, a range such as 3-8, or auto; not {text!r}."
        )
    return (int(low), int(high)) if is_range else int(low)


def parse_settings(settings: Texts) -> dict[str, Any]:
    """Each NAME=VALUE, with the value as JSON if it is that, and otherwise as text."""
    parsed = {}
    for setting in settings or ():
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as n_neighbors=10; not {setting!r}.")
        try:
            parsed[name] = json.loads(_AS_JSON.get(text, text))
        except ValueError:
            parsed[name] = text
    return parsed


def _in_panel(group: Any, panel: str) -> Any:
    """The same dataclass with Typer's annotations. Typer collects a repeated flag in a list."""
    members: list[Any] = []
    for own in fields(group):
        option = flag(panel, *own.metadata["help"])
        if own.type is declared.Repeated:
            members.append((own.name, Annotated[list[str] | None, option], None))
        else:
            members.append((own.name, Annotated[own.type, option], own.default))
    return make_dataclass(group.__name__, members, frozen=True)


if TYPE_CHECKING:
    from nearkin.ingest.read_options import Edges, Files, Roles
else:
    Roles = _in_panel(declared.Roles, "Roles of columns")
    Files = _in_panel(declared.Files, "Reading files")
    Edges = _in_panel(declared.Edges, "Reading edges")


def read_options(*groups: Roles | Files | Edges) -> declared.ReadOptions:
    given = {name: value for group in groups for name, value in vars(group).items()}
    return declared.ReadOptions.from_keywords(given)
