"""nearkin score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nearkin.cli.options import Files, Printing, Text, flag, read_options
from nearkin.cli.terminal import Terminal
from nearkin.data.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def score(
    clusters: Annotated[Path, typer.Argument(help="A run's clusters.csv.")],
    truth: Annotated[Path, typer.Argument(help="The known class of each sample.")],
    *,
    label_column: Annotated[
        Text, flag("Options", "--label-column NAME", "The column of classes, if there are several.")
    ] = None,
    printing: Printing,
    files: Files,
) -> None:
    """Compare clusters with known classes, joined by id: ACC, NMI, ARI and macro F1."""
    from nearkin.cli.summary import score_table
    from nearkin.evaluation import metrics
    from nearkin.io.reading import read_labels

    terminal = Terminal(printing)
    found = read_labels(clusters, None, read_options(Files(raw_ids=files.raw_ids)))
    classes = read_labels(truth, label_column, read_options(files))
    known = _join(found, classes, f"{clusters} and {truth}", terminal)
    scores = metrics.score(known, found)
    n_scored = int(known.count())
    if n_scored < len(found):
        terminal.warn(
            f"{len(found) - n_scored:,} samples have no class in {truth}, and are left out."
        )
    terminal.note(f"Scored {n_scored:,} samples.")
    terminal.result({**scores, "n_samples": n_scored}, score_table(scores))


def _join(found: "pd.Series", classes: "pd.Series", place: str, terminal: Terminal) -> "pd.Series":
    """The class of each clustered sample."""
    from nearkin.data.frames import is_numbering
    from nearkin.data.wording import listing

    if is_numbering(found.index) or is_numbering(classes.index):
        if len(found) != len(classes):
            raise InputError(
                f"{place} have {len(found):,} and {len(classes):,} rows, and one has no ids to "
                "join them by. Give it ids, or a row for each sample."
            )
        terminal.note("Joined by position, for want of ids.")
        return classes
    known = classes.set_axis(classes.index.astype(str)).reindex(found.index.astype(str))
    if not known.count():
        raise InputError(
            f"{place} share no id with a known class: the first has {listing(found.index, 3)}, the "
            f"second {listing(classes.index, 3)}. Name the second's ids with --id-column."
        )
    return known
