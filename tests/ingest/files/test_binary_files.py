import gzip
import io
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest import source
from nearkin.ingest.read import read_labels
from nearkin.ingest.read_options import ReadOptions

A, B = np.arange(18.0).reshape(6, 3), np.arange(24.0).reshape(6, 4) / 7
CLASSES = np.array([1, 1, 2, 2, 3, 3])
IDS = ["007", "NA", "7", "a", "b", "c"]
FRAME = pd.DataFrame(B, pd.Index(IDS, name="who"), list("wxyz"))


def cell(*matrices):
    cells = np.empty(len(matrices), dtype=object)
    for position, matrix in enumerate(matrices):
        cells[position] = matrix
    return cells


def dense(study):
    return [sparse.csr_array(view.values).toarray().tolist() for view in study.dataset.views]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.parquet", FRAME.to_parquet),
        ("t.parquet", FRAME.reset_index().astype({"who": "category"}).to_parquet),
        ("t.parquet", pd.DataFrame({"id": IDS, "vector": list(B)}, [9, 8, 7, 6, 5, 4]).to_parquet),
        ("t.xlsx", FRAME.to_excel),
        ("t.xlsx", lambda name: FRAME.to_excel(name, startrow=2, startcol=1)),
    ],
)
def test_tables(name, save, views):
    save(name)
    dataset = views(name).dataset
    assert list(dataset.ids) == IDS
    np.testing.assert_allclose(dataset.views[0].values, B, rtol=1e-15)


def test_long_ids_in_parquet_keep_their_digits(graph, edges_of):
    pd.DataFrame({"src": [2**62 + 1], "dst": [2**62 + 2], "weight": [0.5]}).to_parquet("e.parquet")
    assert edges_of(graph("e.parquet")) == {(str(2**62 + 1), str(2**62 + 2)): 0.5}


def test_a_workbook_may_have_notes_and_numbers_typed_as_text(views):
    typed = pd.DataFrame({"id": ["a", "b"], "x": ["1,5", 2.125], "y": ["1.200", 3]})
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["Measured in May"]}).to_excel(book, sheet_name="n", index=False)
        typed.to_excel(book, sheet_name="data", index=False)
    assert dense(views("t.xlsx")) == [[[1.5, 1200], [2.125, 3]]]


def test_one_of_several_sheets_must_be_chosen(views):
    with pd.ExcelWriter("t.xlsx") as book:
        FRAME[["w"]].to_excel(book, sheet_name="first")
        FRAME[["x"]].to_excel(book, sheet_name="second")
    with pytest.raises(InputError, match=r"'first', 'second'.*--sheet"):
        views("t.xlsx")
    assert views("t.xlsx", sheet="second").dataset.views[0].columns == ("x",)


@pytest.mark.parametrize("transpose", [False, True])
def test_npy_is_memory_mapped(transpose, views):
    np.save("x.npy", A.T if transpose else A)
    (view,) = views("x.npy", transpose=transpose).dataset.views
    assert isinstance(view.values, np.memmap)
    assert_array_equal(view.values, A)


@pytest.mark.parametrize("labels", [CLASSES, CLASSES.astype(str)])
def test_labels_in_npy(labels):
    np.save("y.npy", labels)
    assert list(read_labels(Path("y.npy"), None, ReadOptions())) == list("112233")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(("name", "save"), [("x.npy", np.save), ("x.npz", np.savez)])
def test_nothing_is_unpickled(name, save, views):
    save(name, np.array([Trap()]))
    with pytest.raises(InputError, match="pickled"):
        views(name)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "Y": CLASSES},
        {"data": cell(A.T, sparse.csc_array(B.T)), "truelabel": cell(CLASSES, CLASSES)},
        {"X1": A.T, "X2": B.T, "gt": CLASSES, "title": "two views", "k": 3},
        {"X": cell(A, B), "first": A, "second": B, "gnd": CLASSES},
        {"X": A, "Y": B, "label": np.eye(3)[CLASSES - 1]},
        {"study": {"a": A, "b": B, "classes": cell(*"aabbcc")}},
        {"a": A, "b": B, "W": np.eye(6), "y": CLASSES, "centers": np.ones((2, 2))},
    ],
)
def test_every_matlab_layout_gives_two_views_and_the_labels(variables, views):
    scipy.io.savemat("m.mat", variables)
    study = views("m.mat")
    assert dense(study) == [A.tolist(), B.tolist()]
    assert_array_equal(study.labels.factorize()[0], CLASSES - 1)


