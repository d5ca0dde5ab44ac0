"""The commands: their arguments, their help, and the call that does the work of each.

Each imports the library only when it runs, so that --help is quick.
"""

# ruff: noqa: B008  (`flag` makes Typer's declaration, which is never changed)
from dataclasses import replace
from pathlib import Path
from typing import Literal

from typer import Argument

from nearkin.cli.flags import (
    BY_ROLES,
    GRAPH_FORMAT,
    SCHEDULER,
    AllOptions,
    Edits,
    Experiment,
    FileOptions,
    Fitting,
    GraphFormat,
    GraphOptions,
    Machine,
    Printing,
    Reporting,
    Reproduction,
    TableOptions,
    Text,
    Texts,
    TissueOptions,
    Writing,
    flag,
    output,
)
from nearkin.cli.terminal import Terminal, score_table
from nearkin.data.errors import InputError
from nearkin.ingest.read_options import ReadOptions

_HINT = "auto needs no tuning and no PyTorch."
_VIEWS_METHOD = flag("Fitting", "--method auto|active", _HINT, "auto")


def demo(
    *,
    folder: Path = output("nearkin-demo"),
    method: Literal["auto", "active"] = _VIEWS_METHOD,
    fitting: Fitting,
    writing: Writing,
) -> None:
    """Cluster real handwritten digits, cut into three views with gaps. Works offline."""
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    fit_and_write(Job("demo", [], ReadOptions(), folder, writing, method), fitting)


def views(
    tables: list[Path] = Argument(help="A file a view, or one that holds all."),
    *,
    folder: Path = output("out"),
    method: Literal["auto", "active"] = _VIEWS_METHOD,
    fitting: Fitting,
    scheduler: Text = SCHEDULER,
    writing: Writing,
    options: TableOptions,
) -> None:
    """Cluster samples described by several tables, and fill in what is missing."""
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    if scheduler and method != "auto":
        raise InputError("--scheduler is for the method auto. ACTIVE is spread by torchrun.")
    job = Job("views", tables, options, folder, writing, method, scheduler)
    fit_and_write(job, fitting)


def graph(
    links: Path = Argument(metavar="graph", help="An edge list, an adjacency or a graph file."),
    *,
    features: list[Path] | None = flag(
        "Options", "--features FILE", "A table about the nodes. Repeats."
    ),
    folder: Path = output("out"),
    method: Literal["auto", "ccgc"] = flag("Fitting", "--method auto|ccgc", _HINT, "auto"),
    fitting: Fitting,
    by_roles: bool = BY_ROLES,
    target_kind: Text = flag(
        "Fitting", "--target-kind NAME", "Cluster only this kind of node. The others inform it."
    ),
    graph_format: GraphFormat = GRAPH_FORMAT,
    scheduler: Text = SCHEDULER,
    writing: Writing,
    options: GraphOptions,
) -> None:
    """Cluster the nodes of a graph by their links and their features."""
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    options = replace(options, graph=links)
    job = Job("graph", features or [], options, folder, writing, method, scheduler)
    job.record["graph_format"] = graph_format
    fit_and_write(job, fitting, by=by_roles and "roles", target_kind=target_kind)


def spatial(
    tables: list[Path] = Argument(help="An .h5ad file a section, or a table a view."),
    *,
    folder: Path = output("out"),
    fitting: Fitting,
    writing: Writing,
    options: TissueOptions,
) -> None:
    """Find the domains of a tissue, from what was measured at each position."""
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    fit_and_write(Job("spatial", tables, options, folder, writing, "spatial"), fitting)


def edit(
    earlier: Path = Argument(metavar="run", help="The output folder of a fit."),
    *,
    folder: Path = output("edited"),
    edits: Edits,
    graph_format: GraphFormat = GRAPH_FORMAT,
    writing: Writing,
) -> None:
    """Split, merge and name the clusters of a run, and write a new folder with its report.

    Clusters go by the numbers or names that they have in the run, or at the level that -k gives.
    The run's input files are read again.
    """
    from nearkin.cli.earlier_run import edit_and_write

    edit_and_write(earlier, edits, folder, writing, graph_format)


