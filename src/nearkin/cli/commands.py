"""The commands: their arguments, their help, and the call that does the work of each.

Each imports the library only when it runs, so that --help is quick.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

import nearkin
from nearkin.cli.flags import (
    Anonymous,
    ByRoles,
    Edges,
    Edits,
    Experiment,
    Files,
    Fitting,
    Folder,
    Force,
    NoImpute,
    NoReport,
    Printing,
    Reproduction,
    Roles,
    Scheduler,
    Text,
    Threads,
    Tissue,
    flag,
    read_options,
)
from nearkin.cli.terminal import Terminal, is_first_rank, score_table
from nearkin.data.errors import InputError

_HINT = "auto needs no tuning and no PyTorch."


def demo(
    *,
    folder: Folder = Path("nearkin-demo"),
    force: Force = False,
    method: Annotated[
        Literal["auto", "active"], flag("Fitting", "--method auto|active", "As in views.")
    ] = "auto",
    fitting: Fitting,
    printing: Printing,
) -> None:
    """Cluster real handwritten digits, cut into three views with gaps. Works offline."""
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    job = Job("demo", [], read_options(), folder, printing, force, [method])
    fit_and_write(job, method, fitting)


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
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    if scheduler and method != "auto":
        raise InputError("--scheduler is for the method auto. ACTIVE is spread by torchrun.")
    options = read_options(roles, files)
    job = Job("views", tables, options, folder, printing, force, [method], scheduler)
    fit_and_write(job, method, fitting)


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
    by_roles: ByRoles = False,
    fitting: Fitting,
    printing: Printing,
    roles: Roles,
    edges: Edges,
    files: Files,
) -> None:
    """Cluster the nodes of a graph by their links and their features."""
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    if by_roles:
        fitting = replace(fitting, settings=[*(fitting.settings or ()), "by=roles"])
    options = read_options(roles, edges, files)
    job = Job("graph", [links, *(features or ())], options, folder, printing, force, [method])
    fit_and_write(job, method, fitting)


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
    from nearkin.cli.job import Job
    from nearkin.cli.new_run import fit_and_write

    options = read_options(roles, files)
    job = Job("spatial", [*tables, tissue.coordinates], options, folder, printing, force)
    job.record["tissue"] = vars(tissue)
    fit_and_write(job, "spatial", fitting)


def edit(
    earlier: Annotated[Path, typer.Argument(metavar="run", help="The output folder of a fit.")],
    *,
    edits: Edits,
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
    from nearkin.cli.earlier_run import edit_and_write

    if not any(vars(edits).values()):
        raise InputError("There is nothing to edit. Give -k, --split, --merge or --names.")
    fitting = Fitting(
        threads=threads, no_report=no_report, no_impute=no_impute, anonymous=anonymous
    )
    edit_and_write(earlier, edits, fitting, folder, printing, force)


def predict(
    model_file: Annotated[Path, typer.Argument(metavar="model", help="A run's model.nearkin.")],
    tables: Annotated[
        list[Path] | None, typer.Argument(help="Any of the fitted views, for the new samples.")
    ] = None,
    *,
    edge_file: Annotated[
        Path | None, flag("Options", "--edges FILE", "New nodes' edges, to new or fitted nodes.")
    ] = None,
    folder: Folder = Path("predicted"),
    force: Force = False,
    device: Annotated[
        str | None, flag("Options", "--device NAME", "For a text model: auto, cpu or cuda.")
    ] = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    printing: Printing,
    roles: Roles,
    edges: Edges,
    tissue: Tissue,
    files: Files,
) -> None:
    """Put new samples or nodes into the clusters of a saved model, without refitting."""
    from nearkin.cli.inputs import read_new_samples
    from nearkin.cli.job import Job
    from nearkin.cli.scheduler import computing, described_sample, predicted
    from nearkin.ingest.read_options import for_model
    from nearkin.output.results import CLUSTER_FILES, write_clusters
    from nearkin.report.findings import known_scores

    tables = tables or []
    if not tables and not edge_file:
        raise InputError(
            "Give the new samples' files after the model, or their edges with --edges."
        )
    if not is_first_rank():
        return
    inputs = [model_file, *tables, edge_file, tissue.coordinates]
    options = replace(read_options(roles, edges, files), device=device)
    job = Job("predict", inputs, options, folder, printing, force, scheduler=scheduler)
    with job.claiming(CLUSTER_FILES), computing(job, threads):
        with job.terminal.step("reading"):
            model = nearkin.load(model_file)
            options = for_model(job.options, model.result_.reading)
            study, links = read_new_samples(model, model_file, tables, edge_file, tissue, options)
        described_sample(job, study)
        with job.terminal.step("predicting"):
            placed, novelty = predicted(model, study.dataset, links)
        job.record |= {
            "estimator": type(model).__name__,
            "n_clusters": model.n_clusters_,
            "scores": known_scores(study, placed.labels_),
        }
        with job.writing() as stage, job.terminal.step("writing"):
            job.record |= write_clusters(stage, placed, options.raw_ids, novelty)
    job.print_clusters()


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
    from nearkin.evaluation import metrics
    from nearkin.ingest.read import labels_for, read_labels

    terminal = Terminal(printing)
    with terminal.step("reading"):
        found = read_labels(clusters, None, read_options(Files(raw_ids=files.raw_ids)))
        classes = read_labels(truth, label_column, read_options(files))
        known, notes = labels_for(found.index, classes, str(truth))
    terminal.note(*notes)
    scored = found[known.notna().to_numpy()]
    if scored.empty:
        raise InputError(f"{truth} has a class for no sample of {clusters}. Fill in the classes.")
    scores = metrics.score(known, found)
    if n_unknown := len(found) - len(scored):
        terminal.warn(f"{n_unknown:,} samples have no class in {truth}, and are left out.")
    if n_unassigned := scored.eq("-1").sum():
        terminal.warn(f"{n_unassigned:,} samples are unassigned (cluster -1), and count as wrong.")
    terminal.note(f"Scored {len(scored):,} samples.")
    terminal.result({**scores, "n_samples": len(scored)}, score_table(scores))


def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILES]...", help="The views, the features of --graph, or a public set's name."
        ),
    ] = None,
    *,
    experiment: Experiment,
    roles: Roles,
    files: Files,
    edges: Edges,
    folder: Folder = Path("evaluation"),
    force: Force = False,
    printing: Printing,
) -> None:
    """Compare methods on data with known classes, over simulated gaps and seeds."""
    from nearkin.cli.experiment import compare_and_write
    from nearkin.cli.job import Job

    paths = paths or []
    options = read_options(roles, files, edges)
    methods = " ".join(experiment.methods or ()).split()
    job = Job("evaluate", [experiment.graph, *paths], options, folder, printing, force, methods)
    compare_and_write(job, paths, experiment)


def reproduce(
    method: Annotated[Literal["active", "ccgc"], typer.Argument(help="The paper's method.")],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SET",
            help="For active: bdgp, caltech101_20, mnist4000, coil20. For ccgc: cora, citeseer, "
            "amap, bat, eat, uat. All if none is named.",
        ),
    ] = None,
    *,
    reproduction: Reproduction,
    folder: Annotated[
        Path | None, flag("Output", "-o --output FOLDER", "reproduced-METHOD if not given.")
    ] = None,
    force: Force = False,
    printing: Printing,
) -> None:
    """Rerun a paper's main table on its public data, and show our figures beside its own.

    The data is downloaded once. Repeat the command to go on after an interruption.
    """
    from nearkin.cli.experiment import reproduce_and_write
    from nearkin.cli.job import Job

    folder = folder or Path(f"reproduced-{method}")
    job = Job("reproduce", [], read_options(), folder, printing, force, [method])
    reproduce_and_write(job, method, names or [], reproduction)
