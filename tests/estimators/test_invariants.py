"""What holds for every fit of every estimator."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

pytestmark = pytest.mark.sweep


def test_finds_easy_clusters_and_numbers_them_by_falling_size(method, data):
    labels = method.fitted.labels_
    assert np.mean(labels == data.truth) > 0.95
    assert (np.diff(np.bincount(labels)) <= 0).all()


def test_attributes_come_from_the_same_path_as_predictions(method, data):
    model, graph = method.fitted, method.graph(data.adjacency)
    probabilities = model.predict_proba(data.views, **graph)
    assert_array_equal(model.predict(data.views, **graph), model.labels_)
    assert_allclose(model.transform(data.views, **graph), model.embedding_, atol=1e-5)
    assert_allclose(probabilities.max(axis=1), model.confidence_, atol=1e-5)
    assert_allclose(probabilities.sum(axis=1), 1)


def test_choices_are_plain_values(method):
    model = method.fitted
    assert json.dumps(model.choices_, allow_nan=False)
    assert list(model.choices_["views"]) == model.view_names_ == ["view_0", "view_1"]
    assert model.n_clusters_ == model.choices_["n_clusters"] == 3
    assert model.n_clusters_scores_ == {}


def test_views_predict_the_same_singly_and_in_a_batch(view_method, data):
    model, views = view_method.fitted, data.views
    singly = [model.transform([view[[row]] for view in views])[0] for row in range(15)]
    assert_allclose(singly, model.embedding_[:15], atol=1e-4)


def test_the_same_seed_gives_the_same_result_and_y_is_ignored(method, data):
    again = clone(method.fitted)
    assert not hasattr(again, "labels_")
    embedding = again.fit_transform(data.views, data.truth, **method.graph(data.adjacency))
    assert_array_equal(embedding, method.fitted.embedding_)
    assert_array_equal(again.confidence_, method.fitted.confidence_)


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_generator_is_a_seed(default_method, data, generator):
    graph = default_method.graph(data.adjacency)
    models = [default_method.make(random_state=generator(3)) for _ in range(2)]
    assert_array_equal(*(model.fit_transform(data.views, **graph) for model in models))


def test_sparse_views_with_a_mask_equal_dense_views_with_nan(method, data):
    views = [sparse.csr_matrix(view) for view in data.complete]
    model = method.fit(views, data.adjacency, present=data.present)
    assert_array_equal(model.labels_, method.fitted.labels_)
    assert_allclose(model.confidence_, method.fitted.confidence_, atol=1e-3)


@pytest.mark.parametrize(
    ("preparation", "width", "rate"), [("words", 200, 0.1), ("counts", 30, 3), ("amounts", 8, 3)]
)
def test_dense_equals_sparse(default_method, data, preparation, width, rate):
    rng = np.random.default_rng(0)
    means = rng.gamma(1, rate, (3, width))[data.truth] * rng.uniform(0.5, 1.5, (120, 1))
    counts = rng.poisson(means)
    first, second = (
        default_method.fit(X, data.adjacency) for X in (counts, sparse.coo_array(counts))
    )
    assert first.choices_["views"]["view_0"]["preparation"] == preparation
    assert_array_equal(first.labels_, second.labels_)
    assert_allclose(first.confidence_, second.confidence_, atol=1e-3)


def test_frames_are_joined_on_their_ids_in_order_of_first_appearance(view_method, data):
    ids = np.array([f"s{row}" for row in range(120)])
    first, second = (pd.DataFrame(view, ids).dropna() for view in data.views)
    model = view_method.make().fit({"rna": first, "protein": second[::-1]})
    assert model.view_names_ == ["rna", "protein"]
    assert model.sample_ids_.tolist() == [*first.index, *ids[::5][::-1]]
    assert adjusted_rand_score(pd.Series(model.labels_, model.sample_ids_)[ids], data.truth) > 0.9


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda a: a * 1e-60, id="tiny weights"),
        pytest.param(lambda a: a * 1e60, id="huge weights"),
        pytest.param(sparse.triu, id="one direction"),
        pytest.param(sparse.tril, id="the other direction"),
        pytest.param(lambda a: a.toarray() > 0, id="dense and boolean"),
        pytest.param(lambda a: (a + sparse.eye_array(120)).astype(np.int32), id="integer loops"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_scale_direction_and_storage_of_edges_do_not_matter(graph_method, data, change):
    model = graph_method.fit(data.views, change(data.adjacency))
    assert_allclose(model.embedding_, graph_method.fitted.embedding_, atol=1e-4)


def test_repeated_edges_add_up(graph_method, data):
    edges = data.adjacency.tocoo()
    twice = np.r_[: edges.nnz, np.flatnonzero((edges.row + edges.col) % 3 == 0)]
    repeated = sparse.coo_array((edges.data[twice], (edges.row[twice], edges.col[twice])))
    listed, summed = (graph_method.fit(data.views, a) for a in (repeated, repeated.toarray()))
    assert_array_equal(listed.embedding_, summed.embedding_)
    assert not np.allclose(listed.embedding_, graph_method.fitted.embedding_, atol=1e-3)


def test_inputs_are_never_changed(method, data):
    table, words = data.views[0].astype(np.float32), sparse.csr_array(data.complete[1].clip(0))
    table[1::7, 3] = np.nan
    adjacency = sparse.csr_array(sparse.triu(data.adjacency) + sparse.eye_array(120))
    arrays = [table, words.data, words.indices, adjacency.data, adjacency.indices]
    before = [array.copy() for array in arrays]
    model = method.fit([table, words], adjacency)
    for call in (model.predict, model.impute, model.imputation_error, model.diagnose):
        call([table, words], **method.graph(adjacency))
    for array, copy in zip(arrays, before, strict=True):
        assert_array_equal(array, copy)


def test_a_pickled_model_predicts_the_same(method, data):
    graph, copy = method.graph(data.adjacency), pickle.loads(pickle.dumps(method.fitted))
    assert_array_equal(
        copy.predict_proba(data.views, **graph), method.fitted.predict_proba(data.views, **graph)
    )


@pytest.mark.parametrize("call", ["predict", "transform", "impute", "imputation_error", "diagnose"])
def test_an_unfitted_model_says_so(method, data, call):
    with pytest.raises(NotFittedError):
        getattr(method.make(), call)(data.views, **method.graph(data.adjacency))
