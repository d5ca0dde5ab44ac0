"""Other packages' methods behind `fit(dataset)`, each with its documented settings.

iMML's methods have their default parameters, on standardised views. PyAGC's have the settings that
its own benchmark gives for Cora, on row-normalised features. Leiden optimises modularity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import igraph
import imml.cluster
import leidenalg
import numpy as np
import pandas as pd
import torch
from pyagc.clusters import KMeansClusterHead
from pyagc.encoders import create_tuned_gnn
from pyagc.models import MS2CAG, NS4GC, SSGC
from pyagc.transforms import GSSLTransform
from scipy.sparse import issparse, triu
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler, normalize
from torch_geometric.data import Data
from torch_geometric.utils import to_torch_csr_tensor

from nearkin.data.dataset import Array, Dataset
from nearkin.evaluation.baseline import mean_fill


@dataclass
class Peer:
    name: str
    n_clusters: int
    random_state: int

    def fit(self, dataset: Dataset) -> Self:
        self.labels_ = _PEERS[self.name](dataset, self.n_clusters, self.random_state)
        return self


def make_peer(name: str, dataset: Dataset, **params: Any) -> Peer:
    return Peer(name, **params)


def _imml(name: str, dataset: Dataset, n_clusters: int, seed: int) -> Array:
    views = [pd.DataFrame(StandardScaler().fit_transform(view.values)) for view in dataset.views]
    model = getattr(imml.cluster, name)(n_clusters=n_clusters, random_state=seed)
    return model.fit_predict([view.astype(float) for view in views])


def _pyagc(
    embed: Callable[[Data, int], torch.Tensor], dataset: Dataset, n_clusters: int, seed: int
) -> Array:
    torch.manual_seed(seed)
    features = normalize(dataset.views[0].values, "l1")
    graph = Data(
        x=torch.from_numpy(features.toarray() if issparse(features) else features),
        edge_index=torch.from_numpy(np.array(dataset.adjacency.nonzero(), dtype=np.int64)),
    )
    embedding = torch.nn.functional.normalize(embed(graph, n_clusters))
    return KMeansClusterHead(n_clusters, random_state=seed).fit_predict(embedding).numpy()


def _ms2cag(graph: Data, n_clusters: int) -> torch.Tensor:
    return MS2CAG(n_clusters, T=16, alpha=1.2, gamma=1.0, tau=100).embed(graph.x, graph.edge_index)


def _ssgc(graph: Data, n_clusters: int) -> torch.Tensor:
    # An edge list gives the same embedding, but takes edges times features of memory and time.
    adjacency = to_torch_csr_tensor(graph.edge_index, size=graph.num_nodes)
    return SSGC(alpha=0.05, K=12).embed(graph.x, adjacency)


def _ns4gc(graph: Data, n_clusters: int) -> torch.Tensor:
    encoder = create_tuned_gnn("gcn", graph.num_features, hidden_channels=64, num_layers=2)
    augment = GSSLTransform(p_feat_mask=0.2, p_edge_drop=0.3)
    model = NS4GC(encoder, augment, augment, s=0.6, tau=0.1, lam=1.0, gam=1.0)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, weight_decay=1e-5)
    for epoch in range(200):
        model.train_full(graph, optimizer, epoch, verbose=False)
    return model.infer_full(graph)


def _leiden(dataset: Dataset, n_clusters: int, seed: int) -> Array:
    """On the graph alone, or on 15 neighbours in 50 components of the mean-filled views."""
    adjacency = dataset.adjacency
    if adjacency is None:
        filled = mean_fill(dataset, seed)
        components = PCA(min(50, *filled.shape), random_state=seed).fit_transform(filled)
        adjacency = kneighbors_graph(components, 15)
    edges = np.transpose(triu(adjacency + adjacency.T).nonzero())
    graph = igraph.Graph(len(dataset), edges.tolist())
    found = leidenalg.find_partition(graph, leidenalg.ModularityVertexPartition, seed=seed)
    return np.array(found.membership)


_PEERS: dict[str, Callable[[Dataset, int, int], Array]] = {
    **{name: partial(_imml, name) for name in ("NEMO", "PIMVC", "EEIMVC", "DAIMC")},
    "NS4GC": partial(_pyagc, _ns4gc),
    "MS2CAG": partial(_pyagc, _ms2cag),
    "SSGC": partial(_pyagc, _ssgc),
    "Leiden": _leiden,
}
