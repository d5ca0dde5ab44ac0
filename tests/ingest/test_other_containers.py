"""Frames of other libraries, ids in a column, igraph, and what AnnData keeps."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.restore import like_input
from nearkin.numerics.rows import dense

pytestmark = pytest.mark.filterwarnings("ignore:Took the ids", "ignore::FutureWarning")

TABLE = pd.DataFrame({"a": [1.0, 2, np.nan, 4], "kind": list("xyxy"), "b": [5.0, 6, 7, 8]})


def fill(X):
    dataset = as_dataset(X)
    filled = {view.name: np.nan_to_num(dense(view.values), nan=0.75) for view in dataset.views}
    return like_input(X, dataset, filled)


@pytest.fixture(params=["polars", "lazy", "arrow"])
def foreign(request):
    if request.param == "arrow":
        return pa.Table.from_pandas
    polars = pytest.importorskip("polars")
    return polars.from_pandas if request.param == "polars" else polars.LazyFrame


def test_any_frame_is_matched_by_column_name(foreign):
    dataset = as_dataset(foreign(TABLE))
    (fitted,) = dataset.views
    assert fitted.columns == ("a", "kind=x", "kind=y", "b")
    (new,) = as_dataset([foreign(TABLE.iloc[:, ::-1])], reading=dataset.reading).views
    assert_array_equal(new.values, as_dataset(TABLE).views[0].values)


def test_polars_keeps_its_whole_numbers_and_lists():
    polars = pytest.importorskip("polars")
    columns = {"n": [2**53 + 1, None, 5, 7], "tags": [["a", "b"], ["a", "b"], None, ["c"]]}
    frame = polars.DataFrame(columns)
    filled = fill(frame)
    assert filled.schema == frame.schema and filled.null_count().row(0) == (0, 0)
    assert filled.row(0) == frame.row(0)


def test_polars_comes_back_as_polars_with_every_id():
    polars = pytest.importorskip("polars")
    views = [
        polars.DataFrame({"id": ["p", "q"], "x": [1.0, 2]}),
        polars.DataFrame({"y": [3.0, 4], "id": ["r", "p"]}),
    ]
    as_dataset(views, batch=polars.Series([1, 1, 2]))
    assert fill(views)[1].rows() == [(4, "p"), (0.75, "q"), (3, "r")]


@pytest.mark.parametrize("name", ["sample_id", "Patient ID", "Unnamed: 0", "mouseId", "specimen"])
@pytest.mark.parametrize("ids", [[11, 12, 13, 14], list("pqrs")])
def test_frames_are_joined_on_their_id_column(name, ids):
    first = pd.DataFrame({name: ids, "x": [1, 2, 3, 4]})
    second = pd.DataFrame({"y": [40, 10, 20], name: [ids[3], ids[0], ids[1]]})
    with pytest.warns(UserWarning, match=f"Took the ids from '{name}'"):
        dataset = as_dataset([first, second], wary=True)
    assert list(dataset.ids) == ids
    values = np.hstack([view.values for view in dataset.views])
    assert_array_equal(values, [[1, 10], [2, 20], [3, np.nan], [4, 40]])


@pytest.mark.parametrize(
    ("first", "second", "ids"),
    [
        ("name", "who", [f"s{row}" for row in range(20)]),
        ("sample", "sample_id", [f"s{row}" for row in range(20)]),
        ("eid", "eid", range(100, 120)),
    ],
)
def test_ids_are_known_by_their_values_and_come_before_row_numbers(first, second, ids):
    x = np.arange(20.0)
    frames = [pd.DataFrame({first: ids, "x": x}), pd.DataFrame({second: ids[::-1], "y": x[::-1]})]
    dataset = as_dataset([frame.reset_index(names="Unnamed: 0") for frame in frames])
    assert list(dataset.ids) == list(ids)
    assert_array_equal(dataset.views[1].values[:, -1], x)


def test_a_shuffled_frames_own_column_serves_as_its_batches():
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "x": [5, 6, 7, 8]}).iloc[[2, 0, 3, 1]]
    assert list(as_dataset(frame, batch=frame["x"]).views[0].batch) == list("7586")


def test_an_id_column_meets_an_index_and_a_graph():
    column = pd.DataFrame({"node_id": list("ba"), "x": [2, 1]})
    index = pd.DataFrame({"y": [10, 20]}, list("ab"))
    assert_array_equal(as_dataset([column, index]).views[1].values, [[20], [10]])
    adjacency = pd.DataFrame([[0, 1], [0, 0]], list("ab"), list("ab"))
    assert as_dataset(column, adjacency=adjacency).adjacency[1, 0] == 1


def test_id_columns_that_share_nothing_are_named_and_not_joined_on():
    frames = [TABLE.assign(patient_id=[1, 2, 3, 4]), TABLE.assign(sample_id=[5, 6, 7, 8])]
    with pytest.warns(UserWarning, match="do not match"):
        dataset = as_dataset(frames)
    assert len(dataset) == 4
    assert "patient_id" not in dataset.views[0].columns


def test_new_samples_with_one_view_each_are_not_paired_by_position():
    first, second = (pd.DataFrame({"id": list("pqrs"), name: [1.5, 2, 3, 4]}) for name in "xy")
    new = as_dataset(
        [first[:2], second[2:].reset_index(drop=True)], reading=as_dataset([first, second]).reading
    )
    assert list(new.ids) == list("pqrs")
    assert new.presence().sum(axis=1).tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(("last", "message"), [("b", "duplicate ids.*'b'"), (None, "no id in")])
def test_a_repeated_or_missing_id_is_refused(last, message):
    frames = [pd.DataFrame({"id": ids, "x": range(5)}) for ids in ([*"abcde"], [*"edcb", last])]
    with pytest.raises(InputError, match=message):
        as_dataset(frames)


def test_a_fitted_feature_that_looks_like_ids_in_new_rows_is_still_read():
    reading = as_dataset(pd.DataFrame({"rank": [7, 7, 9, 9], "x": range(4)})).reading
    new = as_dataset(pd.DataFrame({"rank": range(4), "x": 5}), reading=reading)
    assert_array_equal(new.views[0].values[:, 0], range(4))


def test_igraph_brings_names_weights_and_features_but_no_label():
    graph = pytest.importorskip("igraph").Graph([(0, 1), (1, 2), (1, 2)])
    assert as_dataset(None, adjacency=graph).adjacency[2, 1] == 2
    graph.vs["name"], graph.vs["size"], graph.vs["label"] = list("abc"), [1, 2, 3], list("uuv")
    graph.es["weight"] = [0.5, 1, None]
    with pytest.warns(UserWarning, match="'label'"):
        dataset = as_dataset(graph)
    assert (list(dataset.ids), dataset.views[0].columns) == (list("abc"), ("size",))
    assert_array_equal(dataset.adjacency.toarray(), [[0, 0.5, 0], [0.5, 0, 2], [0, 2, 0]])


def annotated(ids):
    anndata, n = pytest.importorskip("anndata"), len(ids)
    adata = anndata.AnnData(np.c_[np.arange(n), np.full(n, np.nan)], pd.DataFrame(index=list(ids)))
    adata.obs["depth"], adata.var["symbol"] = np.arange(n), ["u", "v"]
    adata.layers["counts"], adata.obsm["X_pca"] = np.ones((n, 2)), np.ones((n, 3))
    adata.uns["lab"], adata.obsp["near"] = {"room": 4}, sparse.eye(n, format="csr")
    return adata


def test_a_fit_says_which_matrix_of_an_anndata_it_used():
    adata = annotated("abc")[1:].copy()
    adata.raw = adata.copy()
    with pytest.warns(UserWarning, match=r"used \.X, and not \.layers\['counts'\] or \.raw"):
        as_dataset(adata, wary=True)
    with warnings.catch_warnings(action="error"):
        as_dataset(adata)


def test_anndata_comes_back_with_all_that_it_held():
    adata = annotated("abc")
    adata.raw = adata.copy()
    restored = fill(adata)
    assert_array_equal(restored.X[:, 1], 0.75)
    assert np.isnan(adata.X[:, 1]).all()
    assert np.isnan(restored.raw.X[:, 1]).all()
    assert ([*filter(None, restored.layers)], list(restored.obsm)) == (["counts"], ["X_pca"])
    assert (restored.uns["lab"], restored.obsp["near"].nnz) == ({"room": 4}, 3)


def test_a_modality_that_gains_samples_keeps_what_it_held():
    mdata = pytest.importorskip("mudata").MuData({"x": annotated("abc"), "y": annotated("ca")})
    mdata.uns["study"], mdata.obsm["joint"] = "pilot", np.arange(3.0)[:, None]
    restored = fill(mdata)
    assert_array_equal(restored["y"].X[:, 0], [1, 0.75, 0])
    assert_array_equal(restored["y"].layers["counts"][:, 0], [1, np.nan, 1])
    assert_array_equal(restored["y"].obsm["X_pca"][:, 0], [1, np.nan, 1])
    assert (restored["y"].uns["lab"], list(restored["y"].var["symbol"])) == (
        {"room": 4},
        ["u", "v"],
    )
    assert (restored.uns["study"], restored.obsm["joint"][2, 0]) == ("pilot", 2)


def test_ids_that_differ_by_invisible_spacing_are_joined_under_the_first_spelling():
    first = pd.DataFrame({"x": [1.0, 2, 3]}, ["a\xa0b", "c", "d"])
    with pytest.warns(UserWarning, match="2 ids were joined"):
        dataset = as_dataset([first, annotated(["c\u200b", "a b"])])
        restored = fill([first, annotated(["c\u200b", "a b"])])
    assert list(dataset.ids) == list(first.index)
    assert_array_equal(dataset.views[1].values[:, 0], [1, 0, np.nan])
    assert_array_equal(restored[1].obs["depth"], [1, 0, np.nan])


def test_control_probes_are_left_out_unless_a_model_was_fitted_on_them():
    counts = pd.DataFrame(np.eye(4), list("abcd"), ["Cd4", "NegPrb1", "Krt5", "Actb"])
    adata = pytest.importorskip("anndata").AnnData(counts)
    for X in (adata, counts):
        with pytest.warns(UserWarning, match="control probes.*'NegPrb1'"):
            assert as_dataset(X).views[0].columns == ("Cd4", "Krt5", "Actb")
    reading = as_dataset(counts.to_numpy()).reading
    assert as_dataset(adata, reading=reading).views[0].values.shape == (4, 4)


@pytest.mark.filterwarnings("ignore:.*(made a feature|counted the days)")
def test_columns_that_arrow_backs_are_read_as_numpys():
    days = [*pd.date_range("2024", periods=11).date, None]
    tags = [["a", "b"], ["b", "c"], ["c", "a"], ["a"], ["b"], None] * 2
    table = pa.table({"day": days, "tags": tags, "vector": [[row, 0.5] for row in range(12)]})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    expected = as_dataset(table.to_pandas())
    assert_array_equal(as_dataset(frame).views[0].values, expected.views[0].values)
    (last,) = as_dataset(frame[-1:], reading=expected.reading).views
    assert_array_equal(last.values, expected.views[0].values[-1:])


@pytest.mark.parametrize(
    "records", [TABLE.to_records(index=False), TABLE.to_dict("records")], ids=["array", "dicts"]
)
@pytest.mark.parametrize("held", [lambda own: own, lambda own: [own], lambda own: {"own": own}])
def test_records_are_read_as_their_frame(records, held):
    (view,) = as_dataset(held(records)).views
    (expected,) = as_dataset(TABLE).views
    assert view.columns == expected.columns
    assert_array_equal(view.values, expected.values)
    pd.testing.assert_frame_equal(fill(records), fill(TABLE))


def test_what_is_no_table_is_refused_by_the_name_of_its_view():
    with pytest.raises(TypeError, match=r"View 'rows' must be a matrix.*'generator'"):
        as_dataset({"table": TABLE, "rows": (row for row in range(4))})
