import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.sparse import csr_array

from nearkin.data.dataset import Dataset, Study, View
from nearkin.data.matrices import missing_cells
from nearkin.ingest.escape import unescape
from nearkin.output import imputed, results
from nearkin.output.results import number_lines

AWKWARD = ["007", "NA", "=1+1", "a,b", 'say "hi"', "two\nlines", "x;=1", "é", "1234567890123456789"]


def cells(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def test_clusters_are_plain_csv(tmp_path):
    path = tmp_path / "clusters.csv"
    columns = {"cluster": np.array([1, 0]), "confidence": np.array([0.1, 1], np.float32)}
    results.write_table(path, {"id": pd.RangeIndex(2), **columns})
    assert path.read_text() == "id,cluster,confidence\n0,1,0.1\n1,0,1\n"


@pytest.mark.parametrize("raw", [False, True])
def test_ids_and_headers_come_back_as_they_were(tmp_path, raw):
    rows = pd.DataFrame(np.eye(len(AWKWARD)), columns=AWKWARD)
    rows.insert(0, "id", AWKWARD)
    results.write_table(tmp_path / "t.csv", rows, raw)
    header, *body = cells(tmp_path / "t.csv")
    for texts in (header[1:], [row[0] for row in body]):
        assert list(map(unescape, texts)) == AWKWARD
        assert ("=1+1" in texts) == raw


def test_text_with_a_semicolon_is_quoted(tmp_path):
    results.write_table(tmp_path / "t.csv", pd.DataFrame({"a;=1": ["b;=2"]}))
    assert cells(tmp_path / "t.csv", delimiter=";") == [["a;=1"], ["b;=2"]]


def test_blocks_make_one_exact_table(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_CACHED_CELLS", 8)
    embedding = np.random.default_rng(0).normal(size=(len(AWKWARD), 3)).astype(np.float32)
    with (tmp_path / "e.csv").open("wb") as file:
        results.append_numbers(file, pd.Index(AWKWARD), ["z0", "z1", "z2"], embedding, True)
    header, *body = cells(tmp_path / "e.csv")
    assert header == ["id", "z0", "z1", "z2"]
    assert [row[0] for row in body] == AWKWARD
    np.testing.assert_array_equal(np.array([row[1:] for row in body], np.float32), embedding)


def test_the_zeros_of_a_sparse_view_are_not_gaps(tmp_path):
    view = View("v", csr_array([[0.0, 2], [0, 0]]), np.array([True, False]))
    blocks = [(slice(0, 2), np.ones((2, 2)))]
    study = Study(Dataset(pd.RangeIndex(2), (view,)))
    imputed.write_csv(tmp_path / "v.csv", imputed.view_parts(study, view, blocks), False)
    assert (tmp_path / "v.mask.csv").read_text() == "id,0,1\n0,0,0\n1,1,1\n"
    assert not missing_cells(view).any()


def test_views_get_safe_and_distinct_files():
    views = ["rna", "RNA", "rna.mask", "../up", "a/b", "a\\b", "..", "CON", "x" * 400]
    files = [stem + end for stem in imputed.file_stems(views).values() for end in ("", ".mask")]
    assert files[0] == "rna"
    assert len({file.casefold() for file in files}) == 2 * len(views)
    assert not any(
        "/" in f or "\\" in f or f.startswith((".", "CON")) or len(f) > 70 for f in files
    )


@settings(derandomize=True, deadline=None, database=None)
@given(
    arrays(
        st.sampled_from([np.float32, np.float64]),
        array_shapes(min_dims=2, max_dims=2, max_side=4),
        elements={"allow_infinity": False},
    )
)
def test_any_number_reads_back_exactly(values):
    rows = [line.decode().split(",")[1:] for line in number_lines(values)]
    assert not any(cell.endswith(".0") for row in rows for cell in row)
    read = np.array([[cell or "nan" for cell in row] for row in rows], values.dtype)
    np.testing.assert_array_equal(read, values)


def test_levels_written_in_blocks_read_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "BLOCK_ROWS", 2)
    ids, fine = pd.Index(["a", "b", "c,d", "e", "f"]), np.arange(5)
    results.write_table(tmp_path / "levels.csv", {"id": ids, "k2": fine % 2, "k5": fine})
    read = pd.read_csv(tmp_path / "levels.csv").to_dict("list")
    assert read == {"id": list(ids), "k2": [0, 1, 0, 1, 0], "k5": [0, 1, 2, 3, 4]}
