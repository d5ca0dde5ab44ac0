import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError

WEIGHTED = {("007", "7"): 1.5, ("7", "NA"): 2, ("NA", "007"): 3}
ROWS = "007,7,1.5\n7,NA,2\nNA,007,3\n"
RING = np.roll(np.eye(5), 1, axis=1)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ROWS, {}),
        ("source,target,weight\n" + ROWS, {}),
        ("Who,,How much\nfrom,to,Weight\n" + ROWS + ",,\n", {}),
        ("% konect\n% 3 3\n" + ROWS.replace(",", " "), {}),
        ("#edges here now\n" + ROWS.replace(",", "  ") + "#end\n", {}),
        ("# one\r\n007\t7\t1.5\r\n7\tNA\t2\nNA 007 3\n", {}),
        ("source;target;weight\n" + ROWS.replace(",", ";").replace(".", ","), {}),
        ("weight,id,Target,Source\n1.5,0,7,007\n2,1,NA,7\n3,2,007,NA\n", {}),
        (",u,v,weight\n0,007,7,1.5\n1,7,NA,2\n2,NA,007,3\n", {}),
        ("a,b,calls\n" + ROWS, {"weight": "calls"}),
        ("a,calls,b\n007,1.5,7\n7,2,NA\nNA,3,007\n", {"weight": "calls"}),
        ("weight,a,b\n1.5,007,7\n2,7,NA\n3,NA,007\n", {}),
        ("protein1 protein2 combined_score\n" + ROWS.replace(",", " "), {}),
        ("x,7,007,1.5\nx,NA,7,2\nx,007,NA,3\n", {"source": "3", "target": "2", "weight": "4"}),
        ("007 7 {'weight': 1.5}\n7 NA {'kind': 'a', 'weight': 2}\nNA 007 {'weight': 3}\n", {}),
        (ROWS.replace("NA,007,3", "NA,007,1\nNA,007,2"), {}),
        (",7,NA,007\n007,1.5,,0\n7,0,2,0\nNA,0,0,3\n", {}),
        (",7,NA,007,\n007,1.5,,0,\n,,,,\n7,0,2,0,\nNA,0,0,3,\n", {}),
    ],
)
def test_every_spelling_gives_the_same_edges(text, options, write, graph, edges_of):
    assert edges_of(graph(write("e.txt", text), **options)) == WEIGHTED


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        ("ann,bo\nbo,cy\n", {}, [("ann", "bo"), ("bo", "cy")]),
        ("node1,node2\nnode2,node3\n", {}, [("node1", "node2"), ("node2", "node3")]),
        ("node1,node2\n1,2\n", {}, [("1", "2")]),
        ("person,friend\nann,bo\n", {}, [("ann", "bo")]),
        ("ann,bo\ncy,di\n", {"header": False}, [("ann", "bo"), ("cy", "di")]),
        ("from,to\n-,-\n1,2.0\n2,10.0\n", {}, [("1", "2"), ("2", "10")]),
        ("1.0e+00 2.0e+00\n2.0e+00 1.0e+01\n", {}, [("1", "2"), ("2", "10")]),
        ("from,to\n1.0,1E1\n1,2E1\n", {}, [("1.0", "1E1"), ("1", "2E1")]),
        ("0 1\n1 2\n", {}, [("0", "1"), ("1", "2")]),
        ("#a,#b\n#b,#c\n", {}, [("#a", "#b"), ("#b", "#c")]),
        ("source,target,time\na,b,5\n", {}, [("a", "b")]),
        ("a,b,-1\n", {"weight": "none"}, [("a", "b")]),
        (
            "1234567890123456789,1234567890123456788\n",
            {},
            [("1234567890123456789", "1234567890123456788")],
        ),
    ],
)
def test_no_edge_is_lost_to_a_header_and_no_header_is_an_edge(
    text, options, edges, write, graph, edges_of
):
    assert edges_of(graph(write("e.csv", text), **options)) == dict.fromkeys(edges, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,calls\n" + ROWS, "'calls'.*--weight"),
        ("a b 1700000000\nb c 1700000001\n", "'3'.*--weight"),
        (ROWS + "a,b,inf\n", "row 4.*infinite"),
        (ROWS + "a,b,\n", "row 4.*missing"),
        (ROWS + "a,b,much\n", "row 4.*'much'"),
        (ROWS + "a,,1\n", "row 4.*one end"),
        (ROWS + "a", "line 4.*cut off"),
        ("source,target\na,b\nsource,target\n", "row 2.*header again"),
        ("a\nb\n", "two columns"),
        ("callee,weight\na,2\n", "two columns"),
        ("a\tbinds\tb\nb\tbinds\tc\n", "'1', '2' do not seem.*--target"),
        ("by,caller,callee\nsms,a,b\nsms,b,c\n", "'by', 'caller' do not seem.*--target"),
        ("minutes,caller,callee\n30,1,2\n45,2,3\n", "'minutes', 'caller' do not seem"),
        ("who,x,y\na,1.5,2.5\nb,2.5,3.5\n", "'x' do not seem.*--features"),
    ],
)
def test_a_bad_edge_list_is_refused(text, message, write, graph):
    with pytest.raises(InputError, match=f"e.txt.*{message}"):
        graph(write("e.txt", text))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda name: np.savetxt(name, RING, delimiter=",")),
        ("a.txt", lambda name: np.savetxt(name, RING, fmt="%d")),
        ("a.npy", lambda name: np.save(name, RING)),
        ("a.npy", lambda name: np.save(name, np.argwhere(RING))),
        ("a.npy", lambda name: np.save(name, np.argwhere(RING).T)),
        ("a.npz", lambda name: sparse.save_npz(name, sparse.coo_array(RING))),
        ("a.npz", lambda name: np.savez(name, edge_index=np.argwhere(RING).T)),
        ("a.mtx", lambda name: scipy.io.mmwrite(name, sparse.coo_array(RING))),
        ("a.mat", lambda name: scipy.io.savemat(name, {"Problem": {"A": sparse.csc_array(RING)}})),
        (
            "a.mat",
            lambda name: scipy.io.savemat(
                name, {"edges": np.argwhere(RING) + 1, "gnd": np.arange(5)}
            ),
        ),
    ],
)
def test_every_kind_of_matrix_gives_the_same_graph(name, save, graph):
    save(name)
    assert_array_equal(graph(name).dataset.adjacency.toarray(), RING)


