"""The reading options of `ingest/read_options.py`, as groups of flags for Typer."""

from dataclasses import fields, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from nearkin.cli.flags import flag
from nearkin.ingest import read_options as declared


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
