"""CCGC's scores, and the experiments of its paper with the default preset."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.harness import Bench, Case, Page, Result, Run, fit_model, main
from benchmarks.harness.cases import GRAPH_SUITE
from benchmarks.harness.figures import draw_lines, draw_maps, map_embedding, panels
from benchmarks.harness.pages import gain_verdict, means, score_table, verdict
from benchmarks.harness.runs import count_classes
from nearkin.data.dataset import Array
from nearkin.evaluation import score
from nearkin.evaluation.metrics import METRICS

CORA, CITESEER, AMAP = Case("cora"), Case("citeseer"), Case("amap")
AIRPORTS = ("bat", "eat", "uat")
PAPERS_SETS = (CORA, CITESEER, AMAP, *map(Case, AIRPORTS))
FURTHER_GRAPHS = tuple(map(Case, ("flickr", "coauthor_phy", "wisconsin", "lastfm")))
AUGMENTED = {
    name.replace("_", " "): {"shared_encoder": True, "augmentation": name}
    for name in ("drop_edges", "add_edges", "diffusion", "mask_features")
}
SWEEPS = {
    "confident_share": (0.1, 0.3, 0.5, 0.7, 0.9),
    "negative_weight": (0.01, 0.1, 1, 10, 100),
    "smoothing_steps": (2, 4, 6, 8),
}
PICTURE_NODES = 250


def _by(case: Case) -> dict[str, str]:
    return {"by": "roles"} if case.name in AIRPORTS else {}


def _on_papers_sets(bench: Bench, n_seeds: int, variants: dict[str, dict]) -> pd.DataFrame:
    return bench.run(
        Run(case, "ccgc", seed, params | _by(case), title=title)
        for case, (title, params), seed in product(
            PAPERS_SETS, variants.items(), bench.seeds(n_seeds)
        )
    )


def scores(bench: Bench) -> Page:
    """CCGC's scores

    One default setting for all sets, no labels in the fit, and the last state. The three airport
    graphs are run with `by="roles"`, here and on the other pages.
    """
    yield score_table(_on_papers_sets(bench, 5, {"ccgc": {}}))


def cluster_input(run: Run) -> Result:
    """A task: k-means on what the encoders read, which is the smoothed and reduced features."""
    dataset, truth = run.case.load(run.seed)
    fitted, result = fit_model(run, dataset, truth, warmup_epochs=0, guided_epochs=0)
    model = fitted.result_.model
    inputs = replace(model, steps=model.steps[:-1]).place(dataset)
    kmeans = KMeans(count_classes(truth), n_init=30, random_state=run.seed)
    return result | score(truth, kmeans.fit_predict(inputs))


def training(bench: Bench) -> Page:
    """What CCGC's training adds

    K-means (the best of 30 starts) on the encoders' own input, CCGC's vote without any training,
    and CCGC. Means over three seeds. The defaults were developed on the graph suite, and not on
    the further graphs.
    """
    variants = {"untrained": {"warmup_epochs": 0, "guided_epochs": 0}, "CCGC": {}}
    for title, cases in {"The graph suite": GRAPH_SUITE, "Further graphs": FURTHER_GRAPHS}.items():
        by_kmeans = bench.grid(cases, "ccgc", 3, {"k-means": {}}, cluster_input)
        runs = pd.concat([by_kmeans, bench.grid(cases, "ccgc", 3, variants)])
        columns = [means(runs, name).add_prefix(f"{name.upper()}, ") for name in ("acc", "nmi")]
        scores = 100 * pd.concat(columns, axis=1)
        scores.loc["mean"] = scores.mean()
        yield f"## {title}"
        yield scores.round(1).reset_index()


def ablation(bench: Bench) -> Page:
    """CCGC's ablations

    "all positives" pairs every node with itself, in place of the confident ones. "all negatives"
    sets every other node against it, in place of the centres. The last four share one encoder, and
    make the second view by dropping 20% of the edges, adding 20%, diffusion at 0.2, or masking 20%
    of the features. All scores are label-free.
    """
    variants = {"all positives": {"positives": "all"}, "all negatives": {"negatives": "all"}}
    runs = _on_papers_sets(bench, 2, {"CCGC": {}} | variants | AUGMENTED)
    yield score_table(runs, tuple(METRICS))
    accuracy = 100 * means(runs)
    for title in variants | AUGMENTED:
        leads = accuracy["CCGC"] - accuracy[title]
        compared = f"it on average (higher on {(leads > 0).sum()} of {len(leads)} sets)"
        yield gain_verdict(f'CCGC beats "{title}".', leads.mean(), compared)


def trace_positives(run: Run) -> Result:
    """A task: the positives' mean cosine by epoch, and the final clusters of confident nodes."""
    dataset, truth = run.case.load(run.seed)
    cosines = []

    def watch(epoch: Any) -> None:
        first, second = map(np.asarray, epoch.positives)
        cosines.append(float((first * second).sum(axis=1).mean()))

    model, result = fit_model(run, dataset, truth, callback=watch)
    embedding = pd.DataFrame(model.embedding_)
    distances = (embedding - embedding.groupby(model.labels_).transform("mean")).pow(2).sum(axis=1)
    confident = distances <= distances.quantile(result["settings"]["confident_share"])
    clusters = np.where(confident, model.labels_, -1)
    return result | {"cosines": cosines, "clusters": clusters.tolist(), "classes": truth.tolist()}


