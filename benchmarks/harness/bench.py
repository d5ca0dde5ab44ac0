"""The command line of a benchmark, and the object through which its experiments run fits."""

import argparse
import inspect
import multiprocessing
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from benchmarks.harness.cache import Cache, is_stale
from benchmarks.harness.cases import ROOT, Case
from benchmarks.harness.pages import Block, describe_machine, write_page
from benchmarks.harness.runs import DONE, Result, Run, execute, fit
from nearkin.evaluation.metrics import METRICS

Page: TypeAlias = Iterator[Block]
Experiment: TypeAlias = Callable[["Bench"], Page]

_UNMEASURED = dict.fromkeys((*METRICS, "seconds", "cpu_seconds", "peak_mb"), float("nan"))


class Bench:
    def __init__(self, options: argparse.Namespace, context: Any) -> None:
        self.options = options
        self._context = context
        self._cache = Cache(options.cache, options.threads)
        self._made_now: set[tuple[str, Any]] = set()
        self.used: dict[tuple[str, Any], str] = {}

    def seeds(self, default: int) -> range:
        return range(self.options.seeds or default)

    def run(self, runs: Iterable[Run]) -> pd.DataFrame:
        """A row per run: case, method (the title, if any), seed, status and the task's result."""
        pool = ThreadPoolExecutor(self.options.jobs)
        try:
            return pd.DataFrame(pool.map(self._row, runs))
        finally:
            pool.shutdown(cancel_futures=True)

    def grid(
        self,
        cases: Iterable[Case],
        method: str,
        n_seeds: int,
        variants: Mapping[str, Mapping[str, Any]] | None = None,
        task: Callable[[Run], Result] = fit,
    ) -> pd.DataFrame:
        """Run each titled set of parameters (by default, none) on each case, for each seed."""
        return self.run(
            Run(case, method, seed, params, task, title)
            for case in cases
            for title, params in (variants or {method: {}}).items()
            for seed in self.seeds(n_seeds)
        )

    def settings(self, case: Case, method: str) -> dict[str, Any]:
        """What the method's default parameters resolve to on the case."""
        return self.run([Run(case, method)])["settings"][0]

    def _row(self, run: Run) -> Result:
        key = (str(run), run.task)
        result = self._cache.get(run)
        origin = "stale" if result and is_stale(run, result) else "cached"
        if result and key in self._made_now:
            origin = "new"
        elif not result or self.options.redo in ("all", origin):
            result, origin = self._execute(run), "new"
            self._made_now.add(key)
        self.used[key] = origin
        names = {"case": str(run.case), "method": run.title or run.method, "seed": run.seed}
        return names | _UNMEASURED | result

    def _execute(self, run: Run) -> Result:
        result = execute(run, self._context)
        self._cache.put(run, result)
        if result["status"] != DONE and not run.limit:
            raise RuntimeError(f"{run}: {result['status']}")
        shown = (f"{name} {result[name]:.3f}" for name in ("acc", "cpu_seconds") if name in result)
        print(f"{run}: {', '.join([result['status'], *shown])}", file=sys.stderr, flush=True)
        return result


def main(*experiments: Experiment, preload: Sequence[str] = (), threads: int = 1) -> None:
    """Run the chosen experiments and write their pages.

    Each fit has a new process. With `preload` it is forked from one that has imported those
    modules, which is quicker, but then its peak memory counts them whether it uses them or not.
    """
    module = Path(inspect.getfile(experiments[0])).stem
    by_name = {experiment.__name__: experiment for experiment in experiments}
    options = _parse(module, by_name, threads)
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    # A spawned process would report this one's peak memory as its own, where that is higher.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.harness", *preload])
    bench = Bench(options, context)
    command = shlex.join(["python", "-m", f"benchmarks.{module}", *sys.argv[1:]])
    for name in options.only:
        bench.used.clear()
        blocks = [f"# {inspect.getdoc(by_name[name])}", *by_name[name](bench)]
        blocks.append(f"Command: `{command}`. {_provenance(bench)}")
        print(write_page(options.output / f"{module}_{name}.md", blocks), flush=True)


def _provenance(bench: Bench) -> str:
    origins = list(bench.used.values())
    text = f"Machine: {describe_machine()}. Threads per fit: {bench.options.threads}. "
    text += f"Runs: {len(origins)}, of which {len(origins) - origins.count('new')} were cached."
    if stale := origins.count("stale"):
        text += f" nearkin's code has changed since {stale} of them: `--redo stale` refits those."
    return text


def _parse(module: str, experiments: Mapping[str, Experiment], threads: int) -> argparse.Namespace:
    titles = (
        f"  {name:14}{(inspect.getdoc(experiment) or '').splitlines()[0]}"
        for name, experiment in experiments.items()
    )
    parser = argparse.ArgumentParser(
        f"python -m benchmarks.{module}",
        epilog="\n".join(["experiments:", *titles]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, names = parser.add_argument, list(experiments)
    add(
        "--only", nargs="+", choices=names, default=names, metavar="NAME", help="experiments to run"
    )
    add("--seeds", type=_count, help="the number of seeds (default: each experiment's own)")
    add("--jobs", type=_count, default=1, help="fits at a time (default 1)")
    add("--threads", type=_count, default=threads, help=f"threads per fit (default {threads})")
    add("--time-limit", type=_count, default=60, help="CPU seconds for a rival's fit (default 60)")
    add("--redo", choices=("stale", "all"), help="refit runs cached by older code, or all runs")
    add("--output", type=Path, default=ROOT / "benchmarks/results", help="the pages' folder")
    add("--cache", type=Path, default=ROOT / "benchmarks/cache", help="the finished runs' folder")
    return parser.parse_args()


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)
