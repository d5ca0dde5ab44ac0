from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset

X = np.arange(12.0).reshape(4, 3)
nan = np.nan


@given(st.lists(st.lists(st.integers(1, 12), min_size=1, unique=True), min_size=1, max_size=4))
def test_frames_join_on_the_union_in_order_of_first_appearance(id_lists):
    frames = [pd.DataFrame({"x": ids}, index=[f"s{i}" for i in ids]) for ids in id_lists]
    dataset = as_dataset(frames)
    union = list(dict.fromkeys(i for ids in id_lists for i in ids))
    assert list(dataset.ids) == [f"s{i}" for i in union]
    for view, ids in zip(dataset.views, id_lists, strict=True):
        assert_array_equal(view.values[:, 0], [i if i in ids else nan for i in union])
        assert_array_equal(view.present, [i in ids for i in union])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(dtype):
    values = X.astype(dtype)
    assert np.shares_memory(as_dataset([values]).views[0].values, values)


def test_a_memory_map_stays_one(tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert isinstance(as_dataset(np.load(tmp_path / "x.npy", "r")).views[0].values, np.memmap)


def test_a_list_of_rows_is_one_view_and_a_list_of_matrices_is_several():
    assert [view.values.shape for view in as_dataset(X.tolist()).views] == [(4, 3)]
    dataset = as_dataset([X.tolist(), None, X[:, 0]])
    assert {v.name: v.values.shape for v in dataset.views} == {"view_0": (4, 3), "view_2": (4, 1)}


def test_three_ways_to_be_absent_agree():
    holed = X.copy()
    holed[1] = nan
    mask = np.array([[1, 1], [1, 0], [1, 1], [1, 1]])
    for dataset in (
        as_dataset([X, holed]),
        as_dataset([X, sparse.csr_matrix(holed)]),
        as_dataset([X, sparse.csr_array(X)], present=mask),
        as_dataset([pd.DataFrame(X), pd.DataFrame(X).drop(1)]),
    ):
        assert_array_equal(dataset.views[1].present, [True, False, True, True])


def test_categories_are_encoded_and_names_are_left_out():
    frame = pd.DataFrame(
        {
            "sex": ["m", "f", None, "m"],
            "ill": [True, False, True, True],
            "name": ["a b", "c d", "e f", "g h"],
        }
    )
    with pytest.warns(UserWarning, match="'name'"):
        (view,) = as_dataset(frame).views
    assert view.columns == ("sex=f", "sex=m", "ill")
    assert_array_equal(view.values, [[0, 1, 1], [1, 0, 0], [nan, nan, 1], [0, 1, 1]])


def test_batches_are_joined_by_id():
    frame = pd.DataFrame(X, index=list("abcd"))
    batch = pd.Series([2.0, 2.0, 1.0, 1.0], index=list("dcba"))
    views = as_dataset({"a": frame, "b": frame}, batch={"b": batch}).views
    assert views[0].batch is None
    assert list(views[1].batch) == ["1", "1", "2", "2"]


@pytest.mark.parametrize(
    ("views", "keywords", "message"),
    [
        ([X, X[:3]], {}, "different lengths"),
        (np.where(X == 7, np.inf, X), {}, "infinity, in row 2, column 1"),
        (sparse.csr_array(np.where(X == 7, np.inf, X)), {}, "infinity, in row 2, column 1"),
        (X[0], {}, "Expected 2D array"),
        (None, {}, "no view"),
        (pd.DataFrame(X, index=list("abca")), {}, "duplicate ids.*'a'"),
        (X, {"adjacency": np.ones((3, 3))}, "X has 4, adjacency has 3 rows"),
        (X, {"adjacency": np.ones((4, 3))}, "square"),
        (X, {"adjacency": np.full((4, 4), np.inf)}, "infinite"),
        (X, {"present": np.ones((4, 2))}, "present"),
        (X, {"batch": [1, 2]}, "one label"),
        (X, {"batch": [1, 2, None, 1]}, "no label"),
    ],
)
def test_bad_input_is_refused(views, keywords, message):
    with pytest.raises(InputError, match=message):
        as_dataset(views, **keywords)


def test_a_networkx_graph_brings_edges_and_features_but_no_label():
    graph = nx.Graph([("a", "b", {"weight": 2}), ("b", "c")])
    nx.set_node_attributes(graph, {"a": {"x": [1, 2], "y": 0}, "b": {"x": [3, 4], "y": 1}})
    with pytest.warns(UserWarning, match="'y'"):
        dataset = as_dataset(graph)
    assert_array_equal(dataset.adjacency.toarray(), [[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    assert_array_equal(dataset.views[0].values, [[1, 2], [3, 4], [nan, nan]])


def test_a_graph_is_joined_to_features_by_id_or_by_row_number():
    named = as_dataset(pd.DataFrame({"x": [1, 2]}, ["b", "a"]), adjacency=nx.DiGraph(["ac"]))
    assert list(named.ids) == ["b", "a", "c"]
    assert_array_equal(named.adjacency.nonzero(), [[1], [2]])
    numbered = as_dataset(X, adjacency=nx.DiGraph([(3, 1), (2, 0)]))
    assert_array_equal(numbered.adjacency.nonzero(), [[2, 3], [0, 1]])


def test_geometric_data_brings_edges_and_features_but_no_label():
    torch = pytest.importorskip("torch")
    edges = torch.tensor([[0, 0, 1], [1, 1, 2]])
    data = SimpleNamespace(x=torch.tensor(X), y=torch.arange(4), edge_index=edges, num_nodes=4)
    dataset = as_dataset(data)
    assert_array_equal([view.values for view in dataset.views], [X])
    assert (dataset.adjacency[0, 1], dataset.adjacency.nnz) == (2, 2)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mudata_is_joined_by_id_and_stays_sparse():
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    rna = anndata.AnnData(pd.DataFrame(X, index=list("abcd"), columns=list("xyz")))
    atac = anndata.AnnData(sparse.csr_matrix(X[:2]), obs=pd.DataFrame(index=["d", "a"]))
    views = as_dataset(mudata.MuData({"rna": rna, "atac": atac})).views
    assert (views[0].name, views[0].columns) == ("rna", ("x", "y", "z"))
    assert_array_equal(views[1].values.toarray()[[3, 0]], X[:2])
    assert_array_equal(views[1].present, [True, False, False, True])


def test_anndata_brings_its_ids_and_columns_but_not_its_obs():
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"kind": list("uuvv")}, index=list("abcd"))
    data = anndata.AnnData(X, obs, var=pd.DataFrame(index=list("xyz")))
    dataset = as_dataset([data, pd.DataFrame({"age": [9]}, index=["c"])])
    assert (list(dataset.ids), dataset.views[0].columns) == (list("abcd"), ("x", "y", "z"))
    assert_array_equal(dataset.views[1].present, [False, False, True, False])


def test_geometric_data_may_have_weights_and_no_features():
    edges, weights = np.array([[0, 2], [1, 1]]), np.array([0.5, 2])
    dataset = as_dataset(
        SimpleNamespace(x=None, edge_index=edges, edge_weight=weights, num_nodes=3)
    )
    assert dataset.views == ()
    assert_array_equal(dataset.adjacency.toarray(), [[0, 0.5, 0], [0, 0, 0], [0, 2, 0]])


def test_an_adjacency_frame_is_read_by_its_ids():
    adjacency = pd.DataFrame([[0, 3], [0, 0]], index=["a", "b"], columns=["a", "b"])
    dataset = as_dataset(pd.DataFrame({"x": [1, 2]}, ["b", "a"]), adjacency=adjacency[["b", "a"]])
    assert_array_equal(dataset.adjacency.toarray(), [[0, 0], [3, 0]])


def test_the_clubs_of_the_karate_graph_are_no_features():
    with pytest.warns(UserWarning, match="'club'"):
        dataset = as_dataset(nx.karate_club_graph())
    assert (len(dataset), dataset.views) == (34, ())
