"""New samples and new nodes, without a new fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.data.errors import InputError

pytestmark = pytest.mark.sweep

OLD, NEW = slice(0, 90), slice(90, 120)


def rows_of(views, rows):
    return [view[rows] for view in views]


def accuracy_on_new(model, predicted, truth):
    """Each cluster stands for the commonest class among its fitted samples, and -1 for none."""
    classes = pd.Series(truth[OLD]).groupby(model.labels_).agg(lambda group: group.mode()[0])
    return np.mean(classes.reindex(predicted) == truth[NEW])


def test_new_samples_with_any_subset_of_the_views(view_method, data):
    model = view_method.make().fit(rows_of(data.views, OLD))
    first, second = rows_of(data.complete, NEW)
    for X in ([first, second], [first, None], [None, second], {"view_1": second}):
        assert accuracy_on_new(model, model.predict(X), data.truth) > 0.9


def test_views_and_columns_are_matched_by_name(method, data):
    frames = dict(zip("ab", (pd.DataFrame(v).add_prefix("c") for v in data.views), strict=True))
    model = method.fit(frames, data.adjacency)
    shuffled = {name: frames[name].iloc[:, ::-1] for name in "ba"}
    embedding = model.transform(shuffled, **method.graph(data.adjacency))
    assert_allclose(embedding, model.embedding_, atol=1e-5)


def test_new_nodes(graph_method, data):
    model = graph_method.fit(rows_of(data.views, OLD), data.adjacency[OLD, OLD])
    X, among, links = rows_of(data.views, NEW), data.adjacency[NEW, NEW], data.adjacency[NEW, OLD]
    for features, edges in [
        (X, {"adjacency": among}),
        (X, {"links": links}),
        (X, {"adjacency": among, "links": links}),
        (None, {"links": links}),
    ]:
        assert accuracy_on_new(model, model.predict(features, **edges), data.truth) > 0.9
    scaled = model.transform(X, adjacency=among * 1000, links=links * 1000)
    assert_allclose(scaled, model.transform(X, adjacency=among, links=links), atol=1e-5)


def test_a_model_of_edges_alone_places_new_nodes_by_their_links(graph_method, data):
    model = graph_method.fit(None, data.adjacency[OLD, OLD])
    predicted = model.predict(None, links=data.adjacency[NEW, OLD])
    assert accuracy_on_new(model, predicted, data.truth) > 0.85
    with pytest.raises(InputError, match="links"):
        model.predict(None, adjacency=data.adjacency[NEW, NEW])


def test_one_new_node_without_any_edge(graph_method, data):
    X = rows_of(data.complete, [7])
    for edges in ({"adjacency": np.zeros((1, 1))}, {"links": np.zeros((1, 120))}):
        assert_array_equal(graph_method.fitted.predict(X, **edges), data.truth[[7]])


def test_batches_are_corrected_in_fit_and_in_predict(method, data):
    shifts = np.random.default_rng(0).normal(0, 6, (3, 12))
    batch = np.arange(120) % 2
    X, graph = data.complete[0] + shifts[batch], method.graph(data.adjacency)
    model = method.fit(X, data.adjacency, batch=batch)
    assert np.mean(model.labels_ == data.truth) > 0.95
    assert_array_equal(model.predict(X, batch=batch, **graph), model.labels_)
    unseen = model.predict(data.complete[0] + shifts[2], batch=np.full(120, "new"), **graph)
    assert np.mean(unseen == data.truth) > 0.95
    with pytest.warns(UserWarning, match="fitted with batches"):
        model.predict(X, **graph)


def test_each_view_may_have_its_own_batches(view_method, data):
    rng = np.random.default_rng(0)
    batch = {"view_0": np.arange(120) % 2, "view_1": np.arange(120) // 40}
    X = [
        view + rng.normal(0, 6, (3, view.shape[1]))[labels]
        for view, labels in zip(data.views, batch.values(), strict=True)
    ]
    model = view_method.make().fit(X, batch=batch)
    assert np.mean(model.labels_ == data.truth) > 0.95
    singly = model.transform(rows_of(X, [3]), batch={name: b[[3]] for name, b in batch.items()})
    assert_allclose(singly, model.embedding_[[3]], atol=1e-4)