def positives(bench: Bench) -> Page:
    """CCGC's positive pairs on cora

    Left: the cosine similarity of the two views of the positive pairs, with unshared encoders and
    with each augmentation. Middle: the pairs of confident nodes that share a cluster after
    training, for at most 250 nodes sorted by class. Right: the pairs that share a class.
    """
    runs = bench.run(
        Run(CORA, "ccgc", 0, params, trace_positives, title)
        for title, params in ({"CCGC": {}} | AUGMENTED).items()
    ).set_index("method")
    clusters, classes = (np.array(runs.loc["CCGC", name]) for name in ("clusters", "classes"))
    figure, row = panels("pairs", ["Similarity of positives", "Confident pairs", "Same class"], 3.0)
    draw_lines(row[0], runs["cosines"].to_dict(), "epoch")
    shown = np.argsort(classes[:PICTURE_NODES])
    for axes, groups in zip(row[1:], (clusters, classes), strict=True):
        axes.imshow(_pairs(groups[shown]), cmap="Reds", vmax=1.3, interpolation="nearest")
        axes.set_axis_off()
    yield figure
    same_class = _pairs(classes)
    purity, chance = 100 * same_class[_pairs(clusters)].mean(), 100 * same_class.mean()
    evidence = f"{purity:.1f}% of them share a class, against {chance:.1f}% of all pairs."
    yield verdict("most confident pairs are true pairs.", purity > 50, evidence)


def _pairs(groups: Array) -> Array:
    """Which pairs of different nodes share a group. -1 is no group."""
    return (groups[:, None] == groups) & (groups >= 0) & ~np.eye(len(groups), dtype=bool)


def sensitivity(bench: Bench) -> Page:
    """CCGC's confident share, negative weight and smoothing steps

    Label-free ACC as one setting moves and the others keep their defaults.
    """
    figure, row = panels("acc", ["ACC"] * len(SWEEPS), width=3.3)
    for axes, (name, values) in zip(row, SWEEPS.items(), strict=True):
        runs = _on_papers_sets(bench, 1, {f"{value:g}": {name: value} for value in values})
        accuracy = 100 * means(runs)
        draw_lines(axes, accuracy.T, name, marker="o")
        yield f"## {name}"
        yield accuracy.round(1).reset_index()
        if name == "confident_share":
            overall, claimed = accuracy.mean(), ["0.5", "0.7"]
            gain = overall[claimed].max() - overall.drop(claimed).max()
            yield gain_verdict("a share of 0.5 to 0.7 is best.", gain, "the best other share")
        else:
            spread = (accuracy.max(axis=1) - accuracy.min(axis=1)).mean()
            evidence = f"A set's ACC spans {spread:.1f} on average, and up to 5 counts as little."
            yield verdict(f"the result depends little on {name}.", spread <= 5, evidence)
    yield figure


def tsne(bench: Bench) -> Page:
    """t-SNE of cora and amap, before and after CCGC

    At most 1,500 nodes of each, coloured by their true classes.
    """
    runs = bench.run(Run(case, "ccgc", task=map_embedding) for case in (CORA, AMAP))
    for _, result in runs.iterrows():
        yield draw_maps(result)
    yield score_table(runs)


if __name__ == "__main__":
    main(
        *(scores, training, ablation, positives, sensitivity, tsne),
        preload=["benchmarks.harness.figures", "nearkin.estimators.ccgc", "torch._dynamo"],
    )
