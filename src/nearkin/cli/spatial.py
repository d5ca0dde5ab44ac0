"""nearkin spatial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nearkin.cli.options import Fitting, Folder, Force, Printing, flag
from nearkin.cli.reading_options import Files, Roles, read_options

if TYPE_CHECKING:
    from nearkin.data.dataset import Study
    from nearkin.ingest.options import ReadOptions


@dataclass(frozen=True)
class Tissue:
    coordinates: Annotated[
        Path | None,
        flag(
            "Tissue", "--coordinates FILE", "Ids with x, y and perhaps z, unless the file has them."
        ),
    ] = None
    section: Annotated[
        str | None,
        flag("Tissue", "--section COLUMN", "Each sample's section. Neighbours never cross them."),
    ] = None

    def read(self, tables: Sequence[Path], options: "ReadOptions") -> "Study":
        from nearkin.ingest.read import read_tissue
        from nearkin.ingest.tissue import with_positions

        study = read_tissue(tables, self.coordinates, self.section, options)
        return replace(study, dataset=with_positions(study.dataset, None, None, None))


def spatial(
    tables: Annotated[
        list[Path], typer.Argument(help="An .h5ad file a section, or a table a view.")
    ],
    *,
    tissue: Tissue,
    folder: Folder = Path("out"),
    force: Force = False,
    fitting: Fitting,
    printing: Printing,
    roles: Roles,
    files: Files,
) -> None:
    """Find the domains of a tissue, from what was measured at each position."""
    from nearkin.cli.fitting import fit_and_write
    from nearkin.cli.job import Job

    inputs = [*tables, *filter(None, [tissue.coordinates])]
    options = read_options(roles, files)
    job = Job("spatial", inputs, options, folder, printing, force)
    job.record["tissue"] = vars(tissue)
    fit_and_write(job, lambda: tissue.read(tables, job.options), "spatial", fitting)
