import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.impute import KNNImputer

from nearkin import GraphClustering, MultiViewClustering, load
from nearkin.evaluation import make_planted_graph, make_planted_views, score, simulate_missing
from nearkin.numerics.rows import dense

pytestmark = pytest.mark.sweep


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


def test_blocks_do_not_change_what_is_filled(data, monkeypatch):
    views = data.views
    views[1][::7, 2] = np.nan
    model = MultiViewClustering(3, random_state=0).fit(views)
    whole = model.impute(views)
    monkeypatch.setattr("nearkin.model.imputation.imputer.BLOCK_CELLS", 256 * 7)
    for result, expected in zip(model.impute(views), whole, strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_a_small_spread_far_from_zero_is_filled_as_well(data):
    views = [data.views[0] + 1e9, data.views[1]]
    filled = MultiViewClustering(3, random_state=0).fit(views).impute(views)[0]
    assert relative_error(filled - 1e9, data.views[0], data.complete[0]) < 0.7


def test_a_view_wider_than_its_samples_is_filled_and_judged():
    complete, _ = make_planted_views(80, 3, n_features=2100, paired=1, random_state=0)
    views, _ = simulate_missing(complete, removed=0.15, random_state=0)
    model = MultiViewClustering(3, random_state=0).fit(views)
    error = relative_error(model.impute(views)[0], views[0], complete[0])
    assert error < 0.85
    assert model.imputation_error(views)["view_0"]["rows"] == pytest.approx(error, abs=0.07)


def test_many_views_are_filled_by_a_model_that_grows_linearly(tmp_path):
    complete, labels = make_planted_views(
        200, 4, n_views=16, n_features=8, paired=1, random_state=0
    )
    views, _ = simulate_missing(complete, removed=0.4, random_state=0)
    sizes = []
    for count in (8, 16):
        model = MultiViewClustering(4, random_state=0).fit(views[:count])
        model.save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 2.1 * sizes[0]
    assert score(labels, model.labels_)["acc"] > 0.95
    assert relative_error(load(tmp_path / "model").impute(views)[0], views[0], complete[0]) < 0.8
    two_views = model.predict({"view_3": complete[3], "view_9": complete[9]})
    assert score(labels, two_views)["acc"] > 0.8


def test_the_error_estimate_does_not_flatter_noise_among_many_views():
    views, _ = make_planted_views(100, 3, n_views=8, n_features=30, paired=1, random_state=0)
    views[0] = np.random.default_rng(0).normal(size=(100, 30))
    views, _ = simulate_missing(views, removed=0.3, random_state=0)
    model = MultiViewClustering(3, view_weights=1, random_state=0).fit(views)
    errors = model.imputation_error(views)
    assert errors["view_0"]["rows"] > 0.97 and errors["view_1"]["rows"] < 0.9


def test_empty_cells_of_a_node_table_are_filled_from_the_edges():
    # One graph's error has a deviation of 0.04.
    assert np.mean([error_of_filling_from_edges(seed) for seed in range(3)]) < 0.5


def error_of_filling_from_edges(seed):
    _, adjacency, labels = make_planted_graph(300, 3, inside=0.7, random_state=seed)
    rng = np.random.default_rng(seed)
    truth = pd.DataFrame({"party": np.array(list("abc"))[labels], "age": rng.normal(size=300)})
    truth["income"] = labels + rng.normal(0, 0.2, 300)
    hidden = rng.random(300) < 0.3
    table = truth.assign(party=truth["party"].mask(hidden), income=truth["income"].mask(hidden))
    table.loc[~hidden & (rng.random(300) < 0.2), "age"] = np.nan
    model = GraphClustering(3, random_state=0).fit(table, adjacency=adjacency)
    filled = model.impute(table, adjacency=adjacency)
    vote = (adjacency @ (np.eye(3)[labels] * ~hidden[:, None])).argmax(axis=1)
    recovered = (filled["party"] == truth["party"])[hidden].mean()
    assert recovered >= (vote == labels)[hidden].mean() - 0.02
    errors = {
        name: relative_error(*(t[name].to_numpy() for t in (filled, table, truth)))
        for name in ("income", "age")
    }
    assert errors["income"] < 0.55 and errors["age"] < 1.1  # The edges say nothing of age.
    return errors["income"]


def test_a_new_batch_is_centred_on_all_its_samples(data):
    batch = np.arange(120) % 2
    model = MultiViewClustering(3, random_state=0).fit(data.complete, batch=batch)
    views = [data.complete[0][:60].copy(), data.complete[1][:60] + 1]
    filled = []
    for n_absent in (1, 40):
        views[0][:n_absent] = np.nan
        filled.append(model.impute(views, batch=["new"] * 60)[0][0])
    np.testing.assert_allclose(*filled, atol=1e-3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_model_keeps_no_original_row_and_fills_single_rows(container, tmp_path):
    complete, _ = make_planted_views(150, 3, n_views=3, paired=1, random_state=0)
    _, present = simulate_missing(complete, removed=0.3, random_state=0)
    views = list(map(container, complete))
    MultiViewClustering(3, random_state=0).fit(views, present=present).save(tmp_path / "model")
    model = load(tmp_path / "model")
    for kept, rows in zip(model.result_.reference.views, complete, strict=True):
        means = dense(kept.values[kept.present])
        assert 3 * len(means) <= len(rows)
        assert np.isclose(means[:, None], rows, atol=1e-5).sum(axis=2).max() <= 1
    new = [np.full_like(complete[0][:20], np.nan), complete[1][:20], complete[2][:20]]
    filled = model.impute(new)[0]
    np.testing.assert_allclose(model.impute([view[:1] for view in new])[0], filled[:1], atol=1e-4)
    truth = complete[0][:20]
    assert np.linalg.norm(filled - truth) < 0.85 * np.linalg.norm(complete[0].mean(axis=0) - truth)


def test_a_mean_is_never_the_one_observed_cell_of_its_group():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(90, 1)) + rng.normal(size=(90, 40))
    table[rng.random(table.shape) < 0.7] = np.nan
    (kept,) = MultiViewClustering(2, random_state=0).fit(table).result_.reference.views
    assert np.isclose(kept.values[:, None], table, atol=1e-6).sum() <= 1


def test_absent_rows_of_a_mostly_empty_view_follow_the_level_of_another():
    rng = np.random.default_rng(0)
    complete = list(rng.uniform(0.1, 0.9, (1, 90, 1)) + rng.normal(0, 0.2, (2, 90, 300)))
    views = [np.where(rng.random(view.shape) < 0.8, np.nan, view) for view in complete]
    views[0][:15] = np.nan
    ours = MultiViewClustering(2, random_state=0).fit(views).impute(views)[0]
    peers = KNNImputer().fit_transform(np.hstack(views))[:, :300]
    errors = [np.linalg.norm((filled - complete[0])[:15]) for filled in (ours, peers)]
    assert errors[0] < errors[1]


def test_cells_of_uncorrelated_columns_are_filled_from_their_group():
    rng = np.random.default_rng(0)
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    complete = corners[rng.integers(4, size=200)] + rng.normal(0, 0.1, (200, 3))
    table = complete.copy()
    table[np.arange(30), np.arange(30) % 3] = np.nan
    filled = MultiViewClustering(4, random_state=0).fit(table).impute(table)
    assert relative_error(filled, table, complete) < 0.3


def test_a_wild_cell_does_not_spoil_the_rest_of_its_row(data):
    model = MultiViewClustering(3, random_state=0).fit(data.complete[0])
    new = data.complete[0].copy()
    new[:, 0], new[::2, 1:4] = 1e4, np.nan
    assert relative_error(model.impute(new), new, data.complete[0]) < 1


def test_empty_cells_of_a_wide_table_follow_groups_that_outnumber_the_factors():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(40, 80)).repeat(7, axis=0) + rng.normal(0, 0.1, (280, 80))
    gaps = rng.random(truth.shape) < 0.05
    given = np.where(gaps, np.nan, truth)
    filled = MultiViewClustering(2, random_state=0).fit(given).impute(given)
    assert np.std((filled - truth)[gaps]) < 0.25


def test_a_kind_of_node_that_never_has_a_view_is_not_given_one():
    rng = np.random.default_rng(0)
    groups = np.arange(120) % 2
    is_film = np.arange(120) < 80
    adjacency = (rng.random((120, 120)) < 0.3) * (groups == groups[:, None])
    genres = np.where(is_film[:, None], rng.normal(3 * groups[:, None], size=(120, 4)), np.nan)
    genres[:5] = np.nan
    graph = {"adjacency": adjacency * 1.0, "node_kind": np.where(is_film, "film", "user")}
    model = GraphClustering(2, target_kind="user", random_state=0).fit(genres, **graph)
    assert np.array_equal(np.isfinite(model.impute(genres, **graph)).all(axis=1), is_film)
