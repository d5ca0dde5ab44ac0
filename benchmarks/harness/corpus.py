"""The corpus: labelled tables, shapes, graphs, cells, views and texts under NEARKIN_DATA."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from benchmarks.harness.cases import data_folder
from nearkin import GraphClustering, MultiViewClustering
from nearkin.data.dataset import Array
from nearkin.evaluation import score

KINDS = ("table", "shape", "graph", "cells", "views", "text")  # Others need other estimators.


@dataclass(frozen=True)
class Labelled:
    """A data set as a user would pass it. A class of -1 is unknown, and is not scored."""

    features: Any
    adjacency: csr_array | None
    truth: Array

    @property
    def n_classes(self) -> int:
        return len(np.unique(self.truth[self.truth >= 0]))


def corpus_index() -> pd.DataFrame:
    """Each set's kind, name and family."""
    index = pd.read_csv(data_folder() / "data/corpus/index.csv")[["kind", "name", "family"]]
    index = index[index["kind"].isin(KINDS)]
    return index.sort_values("kind", key=lambda kinds: kinds.map(KINDS.index), kind="stable")


def fit(data: Labelled, n_clusters: int | str, seed: int = 0) -> Any:
    if data.adjacency is None:
        return MultiViewClustering(n_clusters, random_state=seed).fit(data.features)
    model = GraphClustering(n_clusters, random_state=seed)
    return model.fit(data.features, adjacency=data.adjacency)


def ari(data: Labelled, labels: Array) -> float:
    known = data.truth >= 0
    return 100 * score(data.truth[known], labels[known])["ari"]


def read_labelled(kind: str, name: str) -> Labelled:
    path = next((data_folder() / "data/corpus" / kind).glob(f"{name}.*"))
    if path.suffix != ".npz":
        table = pd.read_csv(path)
        classes = table.pop("label")
        return Labelled(table, None, pd.factorize(classes.where(classes != "noise"))[0])
    with np.load(path) as file:
        truth = file["labels"]
        if kind == "views":
            views = {str(view): file[f"view_{i}"] for i, view in enumerate(file["view_names"])}
            return Labelled(views, None, truth)
        parts = (file["x_data"], file["x_indices"], file["x_indptr"])
        features = csr_array(parts, shape=tuple(file["x_shape"]))
        if kind == "cells":
            return Labelled(features, None, truth)
        weights = file["weights"] if "weights" in file else np.ones(len(file["edges"]))
        edges = csr_array((weights, tuple(file["edges"].T)), shape=(len(truth),) * 2)
    return Labelled(features if features.shape[1] else None, edges + edges.T, truth)
