"""nearkin predict: placing new samples among a saved model's clusters."""

from pathlib import Path

import nearkin
from nearkin.cli.flags import Tissue
from nearkin.cli.inputs import read_new_samples
from nearkin.cli.job import Job
from nearkin.cli.scheduler import computing, described_sample, predicted
from nearkin.ingest.read_options import for_model
from nearkin.output.results import CLUSTER_FILES, write_clusters
from nearkin.report.findings import known_scores


def predict_and_write(
    job: Job,
    model_file: Path,
    tables: list[Path],
    edge_file: Path | None,
    tissue: Tissue,
    threads: int | None,
) -> None:
    if not job.terminal.is_first_rank:
        return
    with job.claiming(CLUSTER_FILES), computing(job, threads):
        with job.terminal.step("reading"):
            model = nearkin.load(model_file)
            options = for_model(job.options, model.result_.reading)
            study, links = read_new_samples(model, tables, edge_file, tissue, options)
        described_sample(job, study)
        with job.terminal.step("predicting"):
            placed, table = predicted(model, study.dataset, links)
        sizes = table["new_group"].value_counts().tolist()
        job.record["new_group_sizes"] = sizes
        if sizes:
            job.terminal.warn(
                f"{sum(sizes):,} samples are of a kind that the model was not fitted on. They have "
                "the cluster -1, and clusters.csv gives each its new_group."
            )
        job.record["scores"] = known_scores(study, placed.labels_)
        with job.writing() as stage, job.terminal.step("writing"):
            further = {name: table[name].array for name in ("novelty", "new_group")}
            further["kind"] = study.dataset.node_kind
            job.record |= write_clusters(stage, placed, job.options.raw_ids, **further)
    job.print_clusters()