def test_a_mask_says_which_samples_each_view_has(views):
    mask = np.array([[1, 1, 0, 1, 1, 1], [0, 1, 1, 1, 1, 1]])
    scipy.io.savemat("m.mat", {"V1": A, "V2": B, "ind": mask.T, "diagnosis": CLASSES})
    study = views("m.mat")
    assert_array_equal([view.present for view in study.dataset.views], mask)
    assert list(study.metadata) == ["diagnosis"]


def test_variables_that_do_not_go_together_must_be_chosen(views):
    scipy.io.savemat("m.mat", {"a": A, "other": np.ones((5, 2))})
    with pytest.raises(InputError, match=r"a is 6 by 3.*--variable"):
        views("m.mat")
    assert dense(views("m.mat", variables=("a",))) == [A.tolist()]


def test_an_element_of_a_cell_array_can_be_chosen(views):
    scipy.io.savemat("m.mat", {"X": cell(A, B), "Y": CLASSES})
    assert dense(views("m.mat", variables=("X_2",))) == [B.tolist()]
    with pytest.raises(InputError, match=r"'X_3'.*'X_1', 'X_2'"):
        views("m.mat", variables=("X_3",))


def test_matlab_7_3(views):
    compressed = sparse.csc_array(B)
    with h5py.File("m.mat", "w", userblock_size=512) as file:
        first, second = file.create_dataset("#refs#/a", data=A.T), file.create_group("#refs#/b")
        second.update(data=compressed.data, ir=compressed.indices, jc=compressed.indptr)
        second.attrs["MATLAB_sparse"] = len(B)
        file.create_dataset("X", data=[[first.ref], [second.ref]], dtype=h5py.ref_dtype)
        file["Y"] = CLASSES[None]
        file["W/jc"] = np.zeros(len(B) + 1, np.uint64)  # All zeros, so it has no other parts.
        file["W"].attrs["MATLAB_sparse"] = len(B)
    study = views("m.mat")
    assert (dense(study), list(study.labels)) == ([A.tolist(), B.tolist()], list("112233"))


def test_npz_with_named_views(views):
    np.savez("v.npz", view_0=A, view_1=B[:, 0], view_names=["a", "b"], labels=CLASSES, ids=IDS)
    study = views("v.npz")
    assert {v.name: v.values.shape for v in study.dataset.views} == {"a": (6, 3), "b": (6, 1)}
    assert study.labels.to_dict() == dict(zip(IDS, "112233", strict=True))


def parts(prefix, matrix):
    matrix = sparse.csr_array(matrix)
    return {prefix + part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}


@pytest.mark.parametrize(
    "variables",
    [
        {"edges": [[0, 1], [4, 2]], **parts("x_", A)},
        {
            **parts("adj_", sparse.coo_array(([1, 1], ([0, 4], [1, 2])), (6, 6))),
            **parts("attr_", A),
        },
    ],
)
def test_npz_with_a_graph(variables, graph, edges_of):
    np.savez("g.npz", labels=CLASSES, **variables)
    study = graph("g.npz")
    assert (edges_of(study), dense(study)) == ({(0, 1): 1, (4, 2): 1}, [A.tolist()])


def test_npz_in_the_layout_of_pytorch_geometric(graph, edges_of):
    np.savez("g.npz", edge_index=[[0, 4], [1, 2]], edge_weight=[3, 5], x=A, y=CLASSES)
    assert edges_of(graph("g.npz")) == {(0, 1): 3, (4, 2): 5}


def test_sparse_parts_that_point_outside_are_refused(views):
    np.savez("g.npz", **{**parts("x_", A), "x_shape": (6, 2)})
    with pytest.raises(InputError, match="damaged"):
        views("g.npz")


