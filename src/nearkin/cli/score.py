"""nearkin score."""

from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.options import Printing, Text, flag
from nearkin.cli.reading_options import Files, read_options
from nearkin.cli.terminal import Terminal
from nearkin.data.errors import InputError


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
    from nearkin.ingest.read import labels_for, read_labels

    terminal = Terminal(printing)
    with terminal.step("reading"):
        found = read_labels(clusters, None, read_options(Files(raw_ids=files.raw_ids)))
        classes = read_labels(truth, label_column, read_options(files))
        known, notes = labels_for(found.index, classes, str(truth))
    for note in notes:
        terminal.note(note)
    if not (n_scored := int(known.count())):
        raise InputError(f"{truth} has a class for no sample of {clusters}. Fill in the classes.")
    scores = metrics.score(known, found)
    if n_scored < len(found):
        terminal.warn(
            f"{len(found) - n_scored:,} samples have no class in {truth}, and are left out."
        )
    if n_unassigned := int((found.astype(str) == "-1").to_numpy()[known.notna()].sum()):
        terminal.warn(f"{n_unassigned:,} samples are unassigned (cluster -1), and count as wrong.")
    terminal.note(f"Scored {n_scored:,} samples.")
    terminal.result({**scores, "n_samples": n_scored}, score_table(scores))