def test_the_names_of_columns_in_parquet_are_no_edge(graph, edges_of):
    pd.DataFrame({"a": ["a", "b"], "b": ["c", "c"]}).to_parquet("e.parquet")
    assert set(edges_of(graph("e.parquet"))) == {("a", "c"), ("b", "c")}


def test_the_only_matrix_of_an_archive_may_be_pairs(graph):
    np.savez("g.npz", pairs=np.argwhere(RING + RING.T))
    assert_array_equal(graph("g.npz").dataset.adjacency.toarray(), RING + RING.T)


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_nodes_are_the_rows_of_features_without_ids(first, write, graph):
    np.save("x.npy", np.arange(6.0).reshape(3, 2))
    dataset = graph(write("e.txt", f"{first + 2} {first}\n"), "x.npy").dataset
    assert list(dataset.ids) == [str(first + row) for row in range(3)]
    assert_array_equal(dataset.adjacency.nonzero(), [[2], [0]])


@pytest.mark.parametrize("ends", [("2", "0"), ("c", "a")])
def test_edges_may_name_rows_by_their_numbers_or_their_names(ends, write, graph):
    nodes = write("n.csv", ",name,x\n0,a,0.5\n1,b,1.5\n2,c,2.5\n")
    sheet = write("s.csv", ",name,kind\n2,c,w\n1,b,v\n0,a,u\n")
    study = graph(write("e.csv", "from,to\n" + ",".join(ends)), nodes, metadata=sheet)
    assert_array_equal(study.dataset.adjacency.nonzero(), [[2], [0]])
    assert_array_equal(study.dataset.views[0].values, [[0.5], [1.5], [2.5]])
    assert list(study.metadata["kind"]) == list("uvw")


def test_numbered_features_find_their_rows_of_a_matrix(write, graph, edges_of):
    np.save("a.npy", RING)
    study = graph("a.npy", write("f.json", '{"3": [1], "0": [2]}'))
    assert set(edges_of(study)) == {(str(node), str((node + 1) % 5)) for node in range(5)}
    assert list(study.dataset.ids[study.dataset.views[0].present]) == ["0", "3"]


