"""Where the work is done: this machine's threads, and Dask for inputs that are read in blocks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import nearkin
from nearkin.cli.job import Job
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError, MissingExtraError, import_extra
from nearkin.estimators.base import holding
from nearkin.estimators.fitting import learning_rows
from nearkin.ingest.blocks import is_lazy, load
from nearkin.model.new_groups import annotated

CONNECT_SECONDS = 3
LONGEST_REASON = 300  # In characters. Dask may quote a whole task.


@contextmanager
def computing(job: Job, threads: int | None) -> Iterator[None]:
    """Limit the threads, and have blocks computed by the scheduler's workers, if there is one."""
    with threadpool_limits(threads), ExitStack() as stack:
        if job.scheduler is not None:
            client = stack.enter_context(_client(job.scheduler))
            _check_workers(job, client)
            job.record["scheduler"] = job.scheduler
        elif threads and find_spec("dask"):
            from dask import config

            stack.enter_context(config.set(num_workers=threads))
        yield


def _client(address: str) -> Any:
    import_extra("dask", "--scheduler")
    from dask.distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address}. Check that it runs, and that "
            "the address reads like tcp://HOST:8786. Without the flag, this machine does the work."
        ) from error


def _check_workers(job: Job, client: Any) -> None:
    if not client.nthreads():
        job.terminal.warn(f"The scheduler at {job.scheduler} has no workers yet. Waiting for some.")
    with _explained():
        versions = client.run(_version).values()
    if set(versions) - {nearkin.__version__}:
        raise InputError(f"--scheduler: install nearkin {nearkin.__version__} on every worker.")


def described_sample(job: Job, whole: Study, known: pd.Series | None = None) -> Study:
    """The rows to learn from, once described: all of them, unless they come in blocks."""
    study = _sample(job, whole, known) if is_lazy(whole.dataset) else whole
    job.describe(study)
    if len(study.dataset) < len(whole.dataset):
        job.record["data"].update(n_samples=len(whole.dataset), n_sampled=len(study.dataset))
    return study


def _sample(job: Job, study: Study, known: pd.Series | None) -> Study:
    with job.terminal.step("sampling"), _explained():
        rows = learning_rows(study.dataset, None if known is None else known.dropna().index)
        sample = load(study.dataset.take(rows))
    if len(sample) == len(study.dataset):
        return replace(study, dataset=sample)
    metadata, labels = (None if x is None else x.iloc[rows] for x in (study.metadata, study.labels))
    note = f"Those are a random sample of all {len(study.dataset):,}, which are read in blocks."
    return Study(sample, metadata, labels, (*study.notes, note))


def for_all_rows(job: Job, model: Any, dataset: Dataset) -> tuple[Any, Any]:
    """The model with its own sample, and with every row. Both number the clusters alike."""
    job.terminal.note(
        "Every sample gets its clusters and its embedding. The model, the markers, the scores and "
        "the report are those of the random sample, and nothing is imputed."
    )
    with job.terminal.step("assigning"), _explained():
        whole = model.result_.extended(dataset)
    sample = replace(model.result_.renumbered(whole.clusters), novelty=whole.novelty)
    return holding(model, sample), holding(model, whole)


def predicted(model: Any, dataset: Dataset, links: Any) -> tuple[Any, pd.DataFrame]:
    """A copy of the model whose results are those of the new rows, and what `annotate` says."""
    with _explained() if is_lazy(dataset) else nullcontext():
        result, table = annotated(model.result_, dataset, links)
    return holding(model, result), table


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (InputError, MissingExtraError, MemoryError):
        raise
    except Exception as error:  # Dask passes on whatever a reader or a dying worker raises.
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:LONGEST_REASON]
        raise InputError(
            f"A block of the input could not be computed ({reason}). Check that the files are "
            "whole, and that any workers have nearkin, enough memory, and the files at these paths."
        ) from error


def _version() -> str:
    return nearkin.__version__
