"""The flags that commands share or hand on whole, in groups, and the parsing of their values."""

# ruff: noqa: RUF009  (`flag` makes Typer's declaration, which is never changed)
import json
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nearkin.data.errors import InputError
from nearkin.ingest.read_options import Edges, Files, ReadOptions, Repeated, Roles, Tissue

ARGUMENTS = ContextVar[tuple[str, ...]]("The command line, without the program", default=())
_FIT = "Fitting"
_OUT = "Output"
_EDITS = "Edits"
_EXPERIMENT = "Experiment"
_PANELS = {
    Roles: "Roles of columns",
    Files: "Reading files",
    Edges: "Reading edges",
    Tissue: "Tissue",
}
_READING = "options"  # A command's parameter of this name gets the reading options.
_LARGEST_SEED = 2**32 - 1  # As in scikit-learn.
_AS_JSON = {"True": "true", "False": "false", "None": "null"}


def flag(panel: str, spelling: str, text: str, default: Any = None, **limits: Any) -> Any:
    """An option, spelt as the help shows it: "-o --output FOLDER".

    It stands in the place of a default, so only `grouped` can leave out a value.
    """
    names = [word for word in spelling.split() if word.startswith("-")]
    metavar = " ".join(spelling.split()[len(names) :]) or " "
    return typer.Option(
        default, *names, help=text, metavar=metavar, rich_help_panel=panel, **limits
    )


def output(default: str | None, text: str = "Where the results go.") -> Any:
    return flag(_OUT, "-o --output FOLDER", text, default)


Text = str | None
Texts = list[str] | None
GraphFormat = Literal["gexf", "graphml"] | None
# The reading options, with the groups of them that a command shows.
FileOptions = Annotated[ReadOptions, Files]
TableOptions = Annotated[ReadOptions, Roles, Files]
GraphOptions = Annotated[ReadOptions, Roles, Edges, Files]
TissueOptions = Annotated[ReadOptions, Tissue, Roles, Files]
AllOptions = Annotated[ReadOptions, Tissue, Roles, Edges, Files]

THREADS = flag(_FIT, "--threads N", "The most threads to use. All cores if not given.", min=1)
SCHEDULER = flag(_FIT, "--scheduler ADDRESS", "A Dask cluster, for inputs that are read in blocks.")
GRAPH_FORMAT = flag(
    _OUT, "--graph-format gexf|graphml", "Also write the clustered graph, for Gephi or Cytoscape."
)
BY_ROLES = flag(
    _FIT, "--roles", "Group nodes by their place in the graph, such as hubs with hubs.", False
)


@dataclass
class Machine:
    device: Text = flag(
        _FIT, "--device NAME", "For active, ccgc and a text model: auto, cpu or cuda."
    )
    threads: int | None = THREADS


@dataclass
class Reporting:
    no_report: bool = flag(
        _OUT, "--no-report", "Skip report.html, and the checks that only it shows.", False
    )
    anonymous: bool = flag(
        _OUT, "--anonymous", "Keep ids and rare values out of report.html and any model.", False
    )


@dataclass
class Results(Reporting):
    no_impute: bool = flag(_OUT, "--no-impute", "Skip the imputed views.", False)
    file_format: Literal["csv", "parquet", "h5ad", "h5mu"] | None = flag(
        _OUT,
        "--format csv|parquet|h5ad|h5mu",
        "Of the imputed views; csv if not given. h5ad (a file a view) and h5mu (one file) "
        "hold every view, with the clusters and the embedding.",
    )
    threads: int | None = THREADS


@dataclass
class Fitting(Machine, Results):
    n_clusters: str = flag(
        _FIT,
        "-k --n-clusters N|3-8|auto",
        "The number of clusters, a range to choose it from, or auto.",
        "auto",
    )
    seed: int = flag(
        _FIT,
        "--seed N",
        "The same input, seed and machine give the same result.",
        0,
        min=0,
        max=_LARGEST_SEED,
    )
    settings: Texts = flag(
        _FIT,
        "--set NAME=VALUE",
        "Any parameter of the estimator. The value is JSON if it parses, and otherwise text: "
        """n_neighbors=10, preset=paper, 'view_weights={"rna": 2}'. Repeats.""",
    )
    known_column: Text = flag(
        _FIT, "--known-column NAME", "Labels for a few samples, which the clusters follow."
    )
    previous: Path | None = flag(
        _FIT, "--previous FOLDER", "An earlier run, whose names and colours the clusters keep."
    )
    resume: bool = flag(
        _FIT, "--resume", "For active and ccgc: go on from the folder's checkpoint.", False
    )