@pytest.mark.parametrize(
    ("features", "message"), [("id,x\np,1\n", "share no id"), ("x,y\n1.5,2\n", "has no ids")]
)
def test_features_of_other_nodes_are_refused(features, message, write, graph):
    with pytest.raises(InputError, match=message):
        graph(write("e.csv", ROWS), write("f.csv", features))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.json", '{"7": [10, 2, 2], "007": [3]}'),
        ("f.json", '{"7": [1.0, 0, 1], "007": [0, 1, 0]}'),
        ("f.json", '{"7": {"a": 1, "b": 0, "c": 1}, "007": {"c": 0, "b": 1, "a": 0}}'),
        ("f.csv", "node_id,feature_id,value\n7,10,1\n007,3,1\n7,2,1\n7,2,1\n"),
        ("f.json", '{"7": {"c": 1, "b": 0, "a": 1}, "007": {"a": 0, "b": 1, "c": 0}}'),
        ("f.csv", "gene,sample,count\nc,7,1\nb,007,1\nb,7,0\na,7,1\n"),
        ("f.csv", ",id,feature,value\n1,7,c,1\n2,007,b,1\n3,7,a,1\n"),
        ("f.csv", "node,word\n7,c\n007,b\n7,a\n"),
        ("f.content", "7\t1\t0\t1\tTheory\n007\t0\t1\t0\tPractice\n"),
    ],
)
def test_every_layout_gives_the_same_features(name, text, write, graph):
    study = graph(write("e.cites", "007\t7\n7\tghost\n"), write(name, text))
    (view,) = study.dataset.views
    assert list(study.dataset.ids) == ["7", "007", "ghost"]
    assert_array_equal(
        sparse.csr_array(view.values[view.present]).toarray(), [[1, 0, 1], [0, 1, 0]]
    )
    assert any("'ghost'" in note for note in study.notes)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.json", '{"7": [1], "7": [2]}', "duplicate ids: '7'"),
        ("f.json", '{"7": [1, null], "8": [2]}', "differ in length"),
        ("f.json", "[1, 2]", "must give each id"),
        ("f.csv", "id,feature,value\n7,a,1\n7,a,2\n", "two different values"),
    ],
)
def test_bad_lists_are_refused(name, text, message, write, views):
    with pytest.raises(InputError, match=message):
        views(write(name, text))


@pytest.mark.parametrize(
    ("name", "save"), [("n.gml", nx.write_gml), ("n.graphml", nx.write_graphml)]
)
def test_a_network_file_brings_edges_features_and_classes(name, save, graph, edges_of):
    network = nx.MultiDiGraph([("007", "7", {"weight": 2}), ("007", "7"), ("7", "c")])
    for age, node in enumerate(network):
        network.add_node(node, age=age + 0.5, value=age // 2, x=1.5, y=2.5, size=9)
    save(network, name)
    study = graph(name)
    assert edges_of(study) == {("007", "7"): 3, ("7", "c"): 1}
    assert study.dataset.views[0].columns == ("age",)
    assert list(study.labels) == ["0", "0", "1"]
    assert edges_of(graph(name, weight="none"))["007", "7"] == 2


def test_gml_may_repeat_edges_and_captions_unannounced(write, graph, edges_of):
    nodes = 'node [ id 5 label "same" ] node [ id 9 label "same" ]'
    path = write(
        "n.gml", f"graph [ {nodes} edge [ source 5 target 9 ] edge [ source 9 target 5 ] ]"
    )
    assert edges_of(graph(path)) == {("5", "9"): 2, ("9", "5"): 2}


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_a_line_of_sif_has_any_number_of_targets(gap, write, graph, edges_of):
    study = graph(write("n.sif", "a pp b c\nb pd c\nd\n".replace(" ", gap)))
    assert list(study.dataset.ids) == list("abcd")
    assert edges_of(study) == {("a", "b"): 1, ("a", "c"): 1, ("b", "c"): 1}


def test_a_repeated_link_in_sif_counts_once_and_another_kind_again(write, graph, edges_of):
    study = graph(write("n.sif", "a pp b b\na pp b\nb pp c\nb pd c\n"))
    assert edges_of(study) == {("a", "b"): 1, ("b", "c"): 2}
