from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.data.errors import InputError
from nearkin.ingest.align import align
from nearkin.ingest.read import read_labels, read_new_nodes, read_views
from nearkin.ingest.read_options import ReadOptions

nan = np.nan
GENES = "id,g1,g2\na,1,2\nb,3,4\nc,5,6\n"
GENES_TURNED = "gene,a,b,c\ng1,1,3,5\ng2,2,4,6\n"
LIPIDS = "id,l1\nd,9\na,7\n"
LIPIDS_TURNED = ",d,a\nl1,9,7\n"


@pytest.mark.parametrize(
    ("genes", "lipids", "options"),
    [
        (GENES, LIPIDS, {}),
        (GENES, LIPIDS_TURNED, {}),
        (GENES_TURNED, LIPIDS, {}),
        (GENES_TURNED, LIPIDS_TURNED, {}),
        (GENES_TURNED, LIPIDS_TURNED, {"transpose": True}),
    ],
)
def test_views_join_on_the_union_whichever_way_they_lie(genes, lipids, options, write, views):
    dataset = views(write("genes.csv", genes), write("lipids.csv", lipids), **options).dataset
    assert list(dataset.ids) == list("abcd")
    assert [view.columns for view in dataset.views] == [("g1", "g2"), ("l1",)]
    joined = np.hstack([view.values for view in dataset.views])
    assert_array_equal(joined, [[1, 2, 7], [3, 4, nan], [5, 6, nan], [nan, nan, 9]])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (GENES_TURNED, {}),
        ("Geneid,Chr,Start,Strand,Length,a,b,c\ng1,1;1,5;9,+;+,70,1,3,5\ng2,X,7,-,80,2,4,6\n", {}),
        ("Hugo_Symbol,Entrez_Gene_Id,a,b,c\ng1,7157,1,3,5\ng2,672,2,4,6\n", {}),
        ('"","gene","a","b","c"\n"1","g1",1,3,5\n"2","g2",2,4,6\n', {}),
        ("!Series_title,x\n!Sample_title,p,q,r\nID_REF,a,b,c\ng1,1,3,5\ng2,2,4,6\n!series_\n", {}),
        (",a,b,c,pathway\ng1,1,3,5,repair\ng2,2,4,6,growth\n", {"transpose": True}),
    ],
    ids=["genes", "featureCounts", "cBioPortal", "R", "GEO", "words"],
)
def test_genes_down_the_side_are_features_and_their_annotations_no_samples(
    text, options, write, views
):
    dataset = views(write("counts.txt", text), **options).dataset
    assert (list(dataset.ids), dataset.views[0].columns) == (list("abc"), ("g1", "g2"))
    assert_array_equal(dataset.views[0].values, [[1, 2], [3, 4], [5, 6]])


def test_genes_are_the_samples_on_request_or_when_only_they_match(write, views):
    genes, scores = write("a.csv", GENES_TURNED), write("b.csv", "gene,score\ng2,1\ng1,2\n")
    for study in (
        views(genes, transpose=False),
        views(genes, id_column="gene"),
        views(genes, scores),
    ):
        assert list(study.dataset.ids) == ["g1", "g2"]


def test_a_sample_sheet_shows_that_one_table_is_turned_and_its_label_row_goes(write, views):
    table = write("genes.csv", GENES_TURNED + "sex,m,f,m\nstage,1,1,2\n")
    sheet = write("sheet.tsv", "sample\tstage\tage\nc\tII\t50\nb\na\tI\nz\tI\t9\n")
    study = views(table, metadata=sheet, label_column="stage")
    assert study.dataset.views[0].columns == ("g1", "g2", "sex=f", "sex=m")
    assert_array_equal(study.metadata["age"], [nan, nan, 50])
    assert list(study.labels) == ["I", "1", "II"]


def test_a_turned_table_may_have_words_and_limits_among_its_numbers(write, views):
    text = "gene,a,b,c,d\ng1,1.5,Filtered,3,4\ng2,<2,4,6,8\ng3,1,2,3,4\n"
    (view,) = views(write("x.csv", text)).dataset.views
    assert_array_equal(view.values.T, [[1.5, nan, 3, 4], [1, 4, 6, 8], [1, 2, 3, 4]])


def test_bare_matrices_are_turned_when_only_their_columns_agree(views):
    np.save("a.npy", np.ones((2, 9)))
    np.save("b.npy", np.ones((4, 9)))
    assert [v.values.shape for v in views("a.npy", "b.npy").dataset.views] == [(9, 2), (9, 4)]


def test_without_ids_an_empty_row_is_a_sample_only_if_another_file_has_it(write, views):
    full = write("a.csv", "x,y\n1.5,2\n3.5,4\n5.5,6\n")
    for text, present in [("1,1\n,\n1,1\n", [1, 0, 1]), ("1,1\n,\n1,1\n1,1\n", [1, 1, 1])]:
        dataset = views(full, write("b.csv", "u,v\n" + text)).dataset
        assert_array_equal(dataset.views[1].present, present)


def test_roles_take_columns_out_of_every_view(write, views):
    first = write("a.csv", "id,x,kind,run,junk\na,1,u,1.1,0\nb,2,v,1.10,0\n")
    second = write("b.csv", "id,kind,y\nb,v,3\nc,u,4\n")
    sheet = write("sheet.csv", "id,run\nb,p\nc,q\n")
    options = {"label_column": "kind", "batch": "run", "ignore_columns": ("junk",)}
    study = views(first, second, metadata=sheet, **options)
    assert [view.columns for view in study.dataset.views] == [("x",), ("y",)]
    assert study.labels.to_dict() == {"a": "u", "b": "v", "c": "u"}
    batches = [list(view.batch[view.present]) for view in study.dataset.views]
    assert batches == [["1.1", "1.10"], ["p", "q"]]


