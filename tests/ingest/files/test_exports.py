"""Further rows of header, folders of a matrix, invisible marks in ids, and flags without effect."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin
from nearkin.data.errors import InputError

ROWS = "s1,1.5,20.5,3.25\ns2,2.5,21.5,4.25\ns3,3.5,22.5,5.25\n"
COUNTS = np.arange(12).reshape(4, 3)  # Cells by genes.
CELLS = ["01_01_66", "02_01_71", "03_01_42", "04_01_78"]


@pytest.mark.parametrize(
    "more",
    [
        ",mm,g,%",
        ",,g,",
        "unit,mm,mm,mm",
        "-,[mm],[g],[1/s]",
        "Who,How long is it?,How heavy?,How quick?\n{id},{a},{b},{c}",
        'Who,"How long\nis it?",How heavy?,How quick?',
        "1. Who?,2. How long?,3. How heavy?,4. How quick?",
        "Composite Element REF,Beta_value,Beta_value,Beta_value",
    ],
)
def test_further_rows_of_header_are_no_samples(write, more):
    data = nearkin.read(write("t.csv", f"id,a,b,c\n{more}\n{ROWS}"))
    assert list(data.ids) == ["s1", "s2", "s3"]
    assert data.views[0].columns == ("a", "b", "c")
    assert_array_equal(data.views[0].values[0], [1.5, 20.5, 3.25])


@pytest.mark.parametrize("first", ["s0,low,high,lost", "Ann,ND,ND,ND", "Ann,,,", "Ann,ND,BDL,2.5"])
def test_a_first_sample_without_numbers_is_kept(write, first):
    assert len(nearkin.read(write("t.csv", f"id,a,b,c\n{first}\n{ROWS}"))) == 4


def test_header_says_that_there_is_one_row_of_it(write):
    path = write("t.csv", f"id,a,b,c\nAnn,lost,broken,late\n{ROWS}")
    assert len(nearkin.read(path, header=True)) == 4


def test_a_row_of_classes_above_genes_is_kept(write):
    path = write("t.csv", f"gene,p1,p2,p3\nsubtype,Basal,Her2,Basal\n{ROWS}")
    assert list(nearkin.read(path, label_column="subtype").labels) == ["Basal", "Her2", "Basal"]


def test_a_qualtrics_export_goes_by_its_response_ids(write):
    rows = "".join(f"2025-03-0{n} 02:27:21,{100 + n},R_x{n}y,Agree\n" for n in range(1, 7))
    header = "RecordedDate,Duration (in seconds),ResponseId,Q1\nDate,Duration,Response,1. Good?\n"
    imports = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in "abcd")
    data = nearkin.read(write("t.csv", f"{header}{imports}\n{rows}"))
    assert list(data.ids) == [f"R_x{n}y" for n in range(1, 7)]
    assert list(data.metadata) == ["RecordedDate", "Duration (in seconds)"]  # They are no answers.


def test_the_options_of_a_surveymonkey_question_are_named(write):
    rows = "".join(f"1140{n},{20 + n},{n % 2},{n % 3}\n" for n in range(6))
    header = "Respondent ID,Age,Rate these,\n,Open-Ended Response,Price,Speed\n"
    data = nearkin.read(write("t.csv", header + rows))
    assert len(data) == 6
    assert data.views[0].columns == ("Age", "Rate these: Price", "Rate these: Speed")


def run_folder(matrix, counts, tables):
    Path("run").mkdir(exist_ok=True)
    scipy.io.mmwrite(f"run/{matrix}", sparse.coo_array(counts))
    for name, lines in tables.items():
        text = ("\n".join(lines) + "\n").encode()
        Path("run", name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


@pytest.mark.parametrize("counts", [COUNTS, COUNTS.T])
@pytest.mark.parametrize(
    ("matrix", "tables"),
    [
        (
            "count_matrix.mtx",
            {
                "cell_metadata.csv": ["bc_wells,sample", *(f"{c},all" for c in CELLS)],
                "all_genes.csv": ["gene_id,gene_name,genome", "E1,A,hg", "E2,B,hg", "E3,C,hg"],
            },
        ),
        (
            "cells_x_genes.mtx",
            {"cells_x_genes.barcodes.txt": CELLS, "cells_x_genes.genes.txt": "ABC"},
        ),
        ("GSE1_counts.mtx", {"GSE1_cells.tsv.gz": ["x", *CELLS], "GSE1_genes.tsv.gz": "ABC"}),
    ],
)
def test_a_folder_of_a_matrix_and_two_tables(matrix, tables, counts):
    run_folder(matrix, counts, tables)
    data = nearkin.read("run")
    assert list(data.ids) == CELLS
    assert data.views[0].columns == ("A", "B", "C")
    assert_array_equal(data.views[0].values.toarray(), COUNTS)
    if "cell_metadata.csv" in tables:
        assert list(data.metadata["sample"]) == ["all"] * 4


def test_one_barcode_too_many_is_no_header():
    run_folder("matrix.mtx", COUNTS.T, {"barcodes.tsv": [*CELLS, "05_01_11"], "genes.tsv": "ABC"})
    with pytest.raises(InputError, match="Copy the three again"):
        nearkin.read("run")


def test_each_run_of_an_archive_has_its_own_cells_and_positions():
    for run, cells in (("GSM1_", CELLS), ("GSM11_", CELLS[::-1])):
        places = [f"{cell},{at},{2 * at}" for at, cell in enumerate(cells)]
        tables = {
            f"{run}barcodes.tsv.gz": cells,
            f"{run}cells.csv.gz": ["cell_id,x_centroid,y_centroid", *places[::-1]],
            "features.tsv": "ABC",
        }
        run_folder(f"{run}matrix.mtx", COUNTS.T, tables)
    data = nearkin.read("run/GSM11_matrix.mtx")
    assert list(data.ids) == CELLS[::-1]
    assert_array_equal(data.coordinates, [[0, 0], [1, 2], [2, 4], [3, 6]])


def test_control_probes_are_left_out(measured):
    genes = [f"G{n}" for n in range(8)]
    measured("abc", [*genes, "NegPrb1", "Negative2", "SystemControl3"]).to_csv("cells.csv")
    assert nearkin.read("cells.csv").views[0].columns == tuple(genes)
    assert "NegPrb1" in nearkin.read("cells.csv", number_columns="NegPrb1").views[0].columns
    measured("abc", [*genes, "Negative1"]).to_csv("moods.csv")
    assert "Negative1" in nearkin.read("moods.csv").views[0].columns


@pytest.mark.parametrize(
    "name", ["Ann\xa0Lee", "Ann\u202fLee", "\u200eAnn Lee\u200b", "Ann L\xadee"]
)
def test_spacing_that_nobody_sees_makes_no_other_id(write, name):
    write("edges.csv", f"source,target\nAnn Lee,Bob\n{name},Cy\n")
    write("nodes.csv", f"gene,{name},Bob,Cy\na,1.5,2.5,3.5\nb,4.5,2.5,1.5\n")
    write("sheet.csv", f"id,kind\n{name},x\n")
    data = nearkin.read("nodes.csv", graph="edges.csv", metadata="sheet.csv")
    assert list(data.ids) == ["Ann Lee", "Bob", "Cy"]
    assert data.adjacency.nnz == 2
    assert data.metadata.loc["Ann Lee", "kind"] == "x"


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("t.csv", {"sheet": "one"}),
        ("t.csv", {"variables": "X"}),
        ("t.csv", {"backed": True}),
        ("t.csv", {"unlisted": "zero"}),
        ("t.csv", {"match_ids": "loose"}),
        ("t.csv", {"distances": True, "graph": False}),
        ("t.csv", {"per_file": "t.csv:layer=counts"}),
        ("t.npy", {"decimal": ","}),
        ("t.npy", {"encoding": "cp1252"}),
        ("t.npy", {"id_column": "id"}),
        ("t.npy", {"id_pattern": "^.."}),
        ("t.npy", {"long": "1,2,3"}),
        ("t.npy", {"weight": "none", "graph": "square.npy"}),
    ],
)
def test_a_flag_that_does_nothing_is_refused(write, file, options):
    write("t.csv", f"id,a,b,c\n{ROWS}")
    np.save("t.npy", COUNTS + 0.5)
    np.save("square.npy", np.ones((4, 4)))
    with pytest.raises(InputError, match="does nothing"):
        nearkin.read(file, **options)


def test_a_misspelt_sheet_is_refused_in_a_workbook_of_one():
    pd.DataFrame({"a": [1.5, 2.5]}).to_excel("t.xlsx", sheet_name="data")
    with pytest.raises(InputError, match="has the sheets 'data'"):
        nearkin.read("t.xlsx", sheet="date")
