"""nearkin views and nearkin graph."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nearkin.cli.options import Fitting, Folder, Printing, flag
from nearkin.cli.reading_options import Edges, Files, Roles, read_options

_HINT = "auto needs no tuning and no PyTorch."


def views(
    tables: Annotated[list[Path], typer.Argument(help="A file a view, or one that holds all.")],
    *,
    folder: Folder = Path("out"),
    method: Annotated[
        Literal["auto", "active"], flag("Fitting", "--method auto|active", _HINT)
    ] = "auto",
    fitting: Fitting,
    printing: Printing,
    roles: Roles,
    files: Files,
) -> None:
    """Cluster samples described by several tables, and fill in what is missing."""
    from nearkin.cli.fitting import fit_and_write
    from nearkin.cli.job import Job
    from nearkin.io.reading import read_views

    job = Job("views", tables, read_options(roles, files), folder, printing)
    fit_and_write(job, lambda: read_views(tables, job.options), method, fitting)


def graph(
    links: Annotated[
        Path, typer.Argument(metavar="graph", help="An edge list, an adjacency or a graph file.")
    ],
    *,
    features: Annotated[
        list[Path] | None, flag("Options", "--features FILE", "A table about the nodes. Repeats.")
    ] = None,
    folder: Folder = Path("out"),
    method: Annotated[
        Literal["auto", "ccgc"], flag("Fitting", "--method auto|ccgc", _HINT)
    ] = "auto",
    fitting: Fitting,
    printing: Printing,
    roles: Roles,
    edges: Edges,
    files: Files,
) -> None:
    """Cluster the nodes of a graph by their links and their features."""
    from nearkin.cli.fitting import fit_and_write
    from nearkin.cli.job import Job
    from nearkin.io.reading import read_graph

    tables = features or []
    job = Job("graph", [links, *tables], read_options(roles, edges, files), folder, printing)
    fit_and_write(job, lambda: read_graph(links, tables, job.options), method, fitting)
