"""One fit: what it is, and how it is measured in a process of its own."""

import resource
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

import pandas as pd

from benchmarks.harness.cases import Case
from nearkin.data.dataset import Array, Dataset
from nearkin.evaluation.adapters import find_clusters
from nearkin.evaluation.runs import fit_and_score, make_estimator

Result: TypeAlias = dict[str, Any]

DONE, TIMED_OUT = "done", "timed out"
_MEMORY_LIMIT = 8 << 30


def count_classes(truth: Array) -> int:
    return pd.Series(truth).nunique()


def configured(method: str, dataset: Dataset, **params: Any) -> Any:
    return make_estimator(method, dataset).set_params(**params)


def fit(run: "Run") -> Result:
    """The usual task: the scores, the times and the resolved settings of one fit."""
    return fit_model(run, *run.case.load(run.seed))[1]


@dataclass(frozen=True)
class Run:
    """`task(run)` returns what JSON can hold. Runs equal but for title and limit share a result.

    A run with a `limit`, in CPU seconds of its fit, may fail or time out, and its status says so.
    Any other failure stops the benchmark.
    """

    case: Case
    method: str
    seed: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)
    task: Callable[["Run"], Result] = fit
    title: str = ""
    limit: float | None = None

    def __str__(self) -> str:
        settings = "".join(f" {name}={value}" for name, value in self.params.items())
        return f"{self.method}{settings} on {self.case}, seed {self.seed}"


def fit_model(
    run: Run,
    dataset: Dataset,
    truth: Array,
    make: Callable[..., Any] = configured,
    **params: Any,
) -> tuple[Any, Result]:
    """The run's fitted estimator and its result, for tasks that go on to measure more."""
    given = {"n_clusters": count_classes(truth), "random_state": run.seed}
    model = make(run.method, dataset, **{**given, **run.params, **params})
    # This timer ends the process even inside a library's own loop.
    signal.setitimer(signal.ITIMER_PROF, run.limit or 0)
    result: Result = fit_and_score(model, dataset, truth)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return model, result | {"settings": getattr(model, "choices_", {}).get("settings", {})}


def warm_up(method: str, dataset: Dataset, **params: Any) -> None:
    """Fit a little generated data, so that lazy imports and compilation are not timed."""
    name = "planted_views" if dataset.adjacency is None else "planted_graph"
    small, _ = Case(name, n_samples=300).load(0)
    find_clusters(configured(method, small, n_clusters=3, random_state=0, **params), small)


def execute(run: Run, context: Any) -> Result:
    """The task's result, with its `status` and the `peak_mb` of its whole process."""
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(run, sender))
    process.start()
    sender.close()
    try:
        with receiver:
            return receiver.recv()
    except EOFError:
        process.join()
        timed_out = process.exitcode == -signal.SIGPROF
        return {"status": TIMED_OUT if timed_out else f"failed: exit code {process.exitcode}"}
    finally:
        process.join()


def _serve(run: Run, sender: Connection) -> None:
    if run.limit:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    try:
        result = run.task(run) | {"status": DONE}
    except Exception as error:
        traceback.print_exc()
        result = {"status": f"failed: {type(error).__name__}: {str(error)[:160]}"}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    sender.send(result | {"peak_mb": peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)})
