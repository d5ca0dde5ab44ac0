"""Each type of column, read alike from a file and from a DataFrame, and again for new samples."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.data.errors import InputError
from nearkin.ingest.columns.dates import from_days
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = 120
nan = np.nan
rng = np.random.default_rng(0)
SCALE = rng.integers(1, 6, N)
AMOUNTS = rng.gamma(4, 1, N).round(2)
DAYS = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D"))
FIRST = ["Ann", "Bob", "Cem", "Dee", "Eva", "Fay", "Gus", "Hal", "Ida", "Jo", "Kai", "Lee"]
LAST = ["Smith", "Van Dyke", "Okafor", "Li", "Rossi", "Novak", "Kim", "Berg", "Diaz", "Roy"]
PEOPLE = [(first, last) for first in FIRST for last in LAST]
WORDS = ["river", "bank", "loan", "water", "money", "fish", "rate", "boat", "tax", "shore"]
PROSE = [f"The {a} of a {b}, with some {c}" for a, b, c in rng.choice(WORDS, (N, 3))]
LISTS = [list(rng.choice(WORDS[:5], rng.integers(1, 4), replace=False)) for _ in range(N)]


def with_every(cells, step, cell):
    return [cell if row % step == 0 else own for row, own in enumerate(cells)]


@pytest.fixture(params=["frame", "file"])
def read(request, tmp_path):
    """The data set of a table with an id, a plain number and the given columns."""

    def read(**columns):
        frame = pd.DataFrame({"id": [f"s{row}" for row in range(N)], "x": AMOUNTS, **columns})
        if request.param == "frame":
            return as_dataset({"t": frame})
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read_views([tmp_path / "t.csv"], ReadOptions()).dataset

    return read


KINDS = {
    "money": ([f"${1000 * amount:,.2f}" for amount in AMOUNTS], "number"),
    "levels": (rng.choice(["low", "high"], N), "category"),
    "a count with an open end": (rng.choice(["0", "1", "2", "3+"], N), "category"),
    "ranges": (rng.choice(["<18", "18-65", ">65"], N), "category"),
    "titres": (["1:10", "1:20", "1:40", "1:80"] * 30, "category"),
    "two bounds": (rng.choice(["<18", ">=18"], N), "category"),
    "levels with commas": (rng.choice(["Yes, often", "Yes, once", "No, never"], N), "category"),
    "long levels": (rng.choice(["I agree with it", "I do not agree with it"], N), "category"),
    "answers": ([";".join(own) for own in LISTS], "list"),
    "answers with commas": ([", ".join(own) for own in LISTS], "list"),
    "numbered answers": ([",".join(str(len(a) + ord(a[0]) % 5) for a in x) for x in LISTS], "list"),
    "lists": ([list(map(str, own)) for own in LISTS], "list"),
    "prose": (PROSE, "text"),
    "titles": ([text.title() for text in PROSE], "text"),
    "chinese": (["".join(rng.choice(list("河银行贷款水钱鱼船税"), 9)) for _ in range(N)], "text"),
    "names": ([f"Dr. {first} {last}" for first, last in PEOPLE], "name"),
    "names with commas": ([f"{last}, {first}" for first, last in PEOPLE], "name"),
    "e-mail": ([f"{first}.{last[:2]}@mail.example.org" for first, last in PEOPLE], "name"),
    "streets": ([f"{len(a)} {a} {b} Road, Leeds" for a, b in PEOPLE], "name"),
    "codes": ([f"ab-{row}x-cd-{row}y-ef" for row in range(N)], "name"),
    "tickets": ([f"PC {row}" if row % 4 == 1 else 7000 + row for row in range(N)], "name"),
    "pressures": ([f"{100 + row % 50}/{60 + row % 23}" for row in range(N)], "name"),
    "months": (DAYS.dt.to_period("M"), "date"),
    "records": ([{"row": row} for row in range(N)], "name"),
    "account numbers": (rng.integers(10**8, 10**9, N), "name"),
}


@pytest.mark.parametrize(("cells", "kind"), KINDS.values(), ids=KINDS)
def test_the_type_of_a_column(cells, kind, read):
    table = read(c=cells).reading.tables["t"]
    assert (table.id_column, table.column("c").kind) == ("id", kind)


NUMBERS = {
    "99 on a scale": (with_every(SCALE, 9, 99), with_every(SCALE, 9, nan)),
    "98 and 99": (with_every(with_every(SCALE, 9, 99), 18, 98), with_every(SCALE, 9, nan)),
    "one -999": (with_every(1e4 * AMOUNTS, N, -999), with_every(1e4 * AMOUNTS, N, nan)),
    "a real 99": (np.arange(N) % 100, np.arange(N) % 100),
    "a price of 99": ([9, 19, 29, 99] * 30, [9, 19, 29, 99] * 30),
    "below a limit": (with_every(AMOUNTS, 3, "<0.3"), with_every(AMOUNTS, 3, 0.15)),
    "above a limit": (with_every(AMOUNTS, 9, "> 20"), with_every(AMOUNTS, 9, 20)),
    "no limit named": (with_every(SCALE, 4, "<LOD"), with_every(SCALE, 4, 0.5)),
    "minutes": ([f"{row // 60}:{row % 60:02}" for row in range(N)], range(N)),
    "around an hour": (
        [f"1:00:{s:02}" for s in range(60)] + ["59:30"] * 60,
        [*range(3600, 3660)] + [3570] * 60,
    ),
    "as pandas writes them": (
        list(map(str, DAYS - DAYS.min())),
        (DAYS - DAYS.min()).dt.days * 86_400,
    ),
    "a few over a minute": (with_every(AMOUNTS, 40, "1:02.5"), with_every(AMOUNTS, 40, 62.5)),
    "a spreadsheet's error": (with_every(AMOUNTS, 4, "#DIV/0!"), with_every(AMOUNTS, 4, nan)),
    "a stray word": (with_every(SCALE, N, "rotary"), with_every(SCALE, N, nan)),
    "a word on a scale": (with_every(SCALE, 4, "no idea"), with_every(SCALE, 4, nan)),
    "a common word": (with_every(AMOUNTS, 4, "refused"), with_every(AMOUNTS, 4, nan)),
}


@pytest.mark.parametrize(("cells", "expected"), NUMBERS.values(), ids=NUMBERS)
def test_untidy_numbers_are_read_alike_singly_and_in_the_fit(cells, expected, read):
    fitted = read(c=cells)
    assert_allclose(fitted.views[0].values[:, 1], expected)
    alone = as_dataset(pd.DataFrame({"c": cells[:1], "x": 1.0}), reading=fitted.reading)
    assert_allclose(alone.views[0].values, [[1, expected[0]]])


@pytest.mark.parametrize(
    "form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_become_days_and_a_doubtful_one_is_read_as_in_the_fit(form, read):
    def written(days):
        return days.dt.strftime(form) if form else days

    fitted = read(visit_date=written(DAYS))
    assert list(from_days(fitted.views[0].values[:, 1])) == list(DAYS)
    new = pd.DataFrame({"x": 1.0, "visit_date": written(pd.Series([pd.Timestamp("2024-02-03")]))})
    assert as_dataset(new, reading=fitted.reading).views[0].values[0, 1] == 45325


def test_a_number_that_may_be_a_code_stops_the_command_until_it_is_settled(tmp_path):
    frame = pd.DataFrame({"x": AMOUNTS, "age": with_every(rng.integers(18, 80, N), 8, 99)})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"'age'.*--missing-value 99.*--number-column age"):
        read_views([path], ReadOptions())
    for options, n_gaps in ({"missing_values": ("99",)}, 15), ({"number_columns": ("age",)}, 0):
        (view,) = read_views([path], ReadOptions(**options)).dataset.views
        assert np.isnan(view.values).sum() == n_gaps
    with pytest.warns(UserWarning, match="99 may be a code"):
        as_dataset(frame)


def test_counts_and_intensities_are_left_as_they_are():
    counts = rng.negative_binomial(0.3, 0.3 / (0.3 + rng.lognormal(0, 2, 3000)), (60, 3000))
    for values in counts, rng.integers(10**9, 10**10, (30, 20)):
        assert_array_equal(as_dataset(pd.DataFrame(values).add_prefix("g")).views[0].values, values)


def test_a_code_holds_for_a_column_that_lacked_it_in_the_fit(read):
    reading = read(a=with_every(SCALE, 9, 99), b=SCALE, age=np.arange(N)).reading
    new = as_dataset(pd.DataFrame({"x": [1], "a": 2, "b": 99, "age": 99}), reading=reading)
    assert_array_equal(new.views[0].values, [[1, 2, nan, 99]])
    bare = as_dataset(np.array([[1, 2, 99, 99]]), reading=reading)
    assert_array_equal(bare.views[0].values, new.views[0].values)


def test_a_word_for_a_gap_holds_where_it_fills_a_column(read):
    (view,) = read(a=with_every(AMOUNTS, 3, "Filtered"), b=["Filtered"] * (N - 1) + [2]).views
    assert_array_equal(view.values[-2:, 2], [nan, 2])


def test_each_answer_is_a_feature(read):
    cells = with_every([";".join(sorted(own)) for own in LISTS], 50, None)
    (view,) = read(c=cells).views
    assert view.columns == ("x", *(f"c={word}" for word in sorted(WORDS[:5])))
    assert_array_equal(view.values[1, 1:], [word in LISTS[1] for word in sorted(WORDS[:5])])
    assert np.isnan(view.values[0, 1:]).all()


def test_levels_match_whatever_their_case_and_an_unseen_one_is_a_counted_gap(read):
    reading = read(c=["New York", "aa", "Aa"] * 40).reading
    new = pd.DataFrame({"x": 1.0, "c": ["NEW  york ", "Aa", "aa", "Paris", "Paris", None]})
    with pytest.warns(UserWarning, match=r"'c': 2 of its cells .* never saw \('Paris'\)"):
        values = as_dataset(new, reading=reading).views[0].values[:, 1:]
    assert_array_equal(values, [[0, 1, 0], [1, 0, 0], [0, 0, 1], *[[nan] * 3] * 3])


def test_spellings_of_a_level_are_one_in_the_fit_too(read):
    (view,) = read(c=["Male", "Male", "male ", "MALE", "Female", "Female"] * 20).views
    assert view.columns == ("x", "c=Female", "c=Male")
    assert view.values[:, 2].sum() == 80


def test_new_rows_raise_no_doubt_about_what_the_fit_decided(read):
    columns = {name: cells for name, (cells, _) in KINDS.items()}
    fitted = read(**columns)
    rows = pd.DataFrame({"x": AMOUNTS, **columns}).iloc[[7], ::-1]
    with warnings.catch_warnings(action="error"):
        new = as_dataset(rows, reading=fitted.reading)
    for view, own in zip(new.views, fitted.views, strict=True):
        assert (view.name, view.columns) == (own.name, own.columns)
        assert abs(view.values - own.values[[7]]).max() < 1e-9


def test_a_row_without_values_is_kept_and_named():
    with pytest.warns(UserWarning, match="no value in any view: '1'"):
        dataset = as_dataset(pd.DataFrame({"a": ["y", None, "n"], "b": [1, nan, 2]}))
    assert list(dataset.views[0].present) == [True, False, True]


def test_classes_are_no_feature_and_incomes_are_no_ids():
    frame = pd.DataFrame(
        {"income": rng.permutation(90_000)[:N] + 9000, "x": AMOUNTS, "label": SCALE}
    )
    assert as_dataset(frame).views[0].columns == ("income", "x")


@pytest.mark.parametrize("form", ["{} kg", "{}mg/l", "{} °C"])
def test_numbers_may_share_a_unit(form, read):
    dataset = read(amount=[None, *map(form.format, AMOUNTS[1:])])
    assert_allclose(dataset.views[0].values[:, -1], [nan, *AMOUNTS[1:]])


def test_words_among_numbers_with_a_unit_are_named_in_the_fit():
    with pytest.warns(UserWarning, match=r"12 of its cells .*'refused'"):
        as_dataset(
            pd.DataFrame({"x": SCALE, "w": with_every(map("{} kg".format, AMOUNTS), 10, "refused")})
        )


def test_a_number_in_another_unit_is_not_taken_for_the_fitted_one():
    reading = as_dataset(pd.DataFrame({"x": SCALE, "w": [f"{a} kg" for a in AMOUNTS]})).reading
    with pytest.warns(UserWarning, match="'150 lb'"):
        new = as_dataset(pd.DataFrame({"x": [1, 2], "w": ["70 kg", "150 lb"]}), reading=reading)
    assert_array_equal(new.views[0].values[:, 1], [70, nan])
    with pytest.raises(InputError, match=r"X.iloc\[\[0\]\]"):
        as_dataset(pd.Series({"x": 1, "w": "70 kg"}, name=0), reading=reading)


@pytest.mark.parametrize("X", ["a.csv", ["a.csv", "data/b.tsv"], {"rna": "a.h5ad"}])
def test_the_names_of_files_are_not_clustered(X):
    with pytest.raises(InputError, match="names files"):
        as_dataset(X)