def test_matrix_market_from_10x_genomics(write, views):
    scipy.io.mmwrite(matrix := io.BytesIO(), sparse.coo_array(A.T))
    write("barcodes.tsv", "\n".join(IDS))
    write("features.tsv.gz", gzip.compress(b"E1\tu\nE2\tv\nE3\tv\n"))
    study = views(write("matrix.mtx.gz", gzip.compress(matrix.getvalue())))
    assert (list(study.dataset.ids), dense(study)) == (IDS, [A.tolist()])
    assert study.dataset.views[0].columns == ("u", "v", "v.1")
    write("features.tsv", "E1\tu\tGenes\nE2\tv\tAntibodies\nE3\tv\tGenes\n")
    assert dense(views("matrix.mtx.gz")) == [A[:, ::2].tolist(), A[:, 1:2].tolist()]
    assert dense(views("matrix.mtx.gz", variables=("Genes",))) == [A[:, ::2].tolist()]


def test_a_small_file_that_declares_a_huge_matrix_is_refused(write, views):
    header = f"%%MatrixMarket matrix coordinate real general\n{10**13} 5 1\n1 1 1\n"
    with pytest.raises(InputError, match="GB"):
        views(write("x.mtx", header))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("x.npz", lambda name: np.savez_compressed(name, x=A)),
        ("x.mat", lambda name: scipy.io.savemat(name, {"x": A})),
        ("x.parquet", FRAME.to_parquet),
        ("x.xlsx", FRAME.to_excel),
    ],
)
def test_what_would_not_fit_is_refused(name, save, views, monkeypatch):
    save(name)
    monkeypatch.setattr(source, "memory", lambda: 200)
    with pytest.raises(InputError, match=f"{name}.*GB"):
        views(name)


@pytest.fixture
def cells():
    obs = pd.DataFrame({"kind": list("uuvvww"), "run": list("121212")}, index=IDS)
    data = pytest.importorskip("anndata").AnnData(sparse.csr_matrix(A), obs)
    data.layers["counts"], data.obsm["X_pca"] = 2 * A, B
    data.obsp["connectivities"] = sparse.csr_matrix(np.eye(6)[::-1])
    data.write_h5ad("cells.h5ad")
    return data


@pytest.mark.parametrize(
    ("options", "values"), [({}, A), ({"layer": "counts"}, 2 * A), ({"obsm": "X_pca"}, B)]
)
def test_anndata(options, values, cells, views):
    study = views("cells.h5ad", label_column="kind", batch="run", **options)
    assert (list(study.dataset.ids), dense(study)) == (IDS, [values.tolist()])
    assert list(study.labels) == list("uuvvww")
    assert list(study.dataset.views[0].batch) == list("121212")


def test_anndata_has_a_graph_and_says_what_layers_it_has(cells, views, graph, edges_of):
    assert ("007", "c") in edges_of(graph("cells.h5ad"))
    with pytest.raises(InputError, match=r"'raw'.*'counts'"):
        views("cells.h5ad", layer="raw")


@pytest.mark.filterwarnings("ignore")
def test_mudata(cells, views):
    part = type(cells)(FRAME.iloc[::-2])
    pytest.importorskip("mudata").MuData({"rna": cells, "protein": part}).write("m.h5mu")
    study = views("m.h5mu", label_column="kind", ignore_columns=("w",))
    rna, protein = study.dataset.views
    assert sparse.issparse(rna.values)
    assert_array_equal(protein.values[protein.present], B[1::2, 1:])
    assert list(study.labels) == list("uuvvww")


def test_a_note_says_which_matrix_of_anndata_was_read(cells, views):
    cells.raw = cells.copy()
    cells[:, :2].copy().write_h5ad("few.h5ad")
    assert "read .X. To read one of 'counts', 'raw', pass --layer." in views("few.h5ad").notes[0]
    assert "read .layers/counts" in views("few.h5ad", layer="counts").notes[0]
    raw = views("few.h5ad", layer="raw")
    assert "read .raw" in raw.notes[0] and dense(raw) == [A.tolist()]
