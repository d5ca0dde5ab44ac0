"""The default method beside other packages' methods: scores, time and peak memory."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.harness import (
    GRAPH_SUITE,
    VIEW_SUITE,
    Bench,
    Case,
    Page,
    Result,
    Run,
    fit_model,
    main,
    warm_up,
)
from benchmarks.harness.figures import legend_below, panels
from benchmarks.harness.pages import acc_nmi, means
from benchmarks.harness.runs import DONE, TIMED_OUT
from benchmarks.peers import make_peer

OURS = "nearkin"
VIEW_RIVALS = ("NEMO", "PIMVC", "EEIMVC", "DAIMC", "Leiden", "kmeans")
GRAPH_RIVALS = ("NS4GC", "MS2CAG", "SSGC", "Leiden", "kmeans")
# These build a samples-by-samples matrix, so the number of samples alone orders their cases.
QUADRATIC = ("NEMO", "EEIMVC", "NS4GC")
RACES = (
    (Case("bdgp", paired=0.5), "NEMO"),
    (Case("scene15", paired=0.5), "NEMO"),
    (Case("cora"), "NS4GC"),
)
LARGE_GRAPH = Case("planted_graph", n_samples=100_000)
LONG_LIMIT = 900
COSTS = (
    ("cpu_seconds", "CPU seconds", "{:.2f}"),
    ("seconds", "Wall seconds", "{:.2f}"),
    ("peak_mb", "Peak MB", "{:.0f}"),
)


def contend(run: Run) -> Result:
    """A task: one fit of any method, with imports and compilation left out of its time."""
    dataset, truth = run.case.load(run.seed)
    if run.method not in ("auto", "kmeans"):
        return fit_model(run, dataset, truth, make_peer)[1]
    warm_up(run.method, dataset)
    return fit_model(run, dataset, truth)[1]


def speed(bench: Bench) -> Page:
    """Speed against NEMO and NS4GC

    The number of clusters is given, and every method has the same threads.
    """
    rows, races = [], []
    for case, rival in RACES:
        races.append(_race(bench, case, [rival]))
        ratio = _times_faster(races[-1], rival)
        rows.append([case, rival, f"{ratio:.1f}"])
    yield pd.DataFrame(rows, columns=["case", "rival", "times less CPU"])
    yield _measures(pd.concat(races))


def large(bench: Bench) -> Page:
    """A planted graph of 100,000 nodes against MS2CAG and SSGC"""
    rivals = ["MS2CAG", "SSGC"]
    runs = _race(bench, LARGE_GRAPH, rivals)
    yield _measures(runs)
    ratio = min(_times_faster(runs, rival) for rival in rivals)
    accuracy = means(runs).iloc[0]
    lead = 100 * (accuracy[OURS] - accuracy[rivals].max())
    yield (
        f"The faster rival takes {ratio:.1f} times nearkin's CPU time. "
        f"nearkin's ACC less the better rival's is {lead:+.1f}."
    )


def suites(bench: Bench) -> Page:
    """The rivals on both suites

    Every method has one setting for all sets: see `benchmarks/peers.py`. All are told the number of
    clusters but Leiden, which finds its own. nearkin's defaults were developed on these suites, and
    the rivals' were not. nearkin also chooses how to prepare each view, while the rivals get one
    preparation for all, which may cost them most on word counts. Peak memory is the whole
    process's, with the data and with the libraries of all the methods loaded.
    """
    yield (
        f"A fit has {bench.options.time_limit} CPU seconds and 8 GiB. Each method takes its cases "
        "from small to large, and after two time-outs the rest are not run. A run that finished "
        "under a longer limit, as in the speed comparison, is shown."
    )
    results = {
        "Partial views": _sweep(bench, VIEW_SUITE, VIEW_RIVALS),
        "Graphs": _sweep(bench, GRAPH_SUITE, GRAPH_RIVALS),
    }
    yield _accuracy_against_time(results)
    for title, runs in results.items():
        yield f"## {title}"
        yield from _report(runs)


def _entry(case: Case, name: str, seed: int, limit: float) -> Run:
    return Run(case, "auto" if name == OURS else name, seed, task=contend, title=name, limit=limit)


def _race(bench: Bench, case: Case, rivals: Sequence[str]) -> pd.DataFrame:
    names = (OURS, *rivals)
    return bench.run(
        _entry(case, name, seed, LONG_LIMIT) for name in names for seed in bench.seeds(1)
    )


def _times_faster(runs: pd.DataFrame, rival: str) -> float:
    seconds = means(runs, "cpu_seconds").iloc[0]
    return seconds[rival] / seconds[OURS]


def _measures(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"case": case, "method": method, "ACC/NMI": _scores(group)}
        | {title: style.format(group[cost].mean()) for cost, title, style in COSTS}
        for (case, method), group in runs.groupby(["case", "method"], sort=False)
    )


def _sweep(bench: Bench, cases: Sequence[Case], rivals: Sequence[str]) -> pd.DataFrame:
    """Each method's cases from small to large, until it has timed out on two."""
    names, sizes = (OURS, *rivals), {case: _sizes(case) for case in cases}
    queues = {
        name: sorted(cases, key=lambda case: sizes[case]["rows" if name in QUADRATIC else "cells"])
        for name in names
    }
    rounds, time_outs = [], Counter[str]()
    for turn in range(len(cases)):
        runs = bench.run(
            _entry(queues[name][turn], name, seed, bench.options.time_limit)
            for name in names
            if time_outs[name] < 2
            for seed in bench.seeds(1)
        )
        if len(runs):
            time_outs.update(set(runs["method"][runs["status"] == TIMED_OUT]))
            rounds.append(runs)
    wanted = pd.MultiIndex.from_product([map(str, cases), names], names=["case", "method"])
    runs = wanted.to_frame(index=False).merge(pd.concat(rounds), how="left")
    return runs.fillna({"status": "not run"})


