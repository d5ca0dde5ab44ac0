"""Samples with no evidence, or unlike anything fitted, get no cluster."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

import nearkin


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=700)
    numbers = rng.normal(size=(700, 6)) + 5 * np.eye(3, 6)[kinds]
    table = pd.DataFrame(numbers, columns=list("abcdef"))
    table["income"] = 30_000 * np.exp(0.3 * kinds + rng.normal(0, 0.2, 700))
    table["region"] = np.array(["north", "south", "east"])[kinds]
    return nearkin.MultiViewClustering(3, random_state=0).fit(table[:300]), table[300:].copy()


def test_a_far_group_is_unassigned_and_novel(method, data, tmp_path):
    is_far, graph = np.arange(len(data.truth)) < 10, method.graph(data.adjacency)
    views = [view + 40 * is_far[:, None] for view in data.views]
    method.fitted.cut(5).save(tmp_path / "model")
    for model in (method.fitted, nearkin.load(tmp_path / "model")):
        assert_array_equal(model.predict(views, **graph) == -1, is_far)
        assert_array_equal(model.predict_proba(views, **graph).sum(axis=1).round(), ~is_far)
        assert roc_auc_score(is_far, model.novelty(views, **graph)) == 1
    assert not method.fitted.unassigned_


def test_known_kinds_are_assigned_and_their_novelty_is_even(customers):
    model, new = customers
    holed = new.mask(np.random.default_rng(0).random(new.shape) < 0.2)
    assert np.mean(model.predict(new) == -1) <= 0.02
    assert np.mean(model.predict(holed) == -1) <= 0.02
    assert np.quantile(model.novelty(new), [0.25, 0.75]) == pytest.approx([0.25, 0.75], abs=0.15)


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_other_units_are_named(customers, factor):
    model, new = customers
    with pytest.warns(UserWarning, match=r"in the columns 'income'\. Check their units"):
        labels = model.predict(new.assign(income=new["income"] * factor))
    assert np.mean(labels == -1) > 0.75


def test_a_row_without_its_numbers_is_unassigned(customers):
    model, new = customers
    new = new[:3].copy()
    new.iloc[1, :-1] = np.nan
    assert (model.predict(new) == -1).tolist() == [False, True, False]


def test_a_fitted_outlier_keeps_its_cluster_and_an_empty_row_has_none(data):
    X = data.complete[0].copy()
    X[0], X[1] = 500, np.nan
    with pytest.warns(UserWarning):
        model = nearkin.MultiViewClustering(3, random_state=0).fit(X)
        assert_array_equal(model.predict(X), model.labels_)
    assert {why: rows.tolist() for why, rows in model.unassigned_.items()} == {
        "have no value that counts": [1]
    }
    assert model.confidence_[1] == 0
    assert all(labels[1] == -1 for labels in model.result_.labels_by_level().values())


def test_shallow_cells_of_known_kinds_are_assigned():
    rng = np.random.default_rng(0)
    kinds = np.arange(400) % 3
    counts = rng.poisson(rng.gamma(0.5, 1, (3, 300))[kinds] * rng.lognormal(0, 0.3, (400, 1)))
    model = nearkin.MultiViewClustering(3, random_state=0).fit(counts[:300])
    shallow = rng.binomial(counts[300:], 0.25)
    assert np.mean(model.predict(shallow) == model.predict(counts[300:])) > 0.9


def test_nodes_that_nothing_ties_to_a_cluster(graph_method, data):
    adjacency = sparse.block_diag([data.adjacency, np.zeros((2, 2)), np.ones((3, 3))], "csr")
    model = graph_method.fit(None, adjacency)
    assert [rows.tolist() for rows in model.unassigned_.values()] == [[120, 121], [122, 123, 124]]
    assert_array_equal(model.predict(None, adjacency=adjacency), model.labels_)
    links = np.zeros((2, 125))
    links[0, np.flatnonzero(model.labels_ == 1)[:5]] = 1
    assert model.predict(None, links=links).tolist() == [1, -1]


@pytest.mark.parametrize("n_fitted", [120, 300])
def test_new_texts_of_known_topics_are_assigned(n_fitted):
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(3000, 0.2), 4)
    counts = rng.multinomial(150, topics[np.arange(n_fitted + 200) % 4])
    model = nearkin.MultiViewClustering(4, random_state=0).fit(counts[:n_fitted])
    assert np.mean(model.predict(counts[n_fitted:]) == -1) <= 0.02