def predict(
    model_file: Path = Argument(metavar="model", help="A run's model.nearkin."),
    tables: list[Path] | None = Argument(
        None, help="Any of the fitted views, for the new samples."
    ),
    *,
    edge_file: Path | None = flag(
        "Options", "--edges FILE", "New nodes' edges, to new or fitted nodes."
    ),
    folder: Path = output("predicted"),
    machine: Machine,
    scheduler: Text = SCHEDULER,
    reporting: Reporting,
    writing: Writing,
    options: AllOptions,
) -> None:
    """Put new samples or nodes into the clusters of a saved model, without refitting."""
    from nearkin.cli.job import Job
    from nearkin.cli.prediction import predict_and_write

    if not tables and not edge_file:
        raise InputError(
            "Give the new samples' files after the model, or their edges with --edges."
        )
    options = replace(options, graph=edge_file, device=machine.device)
    job = Job("predict", tables or [], options, folder, writing, scheduler=scheduler)
    job.inputs.insert(0, model_file)
    predict_and_write(job, model_file, machine.threads, reporting)


def score(
    clusters: Path = Argument(help="A run's clusters.csv."),
    truth: Path = Argument(help="The known class of each sample."),
    *,
    label_column: Text = flag(
        "Options", "--label-column NAME", "The column of classes, if there are several."
    ),
    printing: Printing,
    options: FileOptions,
) -> None:
    """Compare clusters with known classes, joined by id: ACC, NMI, ARI and macro F1."""
    from nearkin.evaluation import metrics
    from nearkin.ingest.read import labels_for, read_labels

    terminal = Terminal(printing)
    with terminal.step("reading"):
        found = read_labels(clusters, None, ReadOptions(raw_ids=options.raw_ids))
        classes = read_labels(truth, label_column, options)
        known, notes = labels_for(found.index, classes, str(truth))
    scores = metrics.score(known, found)
    scored = found[known.notna().to_numpy()]
    if n_unknown := len(found) - len(scored):
        terminal.warn(f"{n_unknown:,} samples have no class in {truth}, and are left out.")
    if n_unassigned := scored.eq("-1").sum():
        terminal.warn(f"{n_unassigned:,} samples are unassigned (cluster -1), and count as wrong.")
    terminal.note(*notes, f"Scored {len(scored):,} samples.")
    terminal.result({**scores, "n_samples": len(scored)}, score_table(scores))


def evaluate(
    paths: list[Path] | None = Argument(
        None,
        metavar="[FILES]...",
        help="The views, the features of --graph, or a public set's name.",
    ),
    *,
    experiment: Experiment,
    options: GraphOptions,
    folder: Path = output("evaluation"),
    writing: Writing,
) -> None:
    """Compare methods on data with known classes, over simulated gaps and seeds."""
    from nearkin.cli.experiment import compare_and_write
    from nearkin.cli.job import Job

    options = replace(options, graph=experiment.graph)
    methods = " ".join(experiment.methods or ())
    compare_and_write(Job("evaluate", paths or [], options, folder, writing, methods), experiment)


def reproduce(
    method: Literal["active", "ccgc"] = Argument(help="The paper's method."),
    names: Texts = Argument(
        None,
        metavar="SET",
        help="For active: bdgp, caltech101_20, mnist4000, coil20. For ccgc: cora, citeseer, "
        "amap, bat, eat, uat. All if none is named.",
    ),
    *,
    reproduction: Reproduction,
    folder: Path | None = output(None, "reproduced-METHOD if not given."),
    writing: Writing,
) -> None:
    """Rerun a paper's main table on its public data, and show our figures beside its own.

    The data is downloaded once. Repeat the command to go on after an interruption.
    """
    from nearkin.cli.experiment import reproduce_and_write
    from nearkin.cli.job import Job

    folder = folder or Path(f"reproduced-{method}")
    job = Job("reproduce", [], ReadOptions(), folder, writing, method)
    reproduce_and_write(job, method, names, reproduction)
