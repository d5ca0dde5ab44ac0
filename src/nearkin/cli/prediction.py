"""nearkin predict: placing new samples among a saved model's clusters."""

from pathlib import Path

import nearkin
from nearkin.analysis.survival import read_outcome
from nearkin.cli.flags import Reporting
from nearkin.cli.inputs import read_new_samples
from nearkin.cli.job import Job
from nearkin.cli.scheduler import computing, described_sample, predicted
from nearkin.data.errors import InputError
from nearkin.ingest.read_options import for_model
from nearkin.output.results import CLUSTER_FILES, write_clusters
from nearkin.report.findings import known_scores
from nearkin.report.placement import write_placement

REPORT = "report.html"


def predict_and_write(job: Job, model_file: Path, threads: int | None, asked: Reporting) -> None:
    if not job.terminal.is_first_rank:
        return
    outputs = CLUSTER_FILES if asked.no_report else (*CLUSTER_FILES, REPORT)
    with job.claiming(outputs), computing(job, threads):
        with job.terminal.step("reading"):
            model = nearkin.load(model_file)
            options = for_model(job.options, model.result_.reading)
            study, links = read_new_samples(model, job.paths, options)
        sample = described_sample(job, study)
        outcome = None
        try:
            outcome = read_outcome(sample.metadata, options.time_column, options.event_column)
        except InputError:  # New samples need not have the columns that the fit had.
            if job.options.time_column or job.options.event_column:
                raise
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
            if not asked.no_report:
                said = job.inputs, job.terminal.warnings
                write_placement(
                    stage / REPORT, model, placed, table, sample, outcome, *said, asked.anonymous
                )
    job.print_clusters()
