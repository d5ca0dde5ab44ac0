"""nodes.csv, and the graph for Gephi and Cytoscape."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import nearkin as library
from nearkin.data.dataset import Study
from nearkin.ingest.convert import as_dataset
from nearkin.output.network import nodes_of, write_graph

QUICK = "--no-report --no-impute"
READERS = {"gexf": nx.read_gexf, "graphml": nx.read_graphml}


def test_nodes_csv_never_replaces_the_users_own(nearkin, network):
    given = Path("nodes.csv").read_bytes()
    nearkin(f"graph edges.csv --features nodes.csv -k 3 {QUICK}")
    nodes = pd.read_csv("out/nodes.csv", index_col="id")
    assert list(nodes) == ["cluster", "degree", "centrality", "bridging"]
    assert nodes["degree"].to_dict() == dict(
        nx.from_pandas_edgelist(pd.read_csv("edges.csv")).degree
    )
    for flags in "--features nodes.csv", "--force":
        assert "clustered_nodes.csv" in nearkin(f"graph edges.csv {flags} -k 3 -o . {QUICK}").out
        assert Path("nodes.csv").read_bytes() == given
    assert "is an input" in nearkin("graph edges.csv --metadata out/nodes.csv --force", 2).err


@pytest.mark.parametrize("suffix", READERS)
def test_an_edit_exports_its_clusters_and_names(nearkin, network, suffix):
    nearkin(f"graph edges.csv -k 3 {QUICK}")
    Path("names.csv").write_text("cluster,name\n0,<R&D>\n")
    nearkin(f"edit out --names names.csv --graph-format {suffix} {QUICK}")
    graph = READERS[suffix](f"edited/graph.{suffix}")
    assert not graph.is_directed()
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, pd.read_csv("edges.csv").values))
    for row in pd.read_csv("edited/clusters.csv", dtype={"name": str}).itertuples():
        own = graph.nodes[row.id]
        assert (own["cluster"], own["cluster_name"], own["confidence"]) == (
            row.cluster,
            row.name,
            row.confidence,
        )


@pytest.mark.parametrize("suffix", READERS)
def test_an_export_reads_back_without_its_results_as_features(nearkin, network, suffix):
    flags = "--metadata sheet.csv --node-kind kind --directed"
    nearkin(f"graph edges.csv {flags} -k 3 --graph-format {suffix} {QUICK}")
    given = library.read(graph="edges.csv", metadata="sheet.csv", node_kind="kind")
    again = library.read(f"out/graph.{suffix}")
    assert not again.views and again.directed and again.ids.equals(given.ids)
    assert not (again.adjacency != given.adjacency).nnz
    assert np.array_equal(again.node_kind, given.node_kind)
    with pytest.warns(UserWarning, match="left out"):
        assert not as_dataset(READERS[suffix](f"out/graph.{suffix}")).views


def test_a_table_has_no_graph_to_export(nearkin, tables):
    nearkin(f"views rna.csv -k 3 {QUICK}")
    assert "has no graph" in nearkin("edit out -k 2 --graph-format gexf", 2).err


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("directed", [False, True])
def test_relations_signs_kinds_and_labels_are_kept(tmp_path, suffix, directed):
    ring = csr_array(np.roll(np.eye(6, dtype=np.float32), 1, axis=1) / 10)
    foes = csr_array(([-2.0, 3.0], ([0, 4], [1, 4])), (6, 6))
    model = library.GraphClustering(2, random_state=0).fit(None, adjacency=ring)
    dataset = replace(
        as_dataset(None, adjacency=ring),
        relations={"likes": ring, "fights": foes},
        directed=directed,
        node_kind=np.array(["user", "film"] * 3),
    )
    study = Study(dataset, pd.DataFrame({"Label": ["Zoë", "bell\a", *[None] * 4]}))
    path = tmp_path / f"graph.{suffix}"
    write_graph(path, model, study, nodes_of(model, dataset))
    graph = READERS[suffix](path)
    assert graph.is_directed() == directed
    assert (graph.nodes["0"]["label"], graph.nodes["1"]["kind"]) == ("Zoë", "film")
    weights = {(a, b, own["relation"]): own["weight"] for a, b, own in graph.edges(data=True)}
    assert len(weights) == 8
    assert [weights["0", "1", "likes"], weights["0", "1", "fights"]] == [0.1, -2]
    assert weights["4", "4", "fights"] == 3
    assert len({edge.get("id") for edge in ElementTree.parse(path).iterfind(".//{*}edge")}) == 8
