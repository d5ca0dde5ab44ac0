"""Columns as surveys, shops and logs export them: dates, large numbers, scales, ticks, vectors."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.analysis import find_markers
from nearkin.data.errors import InputError
from nearkin.data.reading import Column, TableReading
from nearkin.ingest.columns.dates import from_days
from nearkin.ingest.columns.vectorizer import apply_table, fit_table
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions

N = 150
GROUPS = np.arange(N) % 3
AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree"]
AGREEMENT += ["Strongly agree"]


def fitted(cells, name="c"):
    """The features of one column beside a plain one, and what was decided."""
    frame = pd.DataFrame({"x": np.arange(len(cells)) / 7, name: cells})
    (view,), table, _ = fit_table("t", frame, "X", {}, ())
    return view.values[:, 1:], table


def applied(table, cells):
    (view,) = apply_table("t", pd.DataFrame({"x": 0.5, "c": cells}), "X", table)
    return view.values[:, 1:]


def dates_of(block):
    return list(from_days(block[:, 0]))


@pytest.mark.parametrize(
    ("form", "start", "end", "step"),
    [
        ("%d-%b-%y", "1940", "1999", "97D"),
        ("%m/%d/%y", "1925", "2019", "97D"),
        ("%d.%m.%y", "1995", "2045", "97D"),
        ("%y-%m-%d", "1985", "2005", "97D"),
        ("%b-%y", "2021", "2026", "MS"),
        ("%B %Y", "2021", "2026", "MS"),
        ("%Y-%m", "2021", "2026", "MS"),
        ("%b %d, %y", "2021", "2026", "17D"),
        ("%m/%d/%Y %I:%M:%S %p", "2024", "2025", "99991s"),
        ("%d/%m/%y %H:%M", "2024", "2025", "1999min"),
        ("%d %B %Y, %H:%M UTC", "2024", "2025", "1999min"),
        ("%Y-%m-%dT%H:%M:%S.%fZ", "2024", "2025", "99991s"),
        ("%Y/%m/%d %H:%M:%S+00", "2024", "2025", "99991s"),
    ],
)
def test_a_written_date_is_that_date_in_the_fit_and_alone(form, start, end, step):
    dates = pd.date_range(start, end, freq=step)
    block, table = fitted(dates.strftime(form))
    assert dates_of(block) == list(dates)
    for date in dates[[0, -1]]:
        assert dates_of(applied(table, [date.strftime(form)])) == [date]


def test_a_column_may_mix_ways_of_writing_a_date():
    cells = [
        "13/1/2024",
        "2/3/24",
        "2024-05-06T01:00+01:00",
        "Sept 7, 2024",
        "1/31/2024",
        "14/1/24",
    ]
    right = ["2024-01-13", "2024-03-02", "2024-05-06", "2024-09-07", "2024-01-31", "2024-01-14"]
    assert dates_of(fitted(cells)[0]) == list(pd.to_datetime(right))


@pytest.mark.parametrize("first", ["%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y"])
@pytest.mark.parametrize("later", ["%m/%d/%Y", "%d/%m/%y"])
def test_new_dates_that_show_their_order_are_read_in_it(first, later):
    dates = pd.date_range("2024", periods=60, freq="5D")
    table = fitted(dates.strftime(first))[1]
    assert dates_of(applied(table, dates.strftime(later))) == list(dates)


def test_new_dates_whose_order_nothing_shows_are_refused():
    table = fitted(pd.date_range("2024", periods=60).astype(str))[1]
    with pytest.raises(InputError, match="Write them as 2024-12-31"):
        applied(table, ["03/04/2024"])


@pytest.mark.parametrize(("day_first", "right"), [(True, "2024-04-03"), (False, "2024-03-04")])
def test_an_older_model_keeps_its_order(day_first, right):
    table = TableReading(("x", "c"), {"c": Column("date", day_first=day_first)})
    assert dates_of(applied(table, ["03/04/24"])) == [pd.Timestamp(right)]


@pytest.mark.parametrize("offset", [1e9, -1e12])
def test_an_offset_erases_no_difference(offset):
    rng = np.random.default_rng(0)
    plain = 10 * np.eye(3)[GROUPS] + rng.normal(size=(N, 3))
    X = plain + offset
    model = nearkin.MultiViewClustering(random_state=0).fit(X)
    assert adjusted_rand_score(GROUPS, model.labels_) == 1
    assert_array_equal(model.predict(X[:5]), model.labels_[:5])
    assert model.novelty(X[:20] + 40).min() > 0.95 > np.median(model.novelty(X))
    holed = X[:30].copy()
    holed[:, 0] = nan
    assert np.median(np.abs(model.impute(holed) - X[:30])[:, 0]) < 2
    far, near = (find_markers(values, GROUPS) for values in (X, plain))
    assert_allclose(far["effect"], near["effect"], atol=0.01)
    assert_allclose(far["mean"] - offset, near["mean"], atol=0.01)


def test_one_stray_zero_does_not_hide_an_offset():
    X = 1e9 + 10 * np.eye(3)[GROUPS] + np.random.default_rng(0).normal(size=(N, 3))
    X[0] = 0
    labels = nearkin.MultiViewClustering(random_state=0).fit_predict(X)
    assert adjusted_rand_score(GROUPS[1:], labels[1:]) == 1


def test_bursts_a_minute_apart_are_found_and_described():
    rng = np.random.default_rng(0)
    seconds = pd.to_timedelta(60 * GROUPS + rng.integers(6, size=N), "s")
    frame = pd.DataFrame({"seen": pd.Timestamp("2024-05-06") + seconds, "ms": rng.normal(50, 5, N)})
    model = nearkin.MultiViewClustering(random_state=0).fit(frame)
    assert adjusted_rand_score(GROUPS, model.labels_) == 1
    assert model.profiles(frame).query("column == 'seen'")["value"].nunique() == 3


@pytest.mark.parametrize(("name", "every"), [("size", 4), ("size", 20), ("size", N), ("price", 20)])
def test_a_999_in_one_measurement_is_not_erased_unasked(name, every, tmp_path):
    rng = np.random.default_rng(0)
    cells = np.where(np.arange(N) % every, rng.integers(15, 40, N), 999)
    pd.DataFrame({"x": rng.random(N), name: cells}).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=f"--missing-value 999.*--number-column {name}"):
        read_views([path], ReadOptions())
    (view,) = read_views([path], ReadOptions(number_columns=(name,))).dataset.views
    assert_array_equal(view.values[:, 1], cells)


def test_8_and_9_on_a_scale_of_five_are_doubted_together(tmp_path):
    rng = np.random.default_rng(0)
    cells = rng.choice([1, 2, 3, 4, 5, 8, 9], N)
    frame = pd.DataFrame({"x": rng.random(N), "q": cells, "of_nine": rng.integers(1, 10, N)})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"--missing-value 8 --missing-value 9.*column q\.$"):
        read_views([path], ReadOptions())
    (view,) = read_views([path], ReadOptions(missing_values=("8", "9"))).dataset.views
    assert_array_equal(np.isnan(view.values[:, 1]), cells > 5)


def test_negative_codes_are_gaps_together():
    cells = np.random.default_rng(0).choice([1, 2, 3, 4, 5, -8, -9], N)
    assert_array_equal(np.isnan(fitted(cells)[0][:, 0]), cells < 0)


def test_a_code_that_several_measurements_share_is_a_gap():
    values = np.random.default_rng(0).integers(15, 60, (N, 2))
    values[::4, 0] = values[::5, 1] = 999
    (view,), _, doubts = fit_table("t", pd.DataFrame(values, columns=["a", "b"]), "X", {}, ())
    assert not doubts
    assert_array_equal(np.isnan(view.values), values == 999)


def test_a_matrix_file_gets_the_codes_of_the_fit(tmp_path):
    values = np.random.default_rng(0).integers(1, 6, (N, 3))
    values[::9, 0] = 99
    pd.DataFrame(values, columns=list("abc")).to_csv(tmp_path / "t.csv", index=False)
    np.save(tmp_path / "t.npy", values)
    first = read_views([tmp_path / "t.csv"], ReadOptions()).dataset
    later = read_views([tmp_path / "t.npy"], ReadOptions(fitted=first.reading)).dataset
    assert_array_equal(later.views[0].values, np.where(values == 99, nan, values))


@pytest.mark.parametrize(
    "steps",
    [
        AGREEMENT,
        ["Disagree strongly", "Disagree a little", "Agree a little", "Agree strongly"],
        ["Very dissatisfied", "Somewhat dissatisfied", "Neutral", "Satisfied", "Very satisfied"],
        ["Extremely unlikely", "Unlikely", "Slightly unlikely", "Likely"],
        ["Not at all important", "Slightly important", "Very important", "Extremely important"],
        ["Very difficult", "Difficult", "Easy", "Very easy"],
        ["1 - Never", "2 - Rarely", "3 - Sometimes", "4 - Often", "5 - Always"],
        ["poor", "fair", "good", "very good", "excellent"],
    ],
)
def test_a_scale_in_words_is_counted_in_its_order(steps):
    positions = np.random.default_rng(0).integers(len(steps), size=N)
    with warnings.catch_warnings(action="error"):
        block, table = fitted([*np.array(steps)[positions], "Don't know"])
    assert_array_equal(block[:, 0], [*positions + 1, nan])
    assert applied(table, [steps[-1].upper()]) == len(steps)


@pytest.mark.parametrize("words", [["red", "green", "blue"], ["Agree", "Disagree", "Paris"]])
def test_other_words_have_no_order(words):
    assert fitted(words * 9)[1].column("c").kind == "category"


def test_an_ordered_category_is_counted_in_its_order():
    block, table = fitted(pd.Categorical([30, 10, 20] * 9, [30, 20, 10], ordered=True))
    assert list(block[:3, 0]) == [1, 3, 2]
    assert applied(table, [10]) == 3


def survey():
    rng = np.random.default_rng(0)
    steps = (2 * GROUPS[:, None] + rng.integers(-1, 2, (N, 4))).clip(0, 4)
    answers = pd.DataFrame(np.array(AGREEMENT)[steps]).add_prefix("q")
    boxes = {name: np.where(at == GROUPS, name, None) for at, name in enumerate(["Run", "Row"])}
    return answers, pd.DataFrame({**boxes, "age": rng.normal(40, 5, N)})


def test_a_survey_is_filled_and_described_in_its_own_words():
    answers, boxes = survey()
    views = {"answers": answers.iloc[3:], "boxes": boxes.iloc[:-3]}
    model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    filled = model.impute(views)
    assert filled["answers"].loc[0, "q0"] in AGREEMENT[:2]
    assert filled["answers"].loc[2, "q0"] in AGREEMENT[-2:]
    assert list(filled["boxes"].sort_index()["Run"].fillna("")) == list(boxes["Run"].fillna(""))
    assert set(model.profiles(views).query("column == 'q0'")["value"]) <= set(AGREEMENT)


@pytest.mark.parametrize("ticks", [["Run", "Row", "Ski"], [1, 1, 1], [1, 2, 3], [True] * 3])
def test_one_value_or_nothing_is_a_tick_and_an_empty_row_stays_absent(ticks):
    frame = pd.DataFrame(
        {f"q{at}": [ticks[at] if g == at else None for g in GROUPS] for at in range(3)}
    )
    frame.loc[N] = None
    (view,), table, _ = fit_table("t", frame.infer_objects(), "X", {}, ())
    assert_array_equal(view.values, [*np.eye(3)[GROUPS], [nan] * 3])
    (alone,) = apply_table("t", frame.iloc[:1].infer_objects(), "X", table)
    assert_array_equal(alone.values, [[1, 0, 0]])


@pytest.mark.parametrize("form", ["[{}, {}, {}]", "{},{},{}", "{} {} {}", "[ {}  {}\n {}]"])
def test_a_vector_in_a_cell_is_its_numbers_and_comes_back_as_a_vector(form):
    values = (np.eye(3)[GROUPS] + np.random.default_rng(0).normal(0, 0.05, (N, 3))).round(4)
    cells = [form.format(*row) for row in values]
    assert_array_equal(fitted(cells)[0], values)
    frame = pd.DataFrame({"x": GROUPS + values[:, 0] / 9, "c": [None, *cells[1:]]})
    filled = nearkin.MultiViewClustering(3, random_state=0).fit(frame).impute(frame)
    assert_allclose(fitted(list(filled["c"]))[0], values, atol=0.3)


def test_vectors_that_were_fitted_as_text_may_come_as_lists():
    values = (np.eye(3)[GROUPS] + np.random.default_rng(0).normal(0, 0.05, (N, 3))).round(4)
    lists = pd.DataFrame({"x": GROUPS + values[:, 0] / 9, "c": values.tolist()})
    model = nearkin.MultiViewClustering(3, random_state=0).fit(lists.astype({"c": str}))
    assert_array_equal(model.predict(lists), model.labels_)
    filled = model.impute(lists.assign(c=[None, *lists["c"][1:]]))
    assert_allclose(np.stack(filled["c"]), values, atol=0.3)


def test_packed_flags_are_a_vector_and_numbered_answers_are_not():
    flags = np.random.default_rng(0).integers(2, size=(N, 12))
    assert_array_equal(fitted([",".join(map(str, row)) for row in flags])[0], flags)
    assert fitted(["1;2", "2;3", "3;1", "4;2", "1;4"] * 9)[1].column("c").kind == "list"


def test_new_samples_are_read_without_the_reasons():
    table = fitted([*range(30), "refused", "refused"])[1]
    blank = replace(table, columns={"c": replace(table.column("c"), reason="")})
    with pytest.warns(UserWarning, match="no number"):
        assert np.isnan(applied(blank, ["lost", "gone"])).all()


def test_an_anonymous_model_without_its_rare_levels_predicts_and_fills(tmp_path):
    answers, boxes = survey()
    frame = answers.join(boxes).assign(town=["Lone", *np.array(["A1", "B2", "C3"])[GROUPS[1:]]])
    model = nearkin.MultiViewClustering(3, random_state=0).fit(frame)
    model.save(tmp_path / "m.nearkin", anonymous=True)
    loaded = nearkin.load(tmp_path / "m.nearkin")
    assert_array_equal(loaded.predict(frame.iloc[1:]), model.labels_[1:])
    holed = frame.assign(town=frame["town"].mask(frame.index.isin([3, 4])))
    with pytest.warns(UserWarning, match="never saw"):
        assert list(loaded.impute(holed)["town"][:5]) == list(frame["town"][:5])


def test_an_anonymous_model_fills_in_no_placeholder(tmp_path):
    steps = np.array(AGREEMENT)[np.r_[2, 2, np.array([0, 1, 4])[GROUPS[2:]]]]
    steps[GROUPS == 1] = np.resize(["Disagree", "Agree"], N // 3)  # Their mean is the rare step.
    frame = pd.DataFrame(np.eye(3)[GROUPS] + np.random.default_rng(0).normal(0, 0.05, (N, 3)))
    frame = frame.add_prefix("x").assign(q=steps, town=[f"T{row // 3}" for row in range(N)])
    nearkin.MultiViewClustering(3, random_state=0).fit(frame).save(
        path := tmp_path / "m.nearkin", anonymous=True
    )
    filled = nearkin.load(path).impute(frame.assign(q=None, town=None))
    assert set(filled["q"]) <= set(AGREEMENT) - {AGREEMENT[2]}
    assert filled["town"].isna().all()


def test_a_constant_with_a_few_gaps_is_no_tick_and_a_lone_flag_is():
    assert fitted(np.where(np.arange(N) % 9, 2, nan))[1].column("c").kind == "number"
    assert_array_equal(fitted(np.where(GROUPS, nan, 1))[0][:, 0], GROUPS == 0)


def test_a_first_column_of_vectors_is_no_ids(tmp_path):
    vectors = np.random.default_rng(0).random((N, 3)).tolist()
    pd.DataFrame({"v": vectors, "x": GROUPS}).to_csv(path := tmp_path / "t.csv", index=False)
    assert read_views([path], ReadOptions()).dataset.views[0].columns == ("v_0", "v_1", "v_2", "x")
