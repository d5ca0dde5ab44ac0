"""Dask arrays: the same method, learned on a sample and applied a block at a time."""

from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.data.errors import InputError
from nearkin.estimators import fitting as sampling
from nearkin.ingest import blocks
from nearkin.ingest.convert import as_dataset
from nearkin.preprocessing import projection

da = pytest.importorskip("dask.array")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "FEWEST_ROWS", 1)
    monkeypatch.setattr(sampling, "FEWEST_ROWS", 1)
    monkeypatch.setattr(projection, "BATCH_ROWS", 5)


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 60)
    monkeypatch.setattr(blocks, "MEMORY_BYTES", 1000)


def model():
    return nearkin.MultiViewClustering(3, random_state=0)


def test_data_that_fits_the_sample_gives_the_result_in_memory(data):
    chunked = [da.from_array(data.views[0], (50, 5)), da.from_array(data.views[1], (17, -1))]
    whole, in_blocks = model().fit(data.views), model().fit(chunked)
    assert_array_equal(in_blocks.embedding_, whole.embedding_)
    for method in ("predict", "predict_proba", "transform"):
        lazy = getattr(whole, method)(chunked)
        assert lazy.numblocks[0] > 1
        assert_allclose(lazy.compute(), getattr(whole, method)(data.views), atol=1e-4)
    assert_array_equal(whole.impute(chunked)[1], whole.impute(data.views)[1])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_a_sample_is_learned_and_every_row_assigned(container, data, small_memory, tmp_path):
    X = [da.from_array(data.complete[0], (25, -1)).map_blocks(container), data.complete[1]]
    fitted = model().fit(X, present=data.present)
    assert fitted.choices_["settings"]["voting_samples"] == 60
    assert isinstance(fitted.embedding_, np.memmap)
    assert_array_equal(fitted.labels_, data.truth)
    fitted.save(tmp_path / "model.nearkin")
    loaded = nearkin.load(tmp_path / "model.nearkin")
    assert_array_equal(loaded.predict(X, present=data.present), loaded.labels_)


def test_clusters_are_numbered_by_their_sizes_in_all_the_data(plant, small_memory):
    for seed in range(3):
        data = plant(sizes=(41, 40, 39), seed=seed)
        fitted = model().fit(da.from_array(data.complete[1], 30))
        assert_array_equal(fitted.labels_, data.truth)
        assert_array_equal(fitted.predict(data.complete[1]), data.truth)


def test_lazy_views_are_joined_by_id(data, small_memory):
    anndata = pytest.importorskip("anndata")
    ids = np.array([f"s{row}" for row in range(120)])
    parts = zip(data.complete, (np.arange(100), np.arange(119, 19, -1)), strict=True)
    X = [
        anndata.AnnData(da.from_array(view[rows], (30, -1)), pd.DataFrame(index=ids[rows]))
        for view, rows in parts
    ]
    fitted = model().fit(X)
    assert_array_equal(pd.Series(fitted.labels_, fitted.sample_ids_)[ids], data.truth)


def test_the_sample_holds_a_rare_batch_and_a_rare_view(small_memory):
    X, rows = da.ones((5000, 2), chunks=(1000, 2)), np.arange(5000)
    present = np.c_[rows >= 0, rows > 4996]
    sample = sampling.learning_sample(
        as_dataset([X, X], present=present, batch=rows < 4, lazy=True)
    )
    assert sample.views[1].present.sum() == 3
    assert (sample.views[0].batch == "True").sum() == 4
    assert len(sample) < 70


def test_a_graphs_features_go_through_a_file(data, small_memory):
    X = [da.from_array(view, (50, -1)) for view in data.views]
    assert isinstance(as_dataset(X).views[0].values, np.memmap)
    fitted = nearkin.GraphClustering(3, random_state=0).fit(X, adjacency=data.adjacency)
    assert adjusted_rand_score(data.truth, fitted.labels_) == 1


def test_a_bad_row_is_named_wherever_it_lies(data, small_memory):
    data.complete[0][97, 3] = np.inf
    with pytest.raises(InputError, match="infinity, in row 97, column 3"):
        model().fit(da.from_array(data.complete[0], (25, -1)))


def test_wrong_columns_are_refused_before_anything_is_computed(data):
    with pytest.raises(InputError, match="has 20 features"):
        model().fit(data.complete[0]).predict(da.from_array(data.complete[1]))


def test_faiss_takes_one_core_in_each_of_dasks_threads():
    def threads(placed):
        return np.full(len(placed.positions), faiss.omp_get_max_threads())

    predictor = model().fit(np.eye(6, 2) + np.arange(6)[:, None]).result_.predictor
    dataset = as_dataset(da.ones((6, 2), chunks=3), lazy=True)
    with ThreadPoolExecutor(2, initializer=faiss.omp_set_num_threads, initargs=(4,)) as pool:
        counts = predictor.answer(threads, dataset).compute(pool=pool)
    assert (counts == 1).all()
