import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, eye_array, issparse

from nearkin.data.errors import InputError
from nearkin.evaluation import simulate_missing
from nearkin.evaluation.missing import hide_views
from nearkin.ingest.convert import as_dataset


def make_views(n_views, n_samples=60):
    return list(np.random.default_rng(0).random((n_views, n_samples, 3)) + 1)


@given(st.integers(2, 5), st.integers(0, 10), st.integers(0, 99))
def test_paired_samples_keep_all_views_and_the_rest_one_each_in_turn(n_views, tenths, seed):
    _, present = simulate_missing(make_views(n_views), paired=tenths / 10, random_state=seed)
    complete = present.all(axis=1)
    assert complete.sum() == 6 * tenths
    assert (present[~complete].sum(axis=1) == 1).all()
    assert np.ptp(present.sum(axis=0)) <= 1


@given(st.integers(2, 5), st.integers(0, 5), st.integers(0, 99))
def test_removed_takes_its_share_of_each_view_and_leaves_each_sample_one(n_views, tenths, seed):
    _, present = simulate_missing(make_views(n_views), removed=tenths / 10, random_state=seed)
    assert ((~present).sum(axis=0) == 6 * tenths).all()
    assert present.any(axis=1).all()


@pytest.mark.parametrize("gaps", [{"paired": 0.5}, {"removed": 0.3}])
def test_the_seed_draws_the_gaps_and_earlier_gaps_stay(gaps):
    views = make_views(3)
    views[2][:20] = np.nan
    first, again, other = (simulate_missing(views, **gaps, random_state=s)[1] for s in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert not first[:20, 2].any()
    assert first.any(axis=1).all()


def test_each_container_comes_back_with_only_the_hidden_rows_erased():
    dense, sparse, framed = make_views(3)
    views = {"dense": dense.copy(), "sparse": csr_array(sparse), "frame": pd.DataFrame(framed)}
    hidden, present = simulate_missing(views, removed=0.5, random_state=0)
    assert issparse(hidden["sparse"])
    np.testing.assert_array_equal(hidden["dense"], np.where(present[:, [0]], dense, np.nan))
    np.testing.assert_array_equal(hidden["sparse"].toarray(), sparse * present[:, [1]])
    pd.testing.assert_frame_equal(
        hidden["frame"], pd.DataFrame(np.where(present[:, [2]], framed, np.nan))
    )
    np.testing.assert_array_equal(views["dense"], dense)
    np.testing.assert_array_equal(views["sparse"].toarray(), sparse)


def test_frames_are_joined_by_id():
    first = pd.DataFrame({"x": [1.0, 2, 3]}, index=list("abc"))
    second = pd.DataFrame({"y": [4.0, 2, 1]}, index=list("dba"))
    hidden, present = simulate_missing([first, second], paired=1)
    assert hidden[1]["y"].fillna(0).to_dict() == {"a": 1, "b": 2, "c": 0, "d": 4}
    assert present.tolist() == [[True, True], [True, True], [True, False], [False, True]]


def test_the_nodes_of_a_graph_can_lose_their_only_view():
    dataset = as_dataset(make_views(1), adjacency=eye_array(60, k=1))
    (view,) = hide_views(dataset, removed=0.9, random_state=0).views
    assert view.present.sum() == 6
    assert np.isnan(view.values[~view.present]).all()


@pytest.mark.parametrize(
    ("views", "gaps", "cause"),
    [
        (make_views(2), {}, "exactly one"),
        (make_views(2), {"paired": 0.5, "removed": 0.1}, "exactly one"),
        (make_views(2), {"paired": 50}, "from 0 to 1"),
        (make_views(2), {"removed": np.nan}, "from 0 to 1"),
        (make_views(3), {"removed": 0.7}, "every sample must keep a view"),
        (make_views(1), {"paired": 0.5}, "two or more"),
        (make_views(1)[0], {"paired": 0.5}, "a list or a dict"),
    ],
)
def test_bad_input_names_its_cause(views, gaps, cause):
    with pytest.raises(InputError, match=cause):
        simulate_missing(views, **gaps)
