import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from scipy import sparse


def relative_error(filled, given, complete):
    gaps = np.isnan(given)
    by_mean = np.nanmean(given, axis=0) - complete
    return np.linalg.norm((filled - complete)[gaps]) / np.linalg.norm(by_mean[gaps])


def test_gaps_are_filled_within_range_and_observed_values_are_kept(method, data):
    views = data.views
    views[1][np.random.default_rng(0).random(views[1].shape) < 0.1] = np.nan
    views = [views[0] * 1000 + 5e4, views[1]]
    complete = [data.complete[0] * 1000 + 5e4, data.complete[1]]
    filled = method.fit(views, data.adjacency).impute(views, **method.graph(data.adjacency))
    for result, given, truth in zip(filled, views, complete, strict=True):
        assert_array_equal(result[~np.isnan(given)], given[~np.isnan(given)])
        assert (result >= np.nanmin(given, axis=0)).all()
        assert (result <= np.nanmax(given, axis=0)).all()
        assert relative_error(result, given, truth) < 0.85


def test_frames_come_back_as_frames_over_all_ids(view_method, data):
    ids = [f"s{row}" for row in range(120)]
    frames = {
        name: pd.DataFrame(view, ids).add_prefix(name).dropna()
        for name, view in zip("ab", data.views, strict=True)
    }
    model = view_method.make().fit(frames)
    for name, filled in model.impute(frames).items():
        assert filled.index.tolist() == model.sample_ids_.tolist()
        assert filled.notna().all(axis=None)
        pd.testing.assert_frame_equal(filled.loc[frames[name].index], frames[name])


def test_values_in_masked_rows_are_never_used(method, data):
    junk = [sparse.csr_array(np.nan_to_num(view, nan=1e6)) for view in data.views]
    graph = method.graph(data.adjacency)
    model = method.fit(junk, data.adjacency, present=data.present)
    filled = model.impute(junk, present=data.present, **graph)
    for result, expected in zip(filled, method.fitted.impute(data.views, **graph), strict=True):
        np.testing.assert_allclose(result, expected, atol=0.05)


def test_filled_rows_are_in_the_units_of_their_batch(default_method, data):
    batch = np.arange(120) % 2
    views, graph = data.views, default_method.graph(data.adjacency)
    views[0] += 50 * batch[:, None]
    model = default_method.fit(views, data.adjacency, batch=batch)
    filled = model.impute(views, batch=batch, **graph)[0] - 50 * batch[:, None]
    assert relative_error(filled, data.views[0], data.complete[0]) < 0.7


def test_the_error_estimate_tells_a_predictable_view_from_noise(method, data):
    views = {"signal": data.complete[0], "more": data.complete[1]}
    views["noise"] = np.random.default_rng(0).normal(size=(120, 20))
    model = method.fit(views, data.adjacency)
    errors = model.imputation_error(views, **method.graph(data.adjacency))
    assert all(0.3 < error < 0.85 for error in errors["signal"].values())
    assert all(0.95 < error < 1.3 for error in errors["noise"].values())


def test_one_view_has_no_error_for_rows(view_method, data):
    X = data.complete[0]
    errors = view_method.make().fit(X).imputation_error(X)["view_0"]
    assert errors["rows"] is None
    assert errors["cells"] < 0.85
