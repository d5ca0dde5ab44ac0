"""Relations, signs, direction and kinds of node, as they are passed in Python."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset

RING = np.roll(np.eye(4), 1, axis=1)
PEOPLE = pd.DataFrame({"age": [30.5, 41.5, 52.5]}, list("cba"))


def test_each_relation_counts_in_its_own_unit():
    dataset = as_dataset(None, adjacency={"calls": 500 * RING, "mails": RING.T})
    assert_array_equal(dataset.relations["calls"].toarray(), 500 * RING)
    assert_array_equal(dataset.adjacency.toarray(), RING + RING.T)
    assert not dataset.directed


def test_one_relation_in_a_dict_is_a_plain_graph():
    dataset = as_dataset(None, adjacency={"calls": 500 * RING})
    assert not dataset.relations
    assert_array_equal(dataset.adjacency.toarray(), 500 * RING)


def test_new_edges_keep_the_names_and_units_of_the_fit():
    fitted = as_dataset(None, adjacency={"calls": 500 * RING, "mails": RING.T}).reading
    dataset = as_dataset(None, adjacency={"calls": 1000 * RING}, reading=fitted)
    assert list(dataset.relations) == ["calls"]
    assert_array_equal(dataset.adjacency.toarray(), 2 * RING)


def test_a_model_of_one_relation_adds_new_ones_up():
    fitted = as_dataset(None, adjacency=RING).reading
    dataset = as_dataset(None, adjacency={"a": 5 * RING, "b": RING}, reading=fitted)
    assert not dataset.relations
    assert_array_equal(dataset.adjacency.toarray(), 6 * RING)


def test_graphs_with_different_nodes_are_joined_by_id():
    dataset = as_dataset(PEOPLE, adjacency={"knows": nx.Graph(["ab"]), "pays": nx.DiGraph(["dc"])})
    assert list(dataset.ids) == list("cbad")
    assert_array_equal(dataset.relations["knows"].nonzero(), [[1, 2], [2, 1]])
    assert_array_equal(dataset.relations["pays"].nonzero(), [[3], [0]])
    assert dataset.directed


def test_numbered_nodes_of_several_graphs_are_the_rows():
    graphs = {"a": nx.DiGraph([(3, 1)]), "b": nx.DiGraph([(2, 0)])}
    dataset = as_dataset(np.eye(4), adjacency=graphs)
    assert_array_equal(dataset.adjacency.nonzero(), [[2, 3], [0, 1]])


@pytest.mark.parametrize(
    "relations", [{}, {"a": RING, "b": np.eye(3)}, {"a": RING, "b": nx.path_graph("abcd")}]
)
def test_relations_must_be_over_the_same_nodes(relations):
    with pytest.raises(InputError, match="same nodes"):
        as_dataset(None, adjacency=relations)


@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_negative_edges_of_an_undirected_graph_go_both_ways(library):
    graph = nx.Graph([(0, 1, {"weight": 2}), (1, 2, {"weight": -2})])
    if library == "igraph":
        graph = pytest.importorskip("igraph").Graph.from_networkx(graph)
    dataset = as_dataset(None, adjacency=graph)
    assert_array_equal(dataset.relations["edges"].toarray(), [[0, 2, 0], [2, 0, -2], [0, -2, 0]])
    assert_array_equal(dataset.adjacency.nonzero(), [[0, 1], [1, 0]])
    assert dataset.adjacency.nnz == 2 and not dataset.directed


@pytest.mark.parametrize(
    "kinds",
    [
        ["film", "user", "user"],
        pd.Series({"a": "user", "b": "user", "c": "film"}),
        {"a": "user", "b": "user", "c": "film"},
        "sort",
    ],
)
def test_kinds_come_by_position_by_id_or_from_an_attribute(kinds):
    graph = nx.Graph(["ac", "bc"])
    nx.set_node_attributes(graph, {"a": "user", "b": "user", "c": "film"}, "sort")
    dataset = as_dataset(PEOPLE, adjacency=graph, node_kind=kinds)
    assert list(dataset.node_kind) == ["film", "user", "user"]


def test_the_kind_is_no_feature_and_new_nodes_bring_their_own():
    graph = nx.Graph(["ac", "bc"])
    table = PEOPLE.assign(sort=["film", "user", "user"])
    nx.set_node_attributes(graph, table.to_dict("index"))
    for X, adjacency in ((graph, None), (table, nx.Graph(["ac", "bc"]))):
        dataset = as_dataset(X, adjacency=adjacency, node_kind="sort")
        assert dataset.views[0].columns == ("age",)
        again = as_dataset(X, adjacency=adjacency, reading=dataset.reading)
        assert dict(zip(again.ids, again.node_kind, strict=True)) == table["sort"].to_dict()


@pytest.mark.parametrize("kinds", ["sort", ["user"], pd.Series({"x": "user"})])
def test_kinds_that_fit_no_node_are_refused(kinds):
    with pytest.raises(InputError, match="node_kind"):
        as_dataset(PEOPLE, adjacency=nx.Graph(["ac", "bc"]), node_kind=kinds)


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_graph_whose_attributes_are_no_features_is_read_again():
    graph = nx.path_graph(30)
    nx.set_node_attributes(graph, {node: f"Name{node}" for node in graph}, "title")
    fitted = as_dataset(graph)
    assert fitted.views == as_dataset(graph, reading=fitted.reading).views == ()


def test_kinds_come_from_the_obs_of_an_anndata():
    obs = pd.DataFrame({"kind": list("uvu")}, list("abc"))
    adata = pytest.importorskip("anndata").AnnData(np.eye(3), obs)
    assert list(as_dataset(adata, adjacency=np.eye(3), node_kind="kind").node_kind) == list("uvu")


def test_a_table_of_kinds_alone_is_refused():
    with pytest.raises(InputError, match="holds no numbers"):
        as_dataset(pd.DataFrame({"kind": list("uvu")}), adjacency=np.eye(3), node_kind="kind")