@dataclass
class Printing:
    quiet: bool = flag(
        _OUT, "-q --quiet", "Print only warnings, errors and what --json asks for.", False
    )
    as_json: bool = flag(
        _OUT, "--json", "Print run.json (for score, the scores) in place of the tables.", False
    )


@dataclass
class Writing(Printing):
    force: bool = flag(
        _OUT, "--force", "Replace files that were edited, or that another command wrote.", False
    )


@dataclass
class Edits(Results):
    level: int | None = flag(
        _EDITS, "-k --n-clusters N", "First go to this level of the tree.", min=1
    )
    splits: Texts = flag(
        _EDITS, "--split CLUSTER[:PARTS]", "Cluster its samples again, alone. Repeats."
    )
    merges: Texts = flag(_EDITS, "--merge A,B", "Join these clusters. Repeats.")
    names: Path | None = flag(
        _EDITS, "--names FILE", "A CSV of cluster and name. Clusters of one name merge."
    )


@dataclass
class Comparison(Machine):
    settings: Texts = flag(
        _EXPERIMENT, "--set NAME=VALUE", "For each method with that parameter. Repeats."
    )


@dataclass
class Experiment(Comparison):
    graph: Path | None = flag(_EXPERIMENT, "--graph FILE", "The graph, if any.")
    methods: Texts = flag(
        _EXPERIMENT,
        "--method NAME",
        "auto and kmeans (the default), active, ccgc, or any function or scikit-learn "
        "clusterer as module:name. Repeats.",
    )
    paired: list[float] | None = flag(
        _EXPERIMENT, "--paired SHARE", "Keep this share of the samples complete. Repeats."
    )
    removed: list[float] | None = flag(
        _EXPERIMENT, "--removed SHARE", "Take this share from each view. Repeats."
    )
    seeds: int = flag(_EXPERIMENT, "--seeds N", "Run with seeds 0 to N - 1.", 3, min=1)
    n_clusters: Text = flag(
        _EXPERIMENT, "-k --n-clusters N|auto", "As many as the classes if not given."
    )
    by_roles: bool = BY_ROLES


@dataclass
class Reproduction(Comparison):
    preset: Literal["fast", "paper"] = flag(
        _EXPERIMENT, "--preset fast|paper", "paper takes minutes or hours for each fit.", "fast"
    )
    seeds: int | None = flag(
        _EXPERIMENT, "--seeds N", "5 for active and 10 for ccgc if not given.", min=1
    )


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass."""
    own = signature(command).parameters
    members = {name: _members(parameter) for name, parameter in own.items()}

    @wraps(command)
    def flat(**values: Any) -> None:
        for name in own:
            given = {member.name: values.pop(member.name) for member in members[name]}
            if name == _READING:
                values[name] = ReadOptions.from_keywords(given)
            elif name in given:  # It is no group.
                values |= given
            else:
                values[name] = own[name].annotation(**given)
        command(**values)

    flags = [one.replace(kind=Parameter.KEYWORD_ONLY) for name in own for one in members[name]]
    flat.__dict__["__signature__"] = Signature(flags)
    flat.__annotations__ = {one.name: one.annotation for one in flags}
    return flat


def _members(parameter: Parameter) -> Iterable[Parameter]:
    kind: Any = parameter.annotation
    if parameter.name == _READING:
        return [
            parameter.replace(
                name=own.name,
                annotation=Texts if own.type is Repeated else own.type,
                default=flag(_PANELS[group], *own.metadata["help"], own.default),  # type: ignore[call-arg]
            )
            for group in kind.__metadata__
            for own in fields(group)
        ]
    return (
        signature(kind).parameters.values() if is_dataclass(parameter.annotation) else [parameter]
    )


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