def test_a_column_called_class_is_no_feature_unless_the_user_says_so(write, views):
    path = write("x.csv", "x,Class\n1.5,0\n2.5,0\n3.5,1\n4.5,1\n")
    study = views(path)
    assert (study.dataset.views[0].columns, list(study.labels)) == (("x",), list("0011"))
    assert len(views(path, category_columns=("Class",)).dataset.views[0].columns) == 3


def test_a_sheet_meets_samples_without_ids_by_row_number(write, views):
    np.save("x.npy", np.ones((3, 2)))
    study = views("x.npy", metadata=write("s.csv", "id,k\n2,c\n0,a\n1,b\n"), label_column="k")
    assert list(study.labels) == list("abc")


def test_files_of_the_same_name_are_two_views(write, views):
    Path("later").mkdir()
    study = views(write("x.csv", GENES), write("later/x.csv", LIPIDS))
    assert [view.name for view in study.dataset.views] == ["x", "x.1"]


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ("id,g1,g2\nx,1,2\n", {}, r"a.csv \('a'.*b.csv \('x'\) share no id"),
        (LIPIDS_TURNED, {"transpose": False}, "share no id.*--transpose"),
        ("u,v\n1.5,2\n", {}, "different lengths.*b.csv has 1"),
        (",a,a\nl1,1,2\n", {}, "b.csv: duplicate ids"),
        (LIPIDS, {"label_column": "g3"}, "--label-column.*'g3'.*'g1'"),
        (LIPIDS, {"ignore_columns": ("g3",)}, "--ignore-column.*'g3'"),
        (LIPIDS, {"batch": "l1"}, "no label for the samples 'b', 'c'"),
        ("name2,l1\na,1\n", {"id_column": "who"}, "b.csv has no column 'who'"),
        (LIPIDS, {"layer": "counts"}, "--layer"),
    ],
)
def test_files_that_do_not_go_together_are_refused(second, options, message, write, views):
    with pytest.raises(InputError, match=message):
        views(write("a.csv", GENES), write("b.csv", second), **options)


def test_ids_are_found_in_any_column(write, views):
    rows = [f"{i}.5,{who}\n" for i, who in enumerate("pqrs")]
    first, second = ("x,who\n" + "".join(order) for order in (rows, rows[::-1]))
    dataset = views(write("a.csv", first), write("b.csv", second)).dataset
    assert list(dataset.ids) == list("pqrs")
    assert_array_equal(dataset.views[0].values, dataset.views[1].values)


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("id,cluster,confidence\n007,1,0.5\n'=a,0,0.9\n", None, {"007": "1", "=a": "0"}),
        ("id,type\na,Luminal A\nb,NA\n", None, {"a": "Luminal A"}),
        ("id,u,v\na,1,01\nb,2,1\n", "v", {"a": "01", "b": "1"}),
        ("diet\nfish oil\nsun\n", None, {0: "fish oil", 1: "sun"}),
        ("sun\nfish\nsun\n", None, {0: "sun", 1: "fish", 2: "sun"}),
        ("1\n0\n1\n", None, {0: "1", 1: "0", 2: "1"}),
        ("5,a\n3,b\n9,a\n", None, {"5": "a", "3": "b", "9": "a"}),
    ],
)
def test_labels(text, column, expected, write):
    assert read_labels(write("y.csv", text), column, ReadOptions()).dropna().to_dict() == expected


def test_labels_among_several_columns_must_be_named(write):
    with pytest.raises(InputError, match=r"--label-column.*'u', 'v'"):
        read_labels(write("y.csv", "id,u,v\na,1,2\n"), None, ReadOptions())


@pytest.mark.parametrize("way_back", ["", "b,n1,2\nn2,c,3\nn2,n1,4\n"])
def test_new_nodes_link_to_fitted_ones_in_the_fitted_order(way_back, write, edges_of):
    edges = write("e.csv", "source,target,weight\nn1,b,2\nc,n2,3\nn1,n2,4\n" + way_back)
    features = write("f.csv", "id,x\nn2,1\n")
    study, links = read_new_nodes([features], edges, ["c", "b", "a"], ReadOptions())
    assert list(study.dataset.ids) == ["n2", "n1"]
    assert edges_of(study) == {("n1", "n2"): 4, ("n2", "n1"): 4}
    assert_array_equal(links["links"]["edges"].toarray(), [[3, 0, 0], [0, 2, 0]])


def test_new_samples_need_no_view_in_common(write):
    paths = [write("a.csv", "id,x\np,1\n"), write("b.csv", "id,y\nq,1\n")]
    assert list(read_views(paths, ReadOptions(), is_new=True).dataset.ids) == ["p", "q"]


def test_a_feature_that_new_lists_do_not_name_is_zero(write, views):
    fitted = views(write("f.json", '{"a": [1, 10], "b": [2]}')).dataset
    new = views(write("g.json", '{"c": [10, 99]}')).dataset
    aligned = align(new, fitted.views[:1])
    assert_array_equal(aligned.views[0].values.toarray(), [[0, 0, 1]])
