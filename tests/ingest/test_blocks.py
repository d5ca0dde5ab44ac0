"""What is read in blocks is what the ordinary readers give."""

from dataclasses import replace
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest.blocks import is_lazy, load
from nearkin.ingest.formats import parquet, scverse
from nearkin.ingest.read import read_graph, read_views
from nearkin.ingest.read_options import ReadOptions
from nearkin.numerics.rows import dense

pytest.importorskip("dask")
anndata, zarr = pytest.importorskip("anndata"), pytest.importorskip("zarr")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Writing zarr")

VALUES = np.random.default_rng(0).poisson(1, (36, 5)).astype(np.float32)
IDS, COLUMNS = [f"s{row}" for row in range(36)], list("abcde")
FRAME = pd.DataFrame(VALUES, pd.Index(IDS), COLUMNS)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(scverse, "CHUNK_CELLS", 60)
    monkeypatch.setattr(parquet, "FOLDER_BYTES", 0)


def read(path, **options):
    study = read_views([path], ReadOptions(**options), lazy=True)
    assert is_lazy(study.dataset)
    return replace(study, dataset=load(study.dataset))


def check(study, ids=IDS):
    (view,) = study.dataset.views
    assert_array_equal(dense(view.values), VALUES)
    assert (list(study.dataset.ids), list(view.columns)) == (ids, COLUMNS)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_anndata(kind, container, tmp_path):
    obs = pd.DataFrame({"donor": ["p", "q"] * 18}, IDS)
    adata = anndata.AnnData(VALUES + 1, obs, FRAME.T[[]], layers={"counts": container(VALUES)})
    getattr(adata, f"write_{kind}")(path := tmp_path / f"cells.{kind}")
    check(study := read(path, backed=True, layer="counts", batch="donor"))
    assert list(study.dataset.views[0].batch[:2]) == ["p", "q"]


def test_mudata_that_is_too_large_comes_in_blocks_unasked(tmp_path, monkeypatch):
    parts = {"rna": anndata.AnnData(FRAME), "adt": anndata.AnnData(FRAME[:9:-1].add_prefix("p"))}
    pytest.importorskip("mudata").MuData(parts).write(tmp_path / "cells.h5mu")
    monkeypatch.setattr(scverse, "memory", lambda: 100)
    rna, adt = read(tmp_path / "cells.h5mu").dataset.views
    assert_array_equal(adt.values[10:], rna.values[10:])
    assert not adt.present[:10].any()


@pytest.mark.parametrize("backed", [False, True])
def test_raw_and_what_a_mudata_holds_itself(backed, tmp_path):
    adata = anndata.AnnData(FRAME[["a"]] + 1)
    adata.raw = anndata.AnnData(FRAME)
    mdata = pytest.importorskip("mudata").MuData({"rna": adata})
    mdata.obsm["X_joint"], mdata.obsp["links"] = VALUES[:, :2], sparse.eye(36, k=1, format="csr")
    mdata.write(path := tmp_path / "cells.h5mu")
    check(read_views([path], ReadOptions(backed=backed, layer="raw")))
    dataset = read_graph(path, [], ReadOptions(backed=backed, obsm="X_joint")).dataset
    assert [view.values.tolist() for view in dataset.views] == [VALUES[:, :2].tolist()]
    assert dataset.adjacency.nnz == 35


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_files_of_an_old_anndata(version, tmp_path):
    with h5py.File(path := tmp_path / "old.h5ad", "w") as file:
        file["X"] = VALUES
        for axis, names in {"obs": IDS, "var": COLUMNS}.items():
            if version == "0.6":
                file[axis] = np.array(names, [("index", "S4")])
                continue
            group = file.create_group(axis)
            group["_index"] = np.array(names, h5py.string_dtype())
            group.attrs.update({"_index": "_index", "column-order": []})
            group.attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
    for backed in (False, True):
        check(read_views([path], ReadOptions(backed=backed)))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_a_lost_chunk_is_not_read_as_zeros(container, tmp_path):
    anndata.AnnData(container(VALUES)).write_zarr(path := tmp_path / "cells.zarr")
    folder = path / ("X" if container is np.asarray else "X/data")
    next(file for file in folder.rglob("0*") if file.is_file()).unlink()
    with pytest.raises(InputError, match=r"lacks the chunk.*--unlisted zero"):
        read(path)
    assert not dense(read(path, unlisted="zero").dataset.views[0].values).any()


def test_a_zarr_array_in_any_chunks(tmp_path):
    zarr.create_array(tmp_path / "x.zarr", data=VALUES.T, chunks=(2, 7))
    assert_array_equal(read(tmp_path / "x.zarr", transpose=True).dataset.views[0].values, VALUES)
    whole = read_views([tmp_path / "x.zarr"], ReadOptions()).dataset
    assert_array_equal(whole.views[0].values, VALUES.T)


def write_parts(frame, folder):
    folder.mkdir()
    for part in range(12):
        frame.iloc[3 * part : 3 * part + 3].to_parquet(folder / f"part.{part}.parquet")
    return folder


@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        pytest.param(FRAME, IDS, id="index"),
        pytest.param(FRAME.reset_index(names="sample_id"), IDS, id="column"),
        pytest.param(FRAME.assign(id=range(5, 41)).set_axis(range(36)), None, id="numbers"),
        pytest.param(FRAME.set_axis(np.arange(36)[::-1].copy()), list(range(36)), id="no ids"),
    ],
)
def test_a_parquet_folder(frame, ids, tmp_path):
    folder = write_parts(frame.assign(kind=["u", "v"] * 18, grade=1), tmp_path / "rna")
    check(study := read(folder, label_column="grade"), ids or list(map(str, range(5, 41))))
    assert (list(study.metadata["kind"][:2]), study.labels.iloc[0]) == (["u", "v"], "1")


@pytest.mark.parametrize("backed", [False, True])
def test_a_folder_that_spark_wrote_reads_as_one_file(backed, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "FOLDER_BYTES", 10**6)
    prices = [Decimal(row) / 4 for row in range(36)]
    frame = pd.DataFrame({"id": IDS, "price": prices, "vector": list(VALUES[:, :2])})
    frame.loc[3, "vector"], folder = None, tmp_path / "sales"
    frame.assign(year=np.repeat([2023, 2024], 18)).to_parquet(folder, partition_cols=["year"])
    (folder / "_temporary").mkdir()
    frame.to_parquet(folder / "_temporary" / "part-0.parquet")
    dataset = read_views([folder], ReadOptions(backed=backed)).dataset
    assert list(dataset.ids) == IDS
    assert dataset.views[0].columns == ("price", "vector_0", "vector_1", "year")
    expected = np.c_[np.arange(36) / 4, VALUES[:, :2], np.repeat([2023, 2024], 18)]
    expected[3, 1:3] = np.nan
    assert_array_equal(dataset.views[0].values, expected)


def test_a_null_is_a_gap(tmp_path):
    folder = write_parts(FRAME.astype("Int32").mask(FRAME > 2), tmp_path / "rna")
    assert_array_equal(np.isnan(read(folder).dataset.views[0].values), VALUES > 2)


def test_a_folder_of_different_tables_is_refused(tmp_path):
    FRAME.add_prefix("p").to_parquet(write_parts(FRAME, tmp_path / "all") / "protein.parquet")
    with pytest.raises(InputError, match=r"protein\.parquet and part\.0\.parquet differ"):
        read(tmp_path / "all")
