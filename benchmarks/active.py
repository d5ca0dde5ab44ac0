"""ACTIVE's scores, and the experiments of its paper with the default preset."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import nearkin.evaluation
from benchmarks.harness import Bench, Case, Page, Result, Run, fit_model, main
from benchmarks.harness.cases import VIEW_SUITE
from benchmarks.harness.figures import draw_lines, draw_maps, map_embedding, panels
from benchmarks.harness.pages import gain_verdict, means, score_table, verdict
from nearkin.methods.active.fit import voted_centers
from nearkin.methods.active.model import PRESETS
from nearkin.methods.active.transfer import Transfer
from nearkin.numerics.kmeans import assign
from nearkin.preprocessing.weighting import Overrides, prepare

BDGP, MNIST = Case("bdgp", paired=0.3), Case("mnist4000", paired=0.3)
CALTECH, COIL = Case("caltech101_20", paired=0.5), Case("coil20", removed=0.3)
PUBLISHED = {  # ACC/NMI
    Case("bdgp", paired=0.1): "81.3/59.9",
    BDGP: "91.4/76.1",
    Case("bdgp", paired=0.5): "93.2/80.7",
    Case("mnist4000", paired=0.1): "54.8/53.5",
    MNIST: "57.3/54.5",
    Case("mnist4000", paired=0.5): "58.1/54.8",
    Case("coil20", removed=0.1): "84.0/89.8",
    COIL: "83.1/88.8",
    Case("coil20", removed=0.5): "78.5/84.2",
    CALTECH: "71.6/70.9",
}
LOSSES = ("reconstruction", "contrast", "consistency")


def scores(bench: Bench) -> Page:
    """ACTIVE's scores

    One default setting for all sets, no labels in the fit, and the last state. Only bdgp has the
    paper's own features: the others were recomputed from the images.
    """
    yield score_table(bench.grid(PUBLISHED, "active", 5)).assign(paper=PUBLISHED.values())


def training(bench: Bench) -> Page:
    """What ACTIVE's training adds

    ACC on the view suite. "untrained" runs no epoch, so the same vote finds its centres on the
    starting network's code. "its input" is the same vote on the filled views, side by side. The
    settings were chosen on bdgp, caltech101_20, mnist4000 and coil20 alone.
    """
    untrained = dict.fromkeys(("stage_one_epochs", "stage_two_epochs", "fine_tune_epochs"), 0)
    runs = [
        bench.grid(VIEW_SUITE, "its input", 3, task=vote_on_input),
        bench.grid(VIEW_SUITE, "active", 3, {"untrained": untrained, "ACTIVE": {}}),
    ]
    accuracy = 100 * means(pd.concat(runs))
    accuracy.loc["mean"] = accuracy.mean()
    yield accuracy.round(1).reset_index()


def vote_on_input(run: Run) -> Result:
    """A task: ACTIVE's preparation, transfer and centres, without its networks."""
    dataset, truth = run.case.load(run.seed)
    rng = np.random.default_rng(run.seed)
    prepared = prepare(dataset, Overrides(), rng)
    transfer = Transfer.fit(tuple(prepared.points), prepared.present, PRESETS["fast"].n_neighbors)
    joined = np.hstack(transfer.completed()[0])
    return {
        "acc": nearkin.evaluation.accuracy(
            truth, assign(joined, voted_centers(joined, len(set(truth)), rng))
        )
    }


def withhold(run: Run) -> Result:
    """A task: the last view is absent from the first third of the classes, and from no others."""
    dataset, truth = run.case.load(run.seed)
    classes = np.unique(truth)
    last = dataset.views[-1]
    kept = ~np.isin(truth, classes[: round(len(classes) / 3)])
    last = replace(last, values=np.where(kept[:, None], last.values, np.nan), present=kept)
    if "support_reach" in run.params:  # Each run has a process of its own.
        PRESETS["fast"] = replace(PRESETS["fast"], **run.params)
    partial = replace(dataset, views=(*dataset.views[:-1], last))
    return fit_model(replace(run, params={}), partial, truth)[1]


def lacking(bench: Bench) -> Page:
    """Clusters that wholly lack a view

    A third of the classes lose the last view. "always transfer" fills it in regardless, as the
    paper does. "auto" is the default method.
    """
    cases = [Case("bdgp"), Case("cub"), Case("bbcsport")]
    variants = {"ACTIVE": {}, "ACTIVE, always transfer": {"support_reach": 0}}
    runs = [
        bench.grid(cases, "active", 2, variants, withhold),
        bench.grid(cases, "auto", 2, task=withhold),
    ]
    yield score_table(pd.concat(runs).sort_values("case", kind="stable"))


