import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin.data.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

nan = np.nan
MICE = [f"m{n}" for n in range(6)]


def dense(view):
    return view.values.toarray() if sparse.issparse(view.values) else view.values


@pytest.fixture
def long(measured):
    """Two views, the second without two of the mice."""
    wide = measured(MICE, ["a1", "a2", "b1", "b2"])
    wide.iloc[4:, 2:] = nan
    rows = wide.rename_axis(index="sample", columns="feature").stack().dropna()
    frame = rows.rename("value").reset_index()
    return wide, frame.assign(view=frame["feature"].str[0], group=frame["sample"] < "m3")


@pytest.mark.parametrize(
    "columns",
    [
        ["sample", "feature", "view", "value"],
        ["view", "group", "feature", "sample", "value"],
        ["value", "feature", "sample"],
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_a_long_table_gives_the_wide_one(columns, index, long, views):
    wide, frame = long
    frame[columns].to_csv("x.csv", index=index)
    study = views("x.csv")
    assert [v.name for v in study.dataset.views] == (["a", "b"] if "view" in columns else ["x"])
    assert_array_equal(np.hstack([view.values for view in study.dataset.views]), wide)
    if "group" in columns:
        assert list(study.metadata["group"]) == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    "names", [["patient", "test", "result"], ["mouse", "protein", "abundance"], ["id", "k", "mg"]]
)
def test_one_usual_name_is_enough(names, long, views):
    wide, frame = long
    frame.iloc[:, :3].set_axis(names, axis=1).to_csv("x.csv", index=False)
    assert_array_equal(views("x.csv").dataset.views[0].values, wide)


def test_a_long_table_may_have_one_sample(long, views):
    wide, frame = long
    frame[["view", "sample", "feature", "value"]][:4].to_csv("x.csv", index=False)
    assert_array_equal(np.hstack([view.values for view in views("x.csv").dataset.views]), wide[:1])


def test_without_usual_names_the_columns_must_be_given(long, views):
    wide, frame = long
    frame.iloc[:, :3].set_axis(["who", "what", "mg"], axis=1).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match="--long who,what,mg"):
        views("x.csv")
    assert_array_equal(views("x.csv", long="who,what,3").dataset.views[0].values, wide)
    assert len(views("x.csv", long="none").dataset) == len(frame)


def test_a_grid_among_other_columns_is_not_taken_for_samples(long, views):
    frame = long[1].set_axis(["who", "what", "mg", "lab", "ill"], axis=1)
    pd.concat([frame.assign(visit=1), frame.assign(visit=2)]).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match="--long who,what,mg"):
        views("x.csv")
    random = np.random.default_rng(0)
    survey = {name: random.choice(list("abcde"), 100) for name in ("job", "town")}
    pd.DataFrame(survey | {"pay": random.random(100)}).to_csv("x.csv", index=False)
    assert len(views("x.csv").dataset) == 100


@pytest.mark.parametrize(("slip", "message"), [("A", "'A' and 'a'"), ("a.", "only the sample")])
def test_a_misspelt_view_raises_a_doubt(slip, message, long, views, recwarn):
    _, frame = long
    frame.loc[0, "view"] = slip
    frame.to_csv("x.csv", index=False)
    views("x.csv")
    assert any(message in str(warning.message) for warning in recwarn)


def test_what_an_unlisted_pair_means(write, views):
    rows = "a,x,1\na,y,2\nb,x,3\n"
    counts, values = (write(f"{n}.csv", f"id,gene,{n}\n{rows}") for n in ("count", "value"))
    assert_array_equal(dense(views(counts).dataset.views[0]), [[1, 2], [3, 0]])
    with pytest.warns(UserWarning, match="read as 0.*--unlisted missing"):
        views(values)
    assert_array_equal(dense(views(values, unlisted="missing").dataset.views[0])[1], [3, nan])


