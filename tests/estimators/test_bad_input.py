"""Bad input gets one error that names the cause, before any training."""

import numpy as np
import pytest
from scipy import sparse

from nearkin.data.errors import InputError


def untrainable(method, n_clusters=3, **parameters):
    model = method.make(n_clusters, **parameters)
    if "callback" in model.get_params():
        model.set_params(callback=lambda epoch: pytest.fail("Training began."))
    return model


def with_cell(view, value):
    view = view.copy()
    view[7, 2] = value
    return view


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b: [a, b[:-1]], "different lengths"),
        (lambda a, b: [a, with_cell(b, np.inf)], "infinity, in row 7, column 2"),
        (lambda a, b: sparse.csr_array(with_cell(a, -np.inf)), "infinity, in row 7, column 2"),
        (lambda a, b: [a, b * np.nan], "'view_1' has no observed value"),
        (lambda a, b: [a, b[:, :0]], "0 feature"),
    ],
)
def test_bad_views(method, data, spoil, message):
    with pytest.raises(InputError, match=message):
        untrainable(method).fit(spoil(*data.complete), **method.graph(data.adjacency))


def test_more_clusters_than_samples(method, data):
    with pytest.raises(InputError, match=r"too few samples .* 121 clusters"):
        untrainable(method, 121).fit(data.views, **method.graph(data.adjacency))


def test_views_that_nothing_connects(method, data):
    half = np.arange(120) < 60
    within_halves = data.adjacency.toarray() * (half == half[:, None])
    with pytest.raises(InputError, match="No sample or edge connects"):
        untrainable(method).fit(
            data.complete, present=np.c_[half, ~half], **method.graph(within_halves)
        )


def test_a_thin_overlap_gets_a_warning(method, data):
    rows = np.arange(120)
    present = np.c_[rows < 65, rows >= 60]
    with pytest.warns(UserWarning, match="overlap is thin: at most 5 samples"):
        method.fit(data.complete, sparse.csr_array((120, 120)), present=present)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a[:, :-1], "must be square"),
        (lambda a: a[:-1, :-1], "there are 120 samples"),
        (lambda a: a * np.nan, "NaN or infinite"),
        (lambda a: a * np.inf, "NaN or infinite"),
    ],
)
def test_bad_graphs(graph_method, data, spoil, message):
    with pytest.raises(InputError, match=message):
        untrainable(graph_method).fit(data.views, adjacency=spoil(data.adjacency))


def test_a_graph_passed_by_position(graph_method, data):
    with pytest.raises(InputError, match="adjacency=adjacency"):
        untrainable(graph_method).fit(data.views, data.adjacency)


@pytest.mark.parametrize("adjacency", [np.zeros((9, 9)), np.eye(9)], ids=["empty", "only loops"])
def test_neither_edges_nor_features(graph_method, adjacency):
    with pytest.raises(InputError, match="neither edges nor features"):
        untrainable(graph_method).fit(None, adjacency=adjacency)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("n_clusters", value) for value in (0, 2.5, "many", True, None)),
        ("random_state", "seed"),
    ],
)
def test_bad_common_parameters(method, data, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        untrainable(method, **{name: value}).fit(data.views, **method.graph(data.adjacency))


def test_every_parameter_is_checked(method, data):
    for name in method.make().get_params():
        with pytest.raises(InputError, match=f"{name} must be"):
            method.make(**{name: -1}).fit(data.views, **method.graph(data.adjacency))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"view_weights": [1]}, "1 entries for 2 views"),
        ({"view_weights": {"rna": 1}}, "names 'rna'"),
        ({"preparation": ["raw", "boiled"]}, "preparation must be"),
    ],
)
def test_bad_overrides(default_method, data, parameters, message):
    with pytest.raises(InputError, match=message):
        default_method.make(**parameters).fit(data.views, **default_method.graph(data.adjacency))


def test_nothing_left_to_count(default_method, data):
    no_trust = {"graph_trust": 0} if default_method.takes_graph else {}
    model = default_method.make(view_weights=0, **no_trust)
    with pytest.raises(InputError, match="weight 0"):
        model.fit(data.views, **default_method.graph(data.adjacency))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b: [a, b[:, 1:]], "19 features, but the model is expecting 20"),
        (lambda a, b: {"lipids": a}, "Unknown view 'lipids'"),
    ],
)
def test_new_data_of_another_shape(method, data, spoil, message):
    with pytest.raises(InputError, match=message):
        method.fitted.predict(spoil(*data.complete), **method.graph(data.adjacency))


@pytest.mark.parametrize(
    ("links", "message"),
    [(np.ones((4, 119)), "new by fitted nodes"), (-np.ones((4, 120)), "negative")],
)
def test_bad_links(graph_method, data, links, message):
    with pytest.raises(InputError, match=message):
        graph_method.fitted.predict([view[:4] for view in data.complete], links=links)