def ablation(bench: Bench) -> Page:
    """ACTIVE with each subset of its three losses

    A loss is left out by setting its weight to 0.
    """
    subsets = [[LOSSES[i] for i in kept] for kept in ([0], [1], [2], [1, 2], [0, 2], [0, 1])]
    variants = {
        " + ".join(kept): {f"{loss}_weight": 0 for loss in LOSSES if loss not in kept}
        for kept in subsets
    }
    runs = bench.grid([CALTECH], "active", 3, variants | {"all three": {}})
    yield score_table(runs)
    accuracy = 100 * means(runs).iloc[0]
    lead = accuracy["all three"] - accuracy.drop("all three").max()
    yield gain_verdict("the three losses together do best.", lead, "the best subset")
    for loss in LOSSES[1:]:
        gain = accuracy[f"reconstruction + {loss}"] - accuracy["reconstruction"]
        yield gain_verdict(f"{loss} adds to reconstruction.", gain, "reconstruction alone")


def sensitivity(bench: Bench) -> Page:
    """ACTIVE's K, its two weights, and the start of stage ii

    One is changed at a time. The two stages together always have 15 epochs.
    """
    starts = [{"stage_one_epochs": n, "stage_two_epochs": 15 - n} for n in (4, 7, 11, 15)]
    changes = {
        "K": [{"n_neighbors": k} for k in (2, 4, 6, 10)],
        "the contrast's weight": [{"contrast_weight": weight} for weight in (0.1, 1, 10)],
        "the consistency's weight": [{"consistency_weight": weight} for weight in (0.003, 0.3)],
        "when stage ii starts": starts,
    }
    for name, variants in changes.items():
        runs = bench.grid([BDGP], "active", 2, {str(own): own for own in variants})
        yield score_table(runs)
        spread = 100 * np.ptp(means(runs))
        evidence = f"ACC spans {spread:.1f} points, and up to 5 counts as little."
        yield verdict(f"the result depends little on {name}.", spread <= 5, evidence)


def trace(run: Run) -> Result:
    """A task: each epoch's stage, losses, and share of neighbours that are of another class."""
    dataset, truth = run.case.load(run.seed)
    epochs = []

    def watch(epoch: Any) -> None:
        wrong = [(truth[graph] != truth[:, None])[graph >= 0].mean() for graph in epoch.graphs]
        epochs.append({"stage": epoch.stage, "error": float(np.mean(wrong)), **epoch.losses})

    return fit_model(run, dataset, truth, callback=watch)[1] | {"epochs": epochs}


def curves(bench: Bench) -> Page:
    """ACTIVE's losses and graph error by epoch

    On caltech101_20 with 0.5 paired. The graph error is the share of neighbours, over all views'
    graphs, that are of another class. The classes only score the graphs, through a callback.
    """
    result = bench.run([Run(CALTECH, "active", task=trace)]).iloc[0]
    epochs = pd.DataFrame(result["epochs"]).rename(lambda row: row + 1)
    losses = epochs.drop(columns=["stage", "error"])
    figure, (left, right) = panels("epochs", ["Losses", "Graph error"])
    draw_lines(left, losses, "epoch")
    left.set_yscale("log")
    draw_lines(right, dict(list(epochs.groupby("stage", sort=False)["error"])), "epoch")
    yield figure
    n_one, n_two = (result["settings"][f"stage_{stage}_epochs"] for stage in ("one", "two"))
    first, last = losses.loc[[1, n_one + n_two], list(LOSSES)].sum(axis=1)
    yield verdict("the loss falls.", last < first, f"The sum goes from {first:.3g} to {last:.3g}.")
    before, after = 100 * epochs["error"][[n_one, n_one + n_two]]
    evidence = f"It is {before:.1f}% at the end of stage i and {after:.1f}% at the end of stage ii."
    yield verdict("stage ii lowers the graph error.", after < before, evidence)


def tsne(bench: Bench) -> Page:
    """t-SNE of bdgp with 0.3 paired, before and after ACTIVE

    At most 1,500 samples, coloured by their true classes.
    """
    runs = bench.run([Run(BDGP, "active", task=map_embedding)])
    yield draw_maps(runs.iloc[0])
    yield score_table(runs)


if __name__ == "__main__":
    main(
        *(scores, training, lacking, ablation, sensitivity, curves, tsne),
        preload=["benchmarks.harness.figures", "nearkin.estimators.active", "torch._dynamo"],
    )