def _sizes(case: Case) -> dict[str, int]:
    dataset, _ = case.load(0)
    width = sum(view.values.shape[1] for view in dataset.views)
    return {"rows": len(dataset), "cells": len(dataset) * width}


def _scores(runs: pd.DataFrame) -> str:
    unfinished = runs["status"][runs["status"] != DONE]
    return unfinished.iloc[0].partition(":")[0] if len(unfinished) else acc_nmi(runs)


def _report(runs: pd.DataFrame) -> Page:
    accuracy = means(runs)
    scores = runs.groupby(["case", "method"])[["status", "acc", "nmi"]].apply(_scores).unstack()
    yield "ACC/NMI:"
    yield scores.reindex_like(accuracy).reset_index()
    for cost, title, style in COSTS:
        yield f"{title}:"
        finished = means(runs, cost).where(accuracy.notna())
        yield finished.map(style.format, na_action="ignore").fillna("-").reset_index()
    yield "Means over the cases that both the rival and nearkin finished:"
    yield _against_ours(runs).round(1).reset_index(names="rival")
    leads = 100 * accuracy.sub(accuracy[OURS], axis=0).stack()
    losses = [
        f"- {case}: {rival}, by {lead:.1f}" for (case, rival), lead in leads[leads > 0].items()
    ]
    yield "\n".join(["Where a rival has the higher ACC:\n", *(losses or ["- nowhere"])])
    for run in runs[runs["status"].str.startswith("failed")].itertuples():
        yield f"{run.method} on {run.case} {run.status}"


def _against_ours(runs: pd.DataFrame) -> pd.DataFrame:
    accuracy, seconds = 100 * means(runs), means(runs, "cpu_seconds")
    both = accuracy.notna().mul(accuracy[OURS].notna(), axis=0)
    table = {
        "cases": both.sum(),
        "its ACC": accuracy.where(both).mean(),
        "nearkin's ACC": both.apply(lambda cases: accuracy[OURS][cases].mean()),
        "its CPU seconds": seconds.where(both).mean(),
        "nearkin's CPU seconds": both.apply(lambda cases: seconds[OURS][cases].mean()),
    }
    return pd.DataFrame(table).drop(OURS)


def _accuracy_against_time(results: dict[str, pd.DataFrame]) -> Figure:
    """Rivals finish different cases, so each is placed relative to nearkin on its own cases."""
    figure, row = panels("accuracy_against_time", list(results), width=4.6)
    for axes, runs in zip(row, results.values(), strict=True):
        table = _against_ours(runs).dropna()
        times = table["its CPU seconds"] / table["nearkin's CPU seconds"]
        leads = table["its ACC"] - table["nearkin's ACC"]
        axes.axhline(0, color="0.85", zorder=0)
        axes.axvline(1, color="0.85", zorder=0)
        axes.scatter(1, 0, marker="*", s=220, color="black", label=OURS)
        for (rival, n_cases), marker in zip(table["cases"].items(), cycle("osD^vP")):
            label = f"{rival} ({n_cases}/{runs['case'].nunique()})"
            axes.scatter(times[rival], leads[rival], marker=marker, s=50, label=label)
        legend_below(axes)
        axes.set(xscale="log", xlabel="CPU time over nearkin's", ylabel="ACC less nearkin's")
        axes.margins(0.18)
    figure.supxlabel("Means over the cases that each rival finished (in brackets)", fontsize=9)
    return figure


if __name__ == "__main__":
    preload = ["benchmarks.harness.figures", "benchmarks.peers", "nearkin.estimators.base"]
    main(speed, large, suites, preload=preload)
