"""ACTIVE's scores, and the experiments of its paper with the default preset."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Case, Page, Result, Run, fit_model, main
from benchmarks.harness.figures import draw_lines, draw_maps, map_embedding, panels
from benchmarks.harness.pages import gain_verdict, means, score_table, verdict
from nearkin.evaluation import nrmse
from nearkin.methods.active.model import PRESETS

BDGP, MNIST = Case("bdgp", paired=0.3), Case("mnist4000", paired=0.3)
CALTECH, COIL = Case("caltech101_20", paired=0.5), Case("coil20", removed=0.3)
SCORED = (
    *(Case("bdgp", paired=share) for share in (0.1, 0.3, 0.5)),
    *(Case("coil20", removed=share) for share in (0.1, 0.5)),
    *(Case(name, paired=0.5) for name in ("mnist4000", "scene15", "caltech101_20")),
)
# The published ACC/NMI at 0.1, 0.3 and 0.5. Those at 0.7 are in a supplement that is not available.
PUBLISHED = {
    ("bdgp", "paired"): ("81.3/59.9", "91.4/76.1", "93.2/80.7", "-"),
    ("caltech101_20", "paired"): ("64.5/61.6", "70.5/66.4", "71.6/70.9", "-"),
    ("mnist4000", "paired"): ("54.8/53.5", "57.3/54.5", "58.1/54.8", "-"),
    ("coil20", "removed"): ("84.0/89.8", "83.1/88.8", "78.5/84.2"),
}
LOSSES = ("reconstruction", "contrast", "consistency")


def scores(bench: Bench) -> Page:
    """ACTIVE's scores

    One default setting for all sets, no labels in the fit, and the last state.
    """
    yield score_table(bench.grid(SCORED, "active", n_seeds=5))


def table(bench: Bench) -> Page:
    """ACTIVE's main table, beside mean filling with k-means

    Only bdgp has the paper's own features: the others were recomputed from the images. coil20 has
    no row at 0.7, because three views cannot each lose 70% while every sample keeps one.
    """
    published = {
        Case(name, **{kind: share}): scores
        for (name, kind), row in PUBLISHED.items()
        for share, scores in zip((0.1, 0.3, 0.5, 0.7), row, strict=False)
    }
    runs = bench.run(
        Run(case, method, seed)
        for case, method, seed in product(published, ("active", "kmeans"), bench.seeds(2))
    )
    ours = score_table(runs)
    paper = ours["case"].map({str(case): text for case, text in published.items()})
    yield ours.assign(**{"paper's ACC/NMI": paper.where(ours["method"] == "active", "-")})
    accuracy = means(runs)
    wins = accuracy["active"] > accuracy["kmeans"]
    evidence = f"Its ACC is higher in {wins.sum()} of {len(wins)} cases."
    yield verdict("ACTIVE beats k-means on the joined views.", wins.all(), evidence)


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
        bench.grid(cases, "active", 1, variants, withhold),
        bench.grid(cases, "auto", 1, task=withhold),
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
    runs = bench.grid([CALTECH], "active", 1, variants | {"all three": {}})
    yield score_table(runs)
    accuracy = 100 * means(runs).iloc[0]
    lead = accuracy["all three"] - accuracy.drop("all three").max()
    yield gain_verdict("the three losses together do best.", lead, "the best subset")
    for loss in LOSSES[1:]:
        gain = accuracy[f"reconstruction + {loss}"] - accuracy["reconstruction"]
        yield gain_verdict(f"{loss} adds to reconstruction.", gain, "reconstruction alone")


def stage_two(bench: Bench) -> Page:
    """When ACTIVE's stage ii starts

    The two stages together always have the default number of epochs.
    """
    settings = bench.settings(CALTECH, "active")
    total = settings["stage_one_epochs"] + settings["stage_two_epochs"]
    variants = {
        (f"after {start} of {total} epochs" if start < total else "never"): {
            "stage_one_epochs": start,
            "stage_two_epochs": total - start,
        }
        for start in (total // 8, total // 4, total // 2, 3 * total // 4, total)
    }
    runs = bench.grid([CALTECH], "active", 1, variants)
    yield score_table(runs)
    accuracy = 100 * means(runs).iloc[0]
    gain = accuracy.drop("never").mean() - accuracy["never"]
    yield gain_verdict("stage ii helps.", gain, "never starting it, on average over the starts")
    yield _insensitive("when stage ii starts", accuracy.drop("never"))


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


def impute(run: Run) -> Result:
    """A task: by view, the NRMSE of the hidden rows as imputed, and as filled with the mean."""
    dataset, truth = run.case.load(run.seed)
    complete, _ = Case(run.case.name).load(run.seed)
    model, result = fit_model(run, dataset, truth)
    filled = model.impute(dataset)
    errors = []
    for given, whole, imputed in zip(dataset.views, complete.views, filled.views, strict=True):
        hidden = whole.values[~given.present]
        mean = np.broadcast_to(given.values[given.present].mean(axis=0), hidden.shape)
        guesses = {"ACTIVE": imputed.values[~given.present], "mean filling": mean}
        scores = {name: nrmse(hidden, guess) for name, guess in guesses.items()}
        errors.append({"view": f"{run.case}: {given.name}", **scores})
    return result | {"errors": errors}


def imputation(bench: Bench) -> Page:
    """ACTIVE's imputation

    NRMSE is the root mean squared error of a view's hidden rows, in the original units, over the
    range (largest minus smallest) of their true values. Lower is better. The paper does not define
    its normaliser and compares with two deep methods that are not run here, so that claim is not
    tested.
    """
    runs = bench.grid([BDGP, MNIST], "active", n_seeds=1, task=impute)
    errors = pd.DataFrame(runs["errors"].sum()).groupby("view", sort=False).mean()
    yield errors.round(4).reset_index()
    wins = errors["ACTIVE"] < errors["mean filling"]
    evidence = f"They beat mean filling on {wins.sum()} of {len(wins)} views."
    yield verdict("the decoders recover absent views.", wins.all(), evidence)


def neighbors(bench: Bench) -> Page:
    """ACTIVE's number of neighbours, K

    On bdgp with 0.3 paired.
    """
    runs = bench.grid([BDGP], "active", 1, {str(k): {"n_neighbors": k} for k in range(1, 11)})
    scores = {name.upper(): 100 * means(runs, name).iloc[0].rename(int) for name in ("acc", "nmi")}
    figure, (axes,) = panels("scores", [str(BDGP)])
    draw_lines(axes, scores, "K", marker="o")
    yield figure
    yield score_table(runs).rename(columns={"method": "K"})
    gain = scores["ACC"][2] - scores["ACC"][1]
    yield gain_verdict("a second neighbour helps.", gain, "K = 1")
    yield _insensitive("K from 2 on", scores["ACC"].drop(1))


def weights(bench: Bench) -> Page:
    """ACTIVE's contrast and consistency weights

    On coil20 with 0.3 removed, at a tenth of each default, the default, and ten times it.
    """
    settings = bench.settings(COIL, "active")
    names = ("contrast_weight", "consistency_weight")
    grid = product(*([settings[name] * factor for factor in (0.1, 1, 10)] for name in names))
    variants = {"{:g}, {:g}".format(*pair): dict(zip(names, pair, strict=True)) for pair in grid}
    runs = bench.grid([COIL], "active", 1, variants)
    yield score_table(runs).rename(columns={"method": "contrast, consistency"})
    yield _insensitive("the two weights", 100 * means(runs).iloc[0])


def tsne(bench: Bench) -> Page:
    """t-SNE of bdgp with 0.3 paired, before and after ACTIVE

    At most 1,500 samples, coloured by their true classes.
    """
    runs = bench.run([Run(BDGP, "active", task=map_embedding)])
    yield draw_maps(runs.iloc[0])
    yield score_table(runs)


def _insensitive(to: str, accuracy: pd.Series) -> str:
    spread = accuracy.max() - accuracy.min()
    evidence = f"ACC spans {spread:.1f} points, and up to 5 counts as little."
    return verdict(f"the result depends little on {to}.", spread <= 5, evidence)


if __name__ == "__main__":
    main(
        *(
            scores,
            table,
            lacking,
            ablation,
            stage_two,
            curves,
            imputation,
            neighbors,
            weights,
            tsne,
        ),
        preload=["benchmarks.harness.figures", "nearkin.estimators.active", "torch._dynamo"],
    )
