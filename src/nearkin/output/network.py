"""A clustered graph, as a table of its nodes and as a file for Gephi and Cytoscape."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.analysis.partitions import node_table
from nearkin.data.dataset import Dataset, Study
from nearkin.data.matrices import undirected

_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f]"


def nodes_of(model: Any, dataset: Dataset) -> pd.DataFrame:
    """The rows of nodes.csv."""
    table = pd.DataFrame({"id": dataset.ids, "cluster": model.labels_})
    if dataset.node_kind is not None:
        table["kind"] = dataset.node_kind
    return table.join(node_table(dataset.adjacency, model.labels_))


def write_graph(path: Path, model: Any, study: Study, nodes: pd.DataFrame) -> None:
    """As GEXF or GraphML, by the suffix. Cytoscape keeps the attribute "name" for the id."""
    import networkx

    dataset = study.dataset
    nodes = nodes.astype({"id": str}).assign(
        cluster_name=np.array([*model.cluster_names_, None])[model.labels_],
        confidence=_as_printed(model.confidence_.astype(np.float32)),
    )
    if study.metadata is not None and "Label" in study.metadata:
        nodes["label"] = study.metadata["Label"].astype("string").array
    nodes = nodes.replace(_NOT_IN_XML, "\ufffd", regex=True).set_index("id")
    ids = nodes.index.to_numpy()

    is_directed = dataset.directed if model.directed is None else model.directed
    graph = networkx.MultiDiGraph() if is_directed else networkx.MultiGraph()
    graph.add_nodes_from(ids)
    for name, cells in nodes.items():
        networkx.set_node_attributes(graph, cells.dropna().to_dict(), name)
    keys = count()  # They become the edges' ids, which must differ throughout a file.
    relations: Any = dataset.relations or {"": dataset.adjacency}
    for name, edges in relations.items():
        if not is_directed:
            loops = sparse.diags_array(edges.diagonal(), dtype=None)
            edges = sparse.triu(undirected(edges)) + loops
        sources, targets, weights = sparse.find(edges)
        relation = {"relation": name} if len(relations) > 1 else {}
        for *ends, weight in zip(ids[sources], ids[targets], _as_printed(weights), strict=True):
            graph.add_edge(*ends, next(keys), weight=weight, **relation)
    write = networkx.write_gexf if path.suffix == ".gexf" else networkx.write_graphml
    write(graph, path)


def _as_printed(values: Any) -> list[float]:
    """In single precision 0.1 would otherwise become 0.10000000149."""
    return values.astype(str).astype(float).tolist()
