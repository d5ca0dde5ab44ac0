"""Relations, signs, direction and kinds of node in files, and new edges for a fitted graph."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin
from nearkin.data.errors import InputError
from nearkin.ingest.read import read_new_nodes
from nearkin.ingest.read_options import ReadOptions, for_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MAIL = "a,b,to\nb,c,cc\na,b,to\nc,a,to\n"
BY_RELATION = {"to": {"ab": 2, "ca": 1}, "cc": {"bc": 1}}
RING = np.roll(np.eye(9), 1, axis=1)


def relations_of(study):
    ids = study.dataset.ids
    return {
        name: {ids[row] + ids[column]: weight for (row, column), weight in edges.todok().items()}
        for name, edges in study.dataset.relations.items()
    }


def kinds_of(study):
    return dict(zip(study.dataset.ids, study.dataset.node_kind, strict=True))


def new_nodes(fitted, edges, *features, **model):
    options = for_model(ReadOptions(), fitted.reading)
    return read_new_nodes(features, edges, fitted.ids, options, **model)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("from,to,type\n" + MAIL, {}),
        ("from,to,Edge Type\n" + MAIL, {}),
        ("from,to,field\n" + MAIL, {"relation": "field"}),
        (MAIL, {"relation": "3"}),
        ("head,relation,tail\na,to,b\nb,cc,c\na,to,b\nc,to,a\n", {}),
        (
            "Source,Target,Type,Kind\n"
            + MAIL.replace(",to", ",Directed,to").replace(",cc", ",Directed,cc"),
            {},
        ),
    ],
)
def test_a_column_names_the_relations(text, options, write, graph):
    study = graph(write("e.csv", text), **options)
    assert relations_of(study) == BY_RELATION
    assert "Edges by relation: 'to' (2), 'cc' (1)." in study.notes


def test_relations_can_be_read_as_one(write, graph, edges_of):
    study = graph(write("e.csv", "from,to,type\n" + MAIL), relation="none")
    assert not study.dataset.relations
    assert edges_of(study) == {("a", "b"): 2, ("b", "c"): 1, ("c", "a"): 1}


def test_a_column_of_very_many_kinds_needs_the_flag(write, graph):
    path = write("e.csv", "from,to,type\n" + "".join(f"a,b,t{n}\n" for n in range(60)))
    assert not graph(path).dataset.relations
    assert len(graph(path, relation="type").dataset.relations) == 60


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("source,target,sign\na,b,1\nb,c,-1\n", {}),
        ("source,target,sign\na,b,+\nb,c,-\n", {"weight": "sign"}),
        ("source,target,sign,weight\na,b,1,5\nb,c,-1,7\n", {"weight": "none"}),
        ("source,target,type\na,b,positive\nb,c,negative\n", {}),
        ("source,target,weight\na,b,+\nb,c,\u2212\n", {}),
        ("source,target,weight,sign\na,b,1,+\nb,c,1,-\n", {}),
        ("source,target,weight,sign\na,b,1,+1\nb,c,-1,-1\n", {}),
        ("SOURCE,TARGET,RATING,TIME\na,b,1,1289241911\nb,c,-1,1289241941\n", {}),
        ("a,b,1,1289241911.7\nb,c,-1,1289241941.5\n", {}),
        ("b c -\na b +\n", {}),
        (",a,b,c\na,0,1,0\nb,0,0,-1\nc,0,0,0\n", {}),
    ],
)
def test_every_spelling_of_signs_sets_the_same_nodes_apart(text, options, write, graph, edges_of):
    study = graph(write("e.txt", text), **options)
    assert relations_of(study) == {"edges": {"ab": 1, "bc": -1}}
    assert edges_of(study) == {("a", "b"): 1}


def test_an_edge_without_its_sign_is_refused(write, graph):
    path = write("e.csv", "source,target,sign\na,b,+\nb,c,maybe\n")
    with pytest.raises(InputError, match=r"row 2.*no sign.*--relation none"):
        graph(path)
    assert graph(path, relation="none").dataset.adjacency.nnz == 2


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    ("name", "save"),
    [("n.gml", nx.write_gml), ("n.graphml", nx.write_graphml), ("n.gexf", nx.write_gexf)],
)
def test_a_network_file_declares_its_direction_and_relations(name, save, kind, graph):
    network = kind(
        [("a", "b", {"relation": "ally"}), ("b", "c", {"relation": "foe", "weight": -2})]
    )
    nx.set_node_attributes(network, {"a": "state", "b": "state", "c": "firm"}, "sort")
    save(network, name)
    study = graph(name, node_kind="sort")
    back = {} if network.is_directed() else {"cb": -2}
    assert relations_of(study)["foe"] == {"bc": -2} | back
    assert study.dataset.directed == network.is_directed()
    assert kinds_of(study) == {"a": "state", "b": "state", "c": "firm"}
    assert not study.dataset.views
    assert not graph(name, directed=False).dataset.directed


@pytest.mark.parametrize(
    ("text", "options", "directed"),
    [
        ("from,to\na,b\n", {}, False),
        ("from,to\na,b\n", {"directed": True}, True),
        ("Source,Target,Type\na,b,Directed\n", {}, True),
        ("Source,Target,Type,by\na,b,Directed,x\n", {"relation": "by"}, True),
        ("% asym unweighted\n1 2\n", {}, True),
        ("% sym unweighted\n1 2\n", {}, False),
        ("Source,Target,Type\na,b,Undirected\n", {}, False),
    ],
)
def test_a_table_has_a_direction_only_if_that_is_said(text, options, directed, write, graph):
    dataset = graph(write("e.csv", text), **options).dataset
    assert dataset.directed == directed and not dataset.relations


def test_the_labels_of_gexf_are_names_and_no_features(graph):
    network = nx.path_graph(["n1", "n2", "n3", "n4"])
    for node, name in zip(network, ["Ann", "Bo", "Cy", "Bo"], strict=True):
        network.add_node(node, label=name, viz={"size": 3.0})
    nx.write_gexf(network, "n.gexf")
    study = graph("n.gexf")
    assert list(study.metadata["Label"]) == ["Ann", "Bo", "Cy", "Bo"]
    assert study.labels is None and not study.dataset.views


PAJEK = '% made by hand\n*Network n\n*Vertices 3\n1 "a" 0.1 0.2 0.5\n 2 b\n3 "c"\n\n'
BOTH_WAYS = {("a", "b"): 1, ("b", "a"): 1, ("a", "c"): 1, ("c", "a"): 1}


@pytest.mark.parametrize(
    ("sections", "edges", "directed"),
    [
        ("*Arcs\n*Edges\n1 2\n3 1\n", BOTH_WAYS, False),
        ("*Edgeslist\n1 2 3\n", BOTH_WAYS, False),
        ("*Arcslist\n1 2 3\n", {("a", "b"): 1, ("a", "c"): 1}, True),
        ("*arcs\n1 2 5\n*edges\n2 3\n", {("a", "b"): 5, ("b", "c"): 1, ("c", "b"): 1}, True),
        ("*Matrix\n0 1 1\n1 0 0\n1 0 0\n", BOTH_WAYS, False),
    ],
)
def test_every_section_of_pajek(sections, edges, directed, write, graph, edges_of):
    study = graph(write("n.net", (PAJEK + sections).replace("\n", "\r")))
    assert edges_of(study) == edges
    assert study.dataset.directed == directed and not study.dataset.views


def test_what_draws_an_edge_is_left_out(write, graph, edges_of):
    edge = 'edge [ source 1 target 2 graphics [ fill "#000" ] ] edge [ source 2 target 3 value 4 ]'
    path = write("n.gml", f"graph [ directed 1 node [ id 1 ] node [ id 2 ] node [ id 3 ] {edge} ]")
    assert edges_of(graph(path)) == {("1", "2"): 1, ("2", "3"): 4}


def test_pajek_names_its_relations(write, graph):
    path = write("n.net", PAJEK + '*Arcs :1 "to"\n1 2 2\n3 1\n*Arcs :2 "cc"\n2 3\n')
    assert relations_of(graph(path)) == BY_RELATION


def test_namesakes_in_pajek_stay_apart(write, graph):
    study = graph(write("n.net", PAJEK.replace('"c"', '"a"') + "*Edges\n1 2\n2 3\n"))
    assert list(study.metadata["Label"]) == list("aba")


@pytest.mark.parametrize("names", ["12345", "abcde"])
@pytest.mark.parametrize(("name", "gap"), [("n.adjlist", " "), ("n.adjlist", ","), ("n.csv", ",")])
def test_an_adjacency_list_has_a_line_for_each_node(name, gap, names, write, graph, edges_of):
    rows = [[0, 1, 2, 3], [1, 0, 2], [2, 0], [3, 0, 1, 2], [4]]
    lines = (gap.join([names[n] for n in row] + [""] * (4 - len(row))) for row in rows)
    study = graph(write(name, "\n".join(lines)))
    assert sorted(study.dataset.ids) == list(names)
    assert edges_of(study) == {(a, b): 1 for a in names[:4] for b in names[:4] if a != b}


def test_the_kinds_of_link_in_sif_are_relations(write, graph):
    study = graph(write("n.sif", "source\tmetaedge\ttarget\na\tGiG\tb\nc\tCbG\ta\n"))
    assert relations_of(study) == {"GiG": {"ab": 1}, "CbG": {"ca": 1}}
    assert list(study.dataset.ids) == list("abc") and not study.dataset.directed


def test_an_archive_with_several_graphs_is_taken_whole(graph):
    square = np.random.default_rng(0).normal(size=(9, 9))
    scipy.io.savemat("g.mat", {"PAP": RING, "PLP": sparse.csc_array(RING.T), "feature": square})
    for dataset in (graph("g.mat").dataset, nearkin.read("g.mat")):
        assert list(dataset.relations) == ["PAP", "PLP"]
        assert_array_equal(dataset.views[0].values, square)
    assert_array_equal(graph("g.mat", variables=("PLP",)).dataset.adjacency.toarray(), RING.T)
    assert_array_equal(graph("g.mat", relation="none").dataset.adjacency.toarray(), RING + RING.T)


def test_square_features_are_not_taken_for_a_signed_graph():
    np.save("x.npy", np.random.default_rng(0).normal(size=(9, 9)))
    assert nearkin.read("x.npy").adjacency is None


def test_an_archive_may_list_each_edges_relation(graph):
    np.savez("g.npz", edge_index=np.argwhere(RING).T, edge_type=np.arange(9) // 6, directed=True)
    dataset = graph("g.npz").dataset
    assert {name: edges.nnz for name, edges in dataset.relations.items()} == {"0": 6, "1": 3}
    assert dataset.directed


@pytest.mark.parametrize(
    ("header", "name", "ids", "item"),
    [
        ("userId,movieId", "f.csv", "movieId", "movie"),
        ("user_id,movieId", "movies.csv", "id", "movie"),
        ("userid,movieid", "f.csv", "MOVIE_ID", "movie"),
        ("userId,Id", "f.csv", "Id", "item"),
    ],
)
def test_two_kinds_are_named_after_their_columns(header, name, ids, item, write, graph):
    films = write(name, f"{ids},length\n1,90.5\n2,101.5\n3,95.5\n")
    study = graph(write("e.csv", f"{header},rating\n1,2,4\n2,1,5\n2,2,3\n"), films)
    prefix = header.split(",")[1]
    expected = {"1": "user", "2": "user"} | {f"{prefix}:{n}": item for n in (1, 2, 3)}
    assert kinds_of(study) == expected
    assert f"Nodes by kind: '{item}' (3), 'user' (2)." in study.notes


def test_a_table_with_two_columns_of_ids_is_not_taken_for_edges(write):
    path = write("t.csv", "id,userId,length,votes\n1,7,1.5,3\n2,7,2.5,4\n3,8,0.5,9\n")
    assert nearkin.read(path).adjacency is None


def test_the_kind_comes_from_any_table_and_is_no_feature(write, graph):
    edges = write("e.csv", "from,to\np,a\nq,a\nq,b\n")
    papers = write("p.csv", "id,sort,pages\np,paper,3.5\nq,paper,9.5\n")
    study = graph(edges, papers, node_kind="sort", metadata=write("s.csv", "id,sort\na,author\n"))
    assert kinds_of(study) == {"p": "paper", "q": "paper", "a": "author", "b": "unknown"}
    assert study.dataset.views[0].columns == ("pages",)
    with pytest.raises(InputError, match=r"--node-kind.*'type'"):
        graph(edges, papers, node_kind="type")


def test_new_edges_keep_their_relation_and_direction(write, graph):
    fitted = graph(write("e.csv", "from,to,type\n" + MAIL)).dataset
    path = write("new.csv", "from,to,type\nn,b,cc\nc,n,cc\n")
    study, links = new_nodes(fitted, path, directed=True)
    assert list(study.dataset.ids) == ["n"]
    assert_array_equal(links["links"]["cc"].toarray(), [[0, 1, 0]])
    assert_array_equal(links["backlinks"]["cc"].toarray(), [[0, 0, 1]])
    assert_array_equal(new_nodes(fitted, path)[1]["links"]["cc"].toarray(), [[0, 1, 1]])


def test_a_model_that_does_not_say_how_reads_plain_edges(write, graph):
    fitted = graph(write("e.csv", "from,to\na,b\n")).dataset
    fitted = replace(fitted, reading=replace(fitted.reading, edge_flags={}))
    path = write("new.csv", "Source,Target,Type,sign\nn,b,Directed,-\nn,a,Directed,+\n")
    study, links = new_nodes(fitted, path)
    assert_array_equal(links["links"]["edges"].toarray(), [[1, 1]])
    assert not study.dataset.directed


def test_edges_among_fitted_nodes_place_those_too(write, graph):
    path = write("e.csv", "from,to\na,b\nb,c\n")
    fitted = graph(path).dataset
    assert new_nodes(fitted, path)[1] == {}
    study, links = new_nodes(fitted, write("new.csv", "from,to\na,b\na,c\n"))
    assert_array_equal(links["links"]["edges"].toarray(), [[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    study, links = new_nodes(fitted, write("new.csv", "from,to\na,b\nc,n\n"))
    assert list(study.dataset.ids) == list("abcn")
    assert_array_equal(
        links["links"]["edges"].toarray(), [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]]
    )


def test_a_node_with_a_blank_row_of_features_is_placed(write, graph):
    people = write("p.csv", "id,age\na,30.5\nb,\nc,41.5\n")
    fitted = graph(write("e.csv", "from,to\na,b\nb,c\nc,d\n"), people).dataset
    study, _ = new_nodes(fitted, write("new.csv", "from,to\na,b\nb,d\n"), people)
    assert list(study.dataset.ids) == list("abc")


def test_features_that_a_model_does_not_use_leave_a_node_its_links(write, graph):
    people = write("p.csv", "id,age\na,30.5\nb,\nc,41.5\n")
    fitted = graph(write("e.csv", "from,to\na,b\nb,c\n"), people).dataset
    path = write("new.csv", "from,to\na,b\na,c\n")
    assert new_nodes(fitted, path, people)[1] == {}
    _, links = new_nodes(fitted, path, people, by_features=False)
    assert_array_equal(links["links"]["edges"].toarray(), [[0, 1, 1], [1, 0, 0], [1, 0, 0]])


@pytest.mark.parametrize("between", [";", "; ", ", "])
def test_each_recipient_in_a_cell_is_an_edge(between, write, graph, edges_of):
    rows = f'from,to,weight\na@x.org,"b@x.org{between}c@x.org",2\nb@x.org,c@x.org,1\n'
    edges = {(a[0], b[0]): own for (a, b), own in edges_of(graph(write("e.csv", rows))).items()}
    assert edges == {("a", "b"): 2, ("a", "c"): 2, ("b", "c"): 1}
    with pytest.raises(InputError, match=r"row 3.*only one end"):
        graph(write("e.csv", rows + "c@x.org,,1\n"))


def test_a_name_with_a_comma_is_one_node(write, graph):
    path = write("e.csv", 'from,to\n"Lee, Ann <a@x.org>","Ng, Bo <b@x.org>"\n')
    assert len(graph(path).dataset) == 2


def test_relations_are_not_asked_for_once_they_are_found(write, graph):
    path = write("e.csv", "from,to,reciptype,date\n" + MAIL.replace("\n", ",2001-05-14\n"))
    study = graph(path)
    assert relations_of(study) == BY_RELATION
    assert any(note.endswith("'date' are not used.") for note in study.notes)


def test_relations_that_differ_only_by_case_get_a_note(write, graph):
    study = graph(write("e.csv", "from,to,type\n" + MAIL + "a,c,To\n"))
    assert any("only by case" in note for note in study.notes)


@pytest.mark.parametrize(("gap", "below"), [(", ", ""), (",", "\n,,,\n,,,\n")])
def test_an_adjacency_list_may_be_padded(gap, below, write, graph, edges_of):
    rows = "1,2,3,4\n2,1,3,\n3,1,,\n4,1,2,3\n5,,,"
    plain = edges_of(graph(write("n.csv", rows)))
    assert edges_of(graph(write("n.csv", rows.replace(",", gap) + below))) == plain


@pytest.mark.parametrize("column", ["movieId", "movie_id", "Id"])
def test_new_edges_may_call_the_second_kind_otherwise(column, write, graph):
    fitted = graph(write("e.csv", "userId,movieId\n1,1\n1,2\n2,2\n")).dataset
    study, links = new_nodes(fitted, write("new.csv", f"userId,{column}\n3,2\n3,3\n"))
    assert kinds_of(study) == {"3": "user", "movieId:3": "movie"}
    assert list(fitted.ids[links["links"]["edges"].indices]) == ["movieId:2"]
