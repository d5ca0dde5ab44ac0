"""nearkin predict."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import nearkin
from nearkin.cli.options import Folder, Force, Printing, Scheduler, Threads, flag
from nearkin.cli.reading_options import Edges, Files, Roles, read_options
from nearkin.cli.spatial import Tissue
from nearkin.cli.terminal import is_first_rank
from nearkin.data.errors import InputError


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
    threads: Threads = None,
    scheduler: Scheduler = None,
    printing: Printing,
    roles: Roles,
    edges: Edges,
    tissue: Tissue,
    files: Files,
) -> None:
    """Put new samples or nodes into the clusters of a saved model, without refitting."""
    from threadpoolctl import threadpool_limits

    from nearkin.cli import blocks
    from nearkin.cli.job import CLUSTER_FILES, Job
    from nearkin.ingest.read import read_new
    from nearkin.ingest.remembered import for_model
    from nearkin.report.findings import known_scores

    if not tables and not edge_file:
        raise InputError(
            "Give the new samples' files after the model, or their edges with --edges."
        )
    if not is_first_rank():
        return
    inputs = [model_file, *(tables or []), *filter(None, [edge_file, tissue.coordinates])]
    files = replace(files, backed=True) if scheduler else files
    job = Job("predict", inputs, read_options(roles, edges, files), folder, printing, force)
    with job.claiming(CLUSTER_FILES), blocks.connected(job, scheduler, threads):
        with job.terminal.step("reading"):
            model = nearkin.load(model_file)
            job.options = for_model(job.options, model._fitted_reading())
            has_graph = type(model).__name__ in ("GraphClustering", "CCGC")
            if edge_file and not has_graph:
                raise InputError(f"{model_file} was fitted without a graph. Leave out --edges.")
            if has_graph and not edge_file:
                raise InputError(
                    f"{model_file} was fitted on a graph. Give the new nodes' --edges."
                )
            if type(model).__name__ == "SpatialClustering":
                study = tissue.read(tables or [], job.options)
                links = None
            elif tissue.coordinates or tissue.section:
                raise InputError(
                    f"{model_file} was not fitted on a tissue. Leave out --coordinates and "
                    "--section."
                )
            else:
                study, links = read_new(
                    tables or [], edge_file, model.sample_ids_, job.options, lazy=not has_graph
                )
        job.describe(blocks.sample_of(job, study))
        with job.terminal.step("predicting"), threadpool_limits(threads):
            placed, novelty = blocks.predicted(job, model, study.dataset, links)
        job.record |= {
            "estimator": type(model).__name__,
            "n_clusters": model.n_clusters_,
            "scores": known_scores(study, placed.labels_),
        }
        with job.writing() as stage, job.terminal.step("writing"):
            job.write_clusters(stage, placed, novelty)
    job.print_clusters()
