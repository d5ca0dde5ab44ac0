"""The data sets under NEARKIN_DATA, the generated ones, and the two suites."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.evaluation.missing import hide_views
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.graphs import from_edges

ROOT = Path(__file__).parents[2]
# Set so that no method can pass 60 ACC by the features or by the edges alone: see scale.hard.
HARD = {"inside": 0.175, "separation": 0.165, "size_ratio": 10, "degree_skew": 1}
GENERATORS: dict[str, Callable[..., tuple]] = {
    "planted_views": make_planted_views,
    "planted_graph": make_planted_graph,
    "hard_graph": partial(make_planted_graph, **HARD),
}


@dataclass(frozen=True)
class Case:
    """A data set and its gaps. Those of `GENERATORS` need `n_samples`."""

    name: str
    paired: float | None = None
    removed: float | None = None
    n_samples: int = 0

    def __str__(self) -> str:
        gaps = [f"{share:g} {kind}" for kind, share in self._gaps().items()]
        size = [f"{self.n_samples:,} samples"] if self.n_samples else []
        return ", ".join([self.name, *size, *gaps])

    def load(self, seed: int) -> tuple[Dataset, Array]:
        """The data and its classes. The seed draws the order of the rows and the gaps."""
        if self.n_samples:
            dataset, truth = _generate(self.name, self.n_samples, seed)
        else:
            dataset, truth = _read_shuffled(self.name, seed)
        if gaps := self._gaps():
            dataset = hide_views(dataset, **gaps, random_state=seed)
        return dataset, truth

    def _gaps(self) -> dict[str, float]:
        shares = {"paired": self.paired, "removed": self.removed}
        return {kind: share for kind, share in shares.items() if share is not None}


VIEW_SUITE = (
    Case("bdgp", paired=0.5),
    Case("bdgp", paired=0.1),
    Case("caltech101_20", paired=0.5),
    Case("mnist4000", paired=0.5),
    Case("coil20", removed=0.5),
    Case("scene15", paired=0.5),
    Case("landuse21", paired=0.5),
    Case("cub", paired=0.5),
    Case("handwritten", removed=0.5),
    Case("bbcsport", paired=0.5),
    Case("3sources_partial"),
    Case("tcga_breast"),
)
GRAPH_SUITE = (
    *map(Case, ("cora", "citeseer", "amap", "acm", "dblp", "wiki", "pubmed", "amac")),
    *map(Case, ("coauthor_cs", "blogcatalog", "texas")),
)
FURTHER_SETS = (
    Case("msrc", removed=0.5),
    Case("leaves100", removed=0.5),
    Case("prokaryotic", removed=0.5),
    Case("reuters", removed=0.5),
    *map(Case, ("flickr", "coauthor_phy", "wisconsin", "lastfm")),
)


def data_folder() -> Path:
    if not os.environ.get("NEARKIN_DATA"):
        raise InputError("This needs real data. Set NEARKIN_DATA to the folder that holds data/.")
    return Path(os.environ["NEARKIN_DATA"]).resolve()


def _generate(name: str, n_samples: int, seed: int) -> tuple[Dataset, Array]:
    *data, truth = GENERATORS[name](n_samples, random_state=seed)
    return as_dataset(data[0], adjacency=data[1] if len(data) > 1 else None), truth


def _read_shuffled(name: str, seed: int) -> tuple[Dataset, Array]:
    path = next(data_folder().glob(f"data/*/{name}.npz"), None)
    if path is None:
        raise InputError(
            f"There is no data/views/{name}.npz or data/graphs/{name}.npz in {data_folder()}. "
            "Set NEARKIN_DATA to the folder that holds data/."
        )
    with np.load(path) as file:
        truth = file["labels"]
        # Most sets are sorted by class. The order has a stream of its own, apart from the gaps'.
        order = np.random.default_rng([seed, 1]).permutation(len(truth))
        if "edges" not in file:
            views = {view: file[f"view_{i}"][order] for i, view in enumerate(file["view_names"])}
            return as_dataset(views), truth[order]
        parts = (file["x_data"], file["x_indices"], file["x_indptr"])
        features = csr_array(parts, shape=tuple(file["x_shape"]))[order]
        sources, targets = np.argsort(order).astype(np.int32)[file["edges"].T]
    edges = from_edges(sources, targets, None, len(truth), name)
    features = features if features.shape[1] else None
    return as_dataset(features, adjacency=edges.maximum(edges.T)), truth[order]
