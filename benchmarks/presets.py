"""The default presets of ACTIVE and CCGC against those that follow the papers, on each device."""

from itertools import product
from time import perf_counter
from typing import Any

import pandas as pd
import torch

from benchmarks.harness import Bench, Case, Page, Result, Run, fit_model, main, warm_up
from benchmarks.harness.pages import score_table
from nearkin.methods.active.model import PAPER as ACTIVE_PAPER
from nearkin.methods.ccgc.model import PAPER as CCGC_PAPER

BDGP, CORA = Case("bdgp", paired=0.5), Case("cora")
PAPER = {"active": ACTIVE_PAPER, "ccgc": CCGC_PAPER}
# The first epoch of a stage is not timed. Those that remain rebuild the graphs or clusters once.
FEW_EPOCHS = {
    "active": {"stage_one_epochs": 3, "stage_two_epochs": 6, "fine_tune_epochs": 2},
    "ccgc": {"warmup_epochs": 5, "guided_epochs": 11},
}
DEVICES = ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",)


def time_epochs(run: Run) -> Result:
    """A task: a fit once its device is warm, and the mean seconds of an epoch in each stage."""
    dataset, truth = run.case.load(run.seed)
    device, ends = run.params["device"], []
    warm_up(run.method, dataset, device=device, **dict.fromkeys(FEW_EPOCHS[run.method], 1))

    def watch(epoch: Any) -> None:
        ends.append({"stage": epoch.stage, "clock": perf_counter()})

    result = fit_model(run, dataset, truth, callback=watch)[1]
    clocks = pd.DataFrame(ends).groupby("stage", sort=False)["clock"]
    return result | {
        "epoch_seconds": [clock.diff().mean() for _, clock in clocks],
        "device": torch.cuda.get_device_name() if device == "cuda" else "CPU",
    }


def scores(bench: Bench) -> Page:
    """Each paper preset, run to its end, beside the default

    One seed, no labels in the fit, and the last state. It runs on CUDA where there is one.
    """
    cases = {"active": (Case("tcga_breast"),), "ccgc": (CORA, Case("citeseer"), Case("bat"))}
    runs = bench.run(
        Run(case, method, 0, {"preset": preset, "device": DEVICES[-1]}, time_epochs, title)
        for method in cases
        for case in cases[method]
        for preset in ("fast", "paper")
        for title in [f"{method}, {preset}"]
    )
    yield score_table(runs).drop(columns="seeds").assign(device=runs["device"])


def speed(bench: Bench) -> Page:
    """The presets' time on each device

    Wall seconds of a fit, without starting PyTorch and the device. The paper presets are timed for
    a few epochs of each stage, and **their totals are extrapolated**.
    """
    cases = [("active", BDGP), ("ccgc", CORA), ("ccgc", Case("amap"))]
    rows = []
    for (method, case), device in product(cases, DEVICES):
        few = FEW_EPOCHS[method]
        fast, paper = bench.run(
            Run(case, method, 0, {"device": device, **params}, time_epochs)
            for params in ({}, {"preset": "paper", **few})
        ).itertuples()
        skipped = (getattr(PAPER[method], stage) - n_epochs for stage, n_epochs in few.items())
        rest = sum(n * seconds for n, seconds in zip(skipped, paper.epoch_seconds, strict=True))
        rows.append(
            {
                "method": method,
                "case": case,
                "device": fast.device,
                "fast": f"{fast.seconds:.1f}",
                "paper": f"{paper.seconds + rest:.0f}",
                "fast ACC": f"{100 * fast.acc:.1f}",
            }
        )
    yield pd.DataFrame(rows)


if __name__ == "__main__":
    main(scores, speed)
