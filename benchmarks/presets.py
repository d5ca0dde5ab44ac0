"""The default presets of ACTIVE and CCGC against those that follow the papers."""

from time import process_time
from typing import Any

import pandas as pd

from benchmarks.harness import Bench, Case, Page, Result, Run, fit_model, main
from benchmarks.harness.pages import score_table, yes_no

BDGP, BREAST, CORA = Case("bdgp", paired=0.5), Case("tcga_breast"), Case("cora")
PAPER = {"preset": "paper"}
# The first epoch of a stage is not timed. The five that remain of stage ii rebuild the graphs once.
FEW_EPOCHS = {"stage_one_epochs": 3, "stage_two_epochs": 6, "fine_tune_epochs": 2}
LEAST_RATIO, MOST_MB = 30, 1000


def time_epochs(run: Run) -> Result:
    """A task: a fit, and the mean CPU seconds of an epoch in each of its stages."""
    import torch

    # PyTorch imports much of itself when it makes its first optimiser, which is no part of a fit.
    torch.optim.Adam([torch.zeros(1)])
    ends = []

    def watch(epoch: Any) -> None:
        ends.append({"stage": epoch.stage, "clock": process_time()})

    result = fit_model(run, *run.case.load(run.seed), callback=watch)[1]
    clocks = pd.DataFrame(ends).groupby("stage", sort=False)["clock"]
    return result | {"epoch_seconds": [clock.diff().mean() for _, clock in clocks]}


def scores(bench: Bench) -> Page:
    """Each paper preset, run to its end, beside the default

    One seed, no labels in the fit, and the last state.
    """
    runs = bench.run(
        Run(case, method, 0, params, time_epochs, f"{method}, {title}")
        for case, method in ((BREAST, "active"), (CORA, "ccgc"))
        for title, params in (("default", {}), ("paper", PAPER))
    )
    yield score_table(runs).assign(**{"peak MB": runs["peak_mb"].round().astype(int)})


def speed(bench: Bench) -> Page:
    """The default presets' time and memory

    Each default should take at most a thirtieth of its paper preset's time, in under 1,000 MB for
    the whole process. ACTIVE's paper preset is timed for a few epochs of each stage, and **its
    total is extrapolated**. CCGC's is run to its end.
    """
    active, shortened, whole, ccgc, ccgc_paper = bench.run(
        Run(case, method, 0, params, time_epochs)
        for case, method, params in (
            (BDGP, "active", {}),
            (BDGP, "active", PAPER | FEW_EPOCHS),
            (BREAST, "active", PAPER),
            (CORA, "ccgc", {}),
            (CORA, "ccgc", PAPER),
        )
    ).itertuples()
    skipped = [whole.settings[stage] - n_epochs for stage, n_epochs in FEW_EPOCHS.items()]
    extrapolated = shortened.cpu_seconds + sum(
        n * seconds for n, seconds in zip(skipped, shortened.epoch_seconds, strict=True)
    )
    yield pd.DataFrame([_compare(active, extrapolated), _compare(ccgc, ccgc_paper.cpu_seconds)])


def _compare(default: Any, paper_seconds: float) -> dict[str, str]:
    ratio = paper_seconds / default.cpu_seconds
    return {
        "method": default.method,
        "case": default.case,
        "default CPU seconds": f"{default.cpu_seconds:.1f}",
        "default wall seconds": f"{default.seconds:.1f}",
        "paper CPU seconds": f"{paper_seconds:.0f}",
        "ratio": f"{ratio:.1f}",
        "default peak MB": f"{default.peak_mb:.0f}",
        "met": yes_no(ratio >= LEAST_RATIO and default.peak_mb < MOST_MB),
    }


if __name__ == "__main__":
    main(scores, speed)