@pytest.mark.parametrize("turned", [False, True])
def test_missing_values_are_gaps_in_views_and_not_in_classes(turned, write, views):
    frame = pd.DataFrame({"x": ["0.0", 2.5, "Filtered"], "y": [-999, 1, 3], "kind": [0, 1, 0]})
    frame = frame.set_axis(["s1", "s2", "s3"]).assign(z=1.5)
    (frame.T if turned else frame).to_csv("x.csv")
    sheet = write("s.csv", "id,dead\ns1,0\ns2,1\ns3,Filtered\n")
    options = {"missing_values": ("0", "-999", "Filtered"), "label_column": "kind"}
    study = views("x.csv", metadata=sheet, transpose=turned, **options)
    assert_array_equal(study.dataset.views[0].values[:, :2], [[nan, nan], [2.5, 1], [nan, 3]])
    assert list(study.labels) == list("010")
    assert_array_equal(study.metadata["dead"], [0, 1, nan])


@pytest.mark.parametrize("log", [False, True])
def test_zeros_that_look_like_gaps_are_named(log, views):
    random = np.random.default_rng(0)
    values = random.normal(20, 1, (40, 10))
    gaps = random.random(values.shape) < 0.2
    np.save("x.npy", np.where(gaps, 0, values if log else 2**values))
    with pytest.warns(UserWarning, match="look like gaps.*--missing-value 0"):
        views("x.npy")
    assert_array_equal(
        np.isnan(views("x.npy", missing_values=("0",)).dataset.views[0].values), gaps
    )


@pytest.mark.parametrize("save", [np.savez, lambda n, x: sparse.save_npz(n, sparse.csr_array(x))])
def test_rows_of_zeros_are_named_and_can_be_absent(save, views):
    counts = np.random.default_rng(0).poisson(3, (30, 12))
    np.save("a.npy", counts)
    counts[[4, 9]] = 0
    save("b.npz", counts)
    with pytest.warns(UserWarning, match="all zero.*'4', '9'.*--for b.npz:zero-rows=absent"):
        views("a.npy", "b.npz")
    present = views("a.npy", "b.npz", per_file=("b.npz:zero-rows=absent",)).dataset.presence()
    assert np.argwhere(~present).tolist() == [[4, 1], [9, 1]]
    assert views("a.npy", "b.npz", zero_rows="keep").dataset.presence().all()


def test_survival_and_batch_columns_reach_no_view(measured, views):
    known = {"months": np.arange(6.5, 12), "status": ["1:DECEASED", "0:LIVING"] * 3, "run": 1}
    measured(MICE, "xy").assign(**known).to_csv("a.csv")
    measured(MICE, "uv").assign(**known).T.to_csv("b.csv")
    study = views("a.csv", "b.csv", time_column="months", event_column="status", batch="run")
    assert [view.columns for view in study.dataset.views] == [("x", "y"), ("u", "v")]
    assert list(study.metadata["months"]) == list(known["months"])
    assert list(study.metadata["status"]) == known["status"]
    with pytest.raises(InputError, match=r"--time-column.*'days'"):
        views("a.csv", time_column="days")


def test_twins_by_case_or_spaces_get_a_note(write, views, graph):
    table = write("x.csv", "id,x,town\n" + "a,1,New York\nb,2,newyork\nc,3,Rome\n")
    edges = write("e.csv", "from,to\nAnn,Bo\nann,Cy\n")
    sheet = write("s.csv", "id,sex\na,M\nb,m\n")
    notes = " ".join(views(table, metadata=sheet).notes + graph(edges).notes)
    for twins in ("whatever their case", "'M' and 'm'", "'Ann' and 'ann'"):
        assert twins in notes


def test_the_order_of_json_keys_changes_nothing(write, views):
    rows = {"b": [2, 1], "10": [3], "a": [1], "9": [2, 3]}
    first, second = (
        views(write("x.json", json.dumps(dict(list(rows.items())[::step])))).dataset
        for step in (1, -1)
    )
    assert first.ids.equals(second.ids)
    assert_array_equal(dense(first.views[0]), dense(second.views[0]))
