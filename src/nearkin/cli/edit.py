"""nearkin edit."""

from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.options import (
    Anonymous,
    Fitting,
    Folder,
    Force,
    NoImpute,
    NoReport,
    Printing,
    Texts,
    Threads,
    flag,
)

_EDITS = "Edits"


def edit(
    earlier: Annotated[Path, typer.Argument(metavar="run", help="The output folder of a fit.")],
    *,
    level: Annotated[
        int | None, flag(_EDITS, "-k --n-clusters N", "First go to this level of the tree.", min=1)
    ] = None,
    splits: Annotated[
        Texts,
        flag(_EDITS, "--split CLUSTER[:PARTS]", "Cluster its samples again, alone. Repeats."),
    ] = None,
    merges: Annotated[Texts, flag(_EDITS, "--merge A,B", "Join these clusters. Repeats.")] = None,
    names: Annotated[
        Path | None,
        flag(_EDITS, "--names FILE", "A table of cluster and name. Clusters of one name merge."),
    ] = None,
    folder: Folder = Path("edited"),
    force: Force = False,
    threads: Threads = None,
    no_report: NoReport = False,
    no_impute: NoImpute = False,
    anonymous: Anonymous = False,
    printing: Printing,
) -> None:
    """Split, merge and name the clusters of a run, and write a new folder with its report.

    Clusters go by the numbers or names that they have in the run, or at the level that -k gives.
    The run's input files are read again.
    """
    from nearkin.cli.editing import Earlier, Edits
    from nearkin.cli.fitting import examine_and_write

    edits = Edits.parse(level, splits or [], merges or [], names)
    run = Earlier.open(earlier)
    job = run.job(folder, printing, force, names)
    fitting = Fitting(
        threads=threads,
        no_report=no_report,
        no_impute=no_impute,
        anonymous=anonymous or run.record.get("anonymous", False),
    )
    examine_and_write(job, run.read, lambda study: edits.apply(job, run.model, study), fitting)
