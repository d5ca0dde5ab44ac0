"""nearkin views and nearkin graph."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from nearkin.cli.options import Fitting, Folder, Force, Printing, Scheduler, flag
from nearkin.cli.reading_options import Edges, Files, Roles, read_options
from nearkin.data.errors import InputError

_HINT = "auto needs no tuning and no PyTorch."


def views(
    tables: Annotated[list[Path], typer.Argument(help="A file a view, or one that holds all.")],
    *,
    folder: Folder = Path("out"),
    force: Force = False,
    method: Annotated[
        Literal["auto", "active"], flag("Fitting", "--method auto|active", _HINT)
    ] = "auto",
    scheduler: Scheduler = None,
    fitting: Fitting,
    printing: Printing,
    roles: Roles,
    files: Files,
) -> None:
    """Cluster samples described by several tables, and fill in what is missing."""
    from nearkin.cli.fitting import fit_and_write
    from nearkin.cli.job import Job
    from nearkin.ingest.read import read_views

    if scheduler and method != "auto":
        raise InputError("--scheduler is for the method auto. ACTIVE is spread by torchrun.")
    options = read_options(roles, replace(files, backed=True) if scheduler else files)
    job = Job("views", tables, options, folder, printing, force, joins_group=method != "auto")
    lazy = method == "auto"
    fit_and_write(
        job, lambda: read_views(tables, job.options, lazy), method, fitting, scheduler=scheduler
    )


def graph(
    links: Annotated[
        Path, typer.Argument(metavar="graph", help="An edge list, an adjacency or a graph file.")
    ],
    *,
    features: Annotated[
        list[Path] | None, flag("Options", "--features FILE", "A table about the nodes. Repeats.")
    ] = None,
    folder: Folder = Path("out"),
    force: Force = False,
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
    from nearkin.ingest.read import read_graph

    tables = features or []
    inputs = [links, *tables]
    options = read_options(roles, edges, files)
    job = Job("graph", inputs, options, folder, printing, force, joins_group=method != "auto")
    fit_and_write(job, lambda: read_graph(links, tables, job.options), method, fitting)
