"""Working with a result: novelty, unassigned samples, and fits guided by a few labels."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.harness import GRAPH_SUITE, Bench, Case, Page, Result, Run, main
from benchmarks.harness.cases import data_folder
from benchmarks.harness.corpus import corpus_index, read_labelled
from nearkin import GraphClustering, MultiViewClustering
from nearkin.data.dataset import Array, Dataset
from nearkin.evaluation import accuracy
from nearkin.ingest.convert import as_dataset
from nearkin.numerics.rows import dense

LABELS_A_CLASS = 5
DRAWS = 2


def novelty(bench: Bench) -> Page:
    """Finding a class that the fit never saw

    Each of the corpus's tables is fitted on three quarters of its rows, without its second largest
    class, and again without its third. AUC is how well `novelty` ranks that class above the others
    among the remaining rows. The other columns are the percent of each that `predict` gives -1.
    """
    runs = bench.run(Run(case, "auto", task=_novel_class) for case in _tables())
    yield _with_mean(runs, ["auc", "known unassigned", "novel unassigned"])
    yield (
        "The same for the B cells of pbmc_chemistries: two chemistries are fitted without them, "
        "with their batches, and the third is predicted."
    )
    cells = (Run(Case(name), "auto", task=_novel_cells) for name in ("3pv1", "3pv2", "5p"))
    yield _with_mean(bench.run(cells), ["auc", "known unassigned", "novel unassigned"])


def guided_tables(bench: Bench) -> Page:
    """Five labels a class, on the corpus's tables

    Percent accuracy on the samples without a label, over two draws of the labels. A class of under
    ten gives half its samples.
    "given" and "automatic" say how the number of clusters is set; a sample in a cluster that has no
    label counts as wrong. "unguided" is the fit without labels, with its clusters matched to the
    classes in the best way. Logistic regression takes the standardised columns. These tables also
    served in the design.
    """
    runs = bench.grid(_tables(), "auto", n_seeds=1, task=_guided_table)
    yield _with_mean(runs, ["given", "automatic", "unguided", "regression"])


def guided_graphs(bench: Bench) -> Page:
    """Five labels a class, on the graph suite

    As for the tables. Logistic regression takes the features after two hops of symmetric smoothing,
    with each row at length 1.
    """
    runs = bench.grid(GRAPH_SUITE, "auto", n_seeds=1, task=_guided_graph)
    yield _with_mean(runs, ["given", "automatic", "unguided", "regression"])


def _tables() -> list[Case]:
    index = corpus_index()
    return [Case(name) for name in index["name"][index["kind"] == "table"]]


def _with_mean(runs: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    table = 100 * runs.groupby("case", sort=False)[columns].mean()
    table.loc["mean"] = table.mean()
    return table.round(1).reset_index()


def _novel_class(run: Run) -> Result:
    data, found = read_labelled("table", run.case.name), []
    is_drawn = np.random.default_rng(run.seed).random(len(data.truth)) < 0.75
    for left_out in pd.Series(data.truth).value_counts().index[1:3]:
        is_fitted = is_drawn & (data.truth != left_out)
        model = MultiViewClustering(random_state=run.seed).fit(data.features[is_fitted])
        found.append(_found(model, data.features[~is_fitted], data.truth[~is_fitted] == left_out))
    return pd.DataFrame(found).mean().to_dict()


def _novel_cells(run: Run) -> Result:
    from anndata import read_h5ad

    cells = read_h5ad(data_folder() / "data/studies/pbmc_chemistries.h5ad")
    is_new, is_novel = cells.obs["batch"] == run.case.name, cells.obs["label"] == "B"
    old, new = cells[~is_new & ~is_novel], cells[is_new]
    model = MultiViewClustering(random_state=run.seed).fit(old, batch=old.obs["batch"])
    return _found(model, new, is_novel[is_new].to_numpy(), batch=new.obs["batch"])


def _found(model: Any, X: Any, is_novel: Array, **arguments: Any) -> Result:
    with warnings.catch_warnings(action="ignore"):  # Mostly novel rows differ as a whole.
        ranks, is_unassigned = model.novelty(X, **arguments), model.predict(X, **arguments) < 0
    return {
        "auc": float(roc_auc_score(is_novel, ranks)),
        "known unassigned": float(is_unassigned[~is_novel].mean()),
        "novel unassigned": float(is_unassigned[is_novel].mean()),
    }


def _guided_table(run: Run) -> Result:
    data = read_labelled("table", run.case.name)
    dataset = as_dataset(data.features)
    columns = np.hstack([dense(view.values) for view in dataset.views])
    columns = np.nan_to_num(StandardScaler().fit_transform(columns))
    return _guided(MultiViewClustering, dataset, data.truth, columns, run.seed)


def _guided_graph(run: Run) -> Result:
    dataset, truth = run.case.load(run.seed)
    edges = dataset.adjacency + sparse.eye_array(len(truth))
    scale = sparse.diags_array(edges.sum(axis=1) ** -0.5)
    hop, features = scale @ edges @ scale, dense(dataset.views[0].values).astype(np.float32)
    hop = hop.astype(np.float32)
    return _guided(GraphClustering, dataset, truth, normalize(hop @ (hop @ features)), run.seed)


def _guided(kind: Any, dataset: Dataset, truth: Array, columns: Array, seed: int) -> Result:
    rng, found = np.random.default_rng(seed), []
    classes = pd.Series(truth[truth >= 0]).value_counts().index
    unguided = kind(len(classes), random_state=seed).fit_predict(dataset)

    def score(n_clusters: int | str, known: Array, rest: Array) -> float:
        model = kind(n_clusters, random_state=seed)
        model.fit(dataset, known=known)
        names = np.array([*model.cluster_names_, ""])[model.labels_]
        return float(np.mean(names[rest] == truth[rest].astype(str)))

    for _ in range(DRAWS):
        known = np.full(len(truth), -1)
        for name in classes:
            rows = rng.permutation(np.flatnonzero(truth == name))
            known[rows[: np.clip(len(rows) // 2, 1, LABELS_A_CLASS)]] = name
        given, rest = known >= 0, (known < 0) & (truth >= 0)
        regression = LogisticRegression(max_iter=300).fit(columns[given], truth[given])
        found.append(
            {
                "given": score(len(classes), known, rest),
                "automatic": score("auto", known, rest),
                "unguided": accuracy(truth[rest], unguided[rest]),
                "regression": regression.score(columns[rest], truth[rest]),
            }
        )
    return pd.DataFrame(found).mean().to_dict()


if __name__ == "__main__":
    main(novelty, guided_tables, guided_graphs, preload=["nearkin.estimators.base"])
