import bz2
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin.data.errors import InputError
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table
from nearkin.output.results import write_table

nan = np.nan
CLEAN = "id,dose,count,sex\n007,0.5,1200,m\nNA,-1234.5,3,f\nJosé,,22000,f\n7,2.25,15,m\n"
IDS = ["007", "NA", "José", "7"]
VALUES = [[0.5, 1200, 0, 1], [-1234.5, 3, 1, 0], [nan, 22000, 1, 0], [2.25, 15, 0, 1]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def beside(*cells):
    """The clean table behind another column."""
    return "".join(f"{cell},{row}\n" for cell, row in zip(cells, CLEAN.split(), strict=True))


SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "mark and title": "\ufeffTrial 4\n" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("-1234.5", '"-1,234.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "title": "Results of trial 4, spring\n\n" + CLEAN,
    "title with many commas": "Doses, counts, sexes, and more, in May\n" + CLEAN,
    "title in a spreadsheet": "Results,,,\n,,,\n" + CLEAN,
    "groups above the header": "Who,Measured,,Known\n" + CLEAN,
    "comments": "# made today\n" + CLEAN.replace("NA,", "# a, b, c, d\nNA,"),
    "header in a comment": "# " + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("NA,", "\n,,,\n  \nNA,") + ",,,\n",
    "spare separators": CLEAN.replace("\n", ",\n"),
    "spare separators below the header": CLEAN.replace("m\n", "m,\n").replace("f\n", "f,\n"),
    "spaces and quotes": CLEAN.replace(",m", ', "m"').replace("dose", " dose "),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "totals": CLEAN + "Total,-1231.75,23218,\n",
    "means": CLEAN + "Mean,-410.6,5804.5,\n",
    "money": CLEAN.replace("1200", '"$1,200"').replace(",15", ",15 €"),
    "percentages": CLEAN.replace("0.5", "50%").replace("2.25", "225 %"),
    "row numbers of R": beside('""', '"1"', '"2"', '"3"', '"4"'),
    "row numbers twice": beside(",X", "1,1", "2,2", "3,3", "4,4"),
    "row numbers after a filter": beside("Unnamed: 0", 9, 2, 5, 0).replace("id", "patient"),
    "more ids": beside("visit_id", 1, 1, 2, 2),
    "unnamed ids": CLEAN.removeprefix("id"),
    "unnamed ids and an empty row": CLEAN.removeprefix("id") + ",-,-,\n",
    "header of R": CLEAN.removeprefix("id,"),
    **{gap: CLEAN.replace(",,", f",{gap},") for gap in ("NA", "n/a", "#N/A", "null", " - ", "?")},
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_table(text, write, views, monkeypatch):
    # Some blocks are sound, and some not.
    monkeypatch.setattr("nearkin.ingest.formats.delimited.BLOCK", 24)
    dataset = views(write("trial.txt", text)).dataset
    assert list(dataset.ids) == IDS
    assert dataset.views[0].columns == ("dose", "count", "sex=f", "sex=m")
    assert_array_equal(dataset.views[0].values, VALUES)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("trial.CSV.gz", gzip.compress(CLEAN.encode()), {}),
        ("trial.tsv.bz2", bz2.compress(CLEAN.replace(",", "\t").encode()), {}),
        ("trial.csv", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("trial.txt", ("Title\n" + CLEAN).encode("utf-16"), {"encoding": "utf-16"}),
    ],
    ids=["gzip", "bzip2", "cp1252", "utf-16"],
)
def test_compression_and_encodings(name, content, options, write, views):
    dataset = views(write(name, content), **options).dataset
    assert (list(dataset.ids), dataset.views[0].name) == (IDS, "trial")
    assert_array_equal(dataset.views[0].values, VALUES)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("shape", [(8, 2), (30, 7), (5, 120)])
def test_what_pandas_writes_comes_back_to_the_last_digit(shape, index, header, separator, views):
    values = np.random.default_rng(0).standard_normal(shape)
    values[0, 0] = values[3, 1] = nan
    decimal = "," if separator == ";" else "."
    pd.DataFrame(values).to_csv("x.csv", sep=separator, header=header, index=index, decimal=decimal)
    assert_array_equal(views("x.csv").dataset.views[0].values, values)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.text("07aN=+-'\",;<é #", min_size=1).map(str.strip).filter(bool), min_size=2, unique=True
    )
)
@example(ids=["0", "##", "# 1"])
def test_any_ids_survive_an_output(views, ids):
    write_table(Path("out.csv"), pd.DataFrame({"id": ids, "=x": 0.5, "y": 1.5}))
    dataset = views("out.csv").dataset
    assert (list(dataset.ids), dataset.views[0].columns) == (ids, ("=x", "y"))


def test_the_escape_is_left_alone_on_request_and_in_files_that_are_not_outputs(write, views):
    assert list(views(write("a.csv", "id,x\n'=1,1\nb,2\n"), raw_ids=True).dataset.ids) == [
        "'=1",
        "b",
    ]
    assert list(views(write("b.csv", "id,x\n'=1,1\n=1,2\n")).dataset.ids) == ["'=1", "=1"]


@pytest.mark.parametrize(
    ("text", "options", "ids"),
    [
        ("x,Sample ID\n1.5,02\n2.5,2\n", {}, ["02", "2"]),
        (",sample_id,x\n0,a,1.5\n1,b,2.5\n", {}, ["a", "b"]),
        (
            "who,x\n9223372036854775806,1\n9223372036854775807,2\n",
            {},
            ["9223372036854775806", "9223372036854775807"],
        ),
        ("who,x\na,1\nb,2\n", {}, ["a", "b"]),
        (",mouse,x\n1,a,1\n2,b,2\n3,c,3\n4,d,4\n", {}, list("abcd")),
        (",mouse,x\n1,a,1\n2,b,2\n3,c,3\n4,d,4\n", {"id_column": ""}, list("1234")),
        (",patient,x\n1,a,1\n2,a,2\n3,b,3\n4,b,4\n", {}, list("1234")),
        ("node1,0.5\nnode2,1.5\n", {}, ["node1", "node2"]),
        ("x,who\n1,01\n2,02\n", {"id_column": "who"}, ["01", "02"]),
        ("id,x\n1,1\n2,2\n", {"id_column": "none"}, [0, 1]),
        ("age,x\n41,1\n38,2\n52,3\n60,4\n", {}, [0, 1, 2, 3]),
        ("sex,x\nm,1\nf,2\nm,3\nf,4\n", {}, [0, 1, 2, 3]),
        ("sex,x\nm,1\nf,2\nm,3\nf,4\nm,5\nTotal,15\n", {}, [0, 1, 2, 3, 4]),
        ("size,x\nlow,1\naverage,2\nlow,3\naverage,4\n", {}, [0, 1, 2, 3]),
        ("id,x\nonly,1\n", {}, ["only"]),
        ('id,x\n"# 1",1\n#2,2\n# 3,3\n', {}, ["# 1", "#2"]),
    ],
)
def test_the_id_column(text, options, ids, write, views):
    dataset = views(write("x.csv", text), **options).dataset
    assert list(dataset.ids) == ids


@pytest.mark.parametrize(
    ("text", "ids", "columns"),
    [
        ("country,2019,2020\nfr,1,2\nde,1,3\n", ["2019", "2020"], ("fr", "de")),
        ("probe,17,12,15\ng1,10,2,7\ng2,1,3,2\n", ["17", "12", "15"], ("g1", "g2")),
        ("entrez,s1,s2\n7157,1,2\n672,4,5\n", ["s1", "s2"], ("7157", "672")),
        ("#OTU ID\ts1\ts2\no1\t1\t2\no1\t3\t4\n", ["s1", "s2"], ("o1", "o1.1")),
        ("s1,s2\n1,2\n4,5\n", ["s1", "s2"], ("1", "2")),
    ],
)
def test_numbers_may_name_the_rows_or_the_columns_of_a_turned_table(
    text, ids, columns, write, views
):
    dataset = views(write("x.csv", text), transpose=True).dataset
    assert (list(dataset.ids), dataset.views[0].columns) == (ids, columns)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace("\n", ",\r\n") + "\n",
        lambda text: text.replace(",,", ",NA,").replace("\n007", '\n"007"'),
        lambda text: text.replace("\n007", "\n# a remark\n007"),
        lambda text: text.replace(",-", ",\u2212", 1),
    ],
    ids=["clean", "decimal commas", "spare separators", "quotes", "comment", "typographic minus"],
)
def test_a_wide_table_is_read_as_a_narrow_one_is(change, measured, write, views):
    frame = measured(["01", "007", "c", "d"], [f"g{n}" for n in range(1200)])
    frame.iloc[1, [0, 600, -1]] = nan
    text = frame.assign(sex=list("mfmf"), kind=["1", "01"] * 2).to_csv(index_label="id")
    study = views(write("x.csv", change(text)), label_column="kind")
    assert study.labels.to_dict() == {"01": "1", "007": "01", "c": "1", "d": "01"}
    assert_array_equal(study.dataset.views[0].values, frame.assign(f=[0, 1] * 2, m=[1, 0] * 2))
    with pytest.raises(InputError, match="line 3: 1204 cells"):
        views(write("x.csv", text.replace("\n007", "\n007,1")))


def test_words_are_categories_truth_values_or_left_out(write, views):
    rows = [
        f"s{i},{'TRUE' if i else ''},{'None' if i % 2 else 'mild'},note {i},{i % 2}"
        for i in range(6)
    ]
    path = write("x.csv", "\n".join(["id,ill,pain,remark,site", *rows]))
    study = views(path, category_columns=("site",))
    (view,) = study.dataset.views
    assert view.columns == ("ill", "pain=None", "pain=mild", "site=0", "site=1")
    assert_array_equal(view.values[:2], [[0, 0, 1, 1, 0], [1, 1, 0, 0, 1]])  # TRUE is a tick.
    assert any("'remark'" in note and "left out" in note for note in study.notes)


def test_an_ambiguous_comma_is_settled_by_the_user(write, views):
    path = write("x.csv", "id;x\na;1,234\nb;2,500\n")
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        views(path)
    assert_array_equal(views(path, decimal=",").dataset.views[0].values, [[1.234], [2.5]])
    assert_array_equal(views(path, decimal=".").dataset.views[0].values, [[1234], [2500]])


def test_rows_are_evened_out_anywhere_in_a_long_file(write, views, monkeypatch):
    monkeypatch.setattr("nearkin.ingest.formats.delimited.BLOCK", 64)
    rows = [f"s{n},{n}.5,{'ab'[n % 2]}" for n in range(200)]
    rows[90], rows[120], rows[150] = "s90,90.5", "# a, b, c\ns120,120.5,a", "s150,150.5"
    rows[170] = '"s170' + "\n,," * 60 + '",170.5,a'
    study = views(write("x.csv", "\n".join(["id,x,kind", *rows])))
    assert_array_equal(study.dataset.views[0].values[:, 0], np.arange(200) + 0.5)
    assert study.dataset.ids[170] == "s170" + " ,," * 60
    assert "2 short rows, from line 92" in study.notes[0] and "'# a, b, c'" in study.notes[1]
    with pytest.raises(InputError, match="line 263: 4 cells"):
        views(write("x.csv", "\n".join(["id,x,kind", *rows, "t,1,a,b"])))


@pytest.mark.parametrize("block", [1, 30, 1000])
def test_quotes_mean_the_same_in_any_block(block, write, views, monkeypatch):
    monkeypatch.setattr("nearkin.ingest.formats.delimited.BLOCK", block)
    written = ['"a,b"', '5" disk', '3" disk', '"say ""c,d"""', '  "e,f"', '"g\nh,1\ni"']
    text = 'id,"dose\nin mg"\n' + "".join(f"{cell},{n}.5\n" for n, cell in enumerate(written))
    dataset = views(write("x.csv", text)).dataset
    assert list(dataset.ids) == ["a,b", '5" disk', '3" disk', 'say "c,d"', "e,f", "g h,1 i"]
    assert dataset.views[0].columns == ("dose in mg",)
    assert_array_equal(dataset.views[0].values.ravel(), np.arange(6) + 0.5)


def test_a_word_deep_in_a_wide_table_of_numbers_is_a_gap(measured, views):
    frame = measured([f"s{n}" for n in range(45)], [f"g{n}" for n in range(1000)])
    frame.astype({"g500": object}).replace({"g500": {frame.iloc[44, 500]: "n.d."}}).to_csv("x.csv")
    frame.iloc[44, 500] = nan
    assert_array_equal(views("x.csv").dataset.views[0].values, frame)


LONG = "id,x,y\n" + "".join(f"s{i},{i}.5,1\n" for i in range(100))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("id,x\n", "no rows"),
        (LONG + "s3,1,1\n", "duplicate ids.*'s3'"),
        (LONG + "t,1", "line 102.*cut off"),
        (LONG.replace("s50,50.5,1", 's50,50.5,"1'), "line 52.*quote"),
        (LONG.replace("s50,", "s50,9,"), "line 52: 4 cells"),
        (LONG.replace("s50,50.5", "s50"), "line 52.*fewer cells"),
        (LONG + ",1,1\n", "row 101.*no id"),
        (LONG + "t,inf,1\n", "infinity, in row t, column x"),
        ((LONG * 50 + "é,1,1\n").encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        ("id,note\na,w\nb,x\nc,y\nd,z\n", "no column of numbers"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_table_gets_a_message_with_the_file_and_the_place(content, message, write, views):
    with pytest.raises(InputError, match=f"(?s)bad.csv.*{message}"):
        views(write("bad.csv", content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv.gz", gzip.compress(LONG.encode())[:-30], "cut off"),
        ("x.pkl", b"\x80\x04N.", "never loaded"),
        ("x.rds", b"X", "does not read"),
        *(
            (f"x.{end}", b"nonsense", "damaged")
            for end in (
                "xlsx",
                "parquet",
                "npy",
                "npz",
                "mat",
                "mtx",
                "h5ad",
                "json",
                "gml",
                "graphml",
            )
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_a_message(name, content, message, write, views):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        views(write(name, content))


def test_a_fault_of_the_program_is_not_blamed_on_the_file(write, views, monkeypatch):
    monkeypatch.setattr("nearkin.ingest.formats.delimited.find_layout", None)
    with pytest.raises(TypeError):
        views(write("x.csv", CLEAN))


def test_a_missing_file_and_a_folder_are_named(views):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        views("absent.csv")
    with pytest.raises(InputError, match="folder"):
        views(".")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("inference.header.MAX_COLUMNS", 2, "3 columns"),
        ("formats.delimited.MAX_LINE", 5, "over 5"),
        ("source.memory", lambda: 2000, "GB"),
    ],
)
def test_input_past_a_limit_is_refused(limit, value, message, write, views, monkeypatch):
    monkeypatch.setattr("nearkin.ingest.formats.delimited.BLOCK", 1)
    monkeypatch.setattr(f"nearkin.ingest.{limit}", value)
    with pytest.raises(InputError, match=message):
        views(write("x.csv.gz", gzip.compress(LONG.encode())))


@pytest.mark.parametrize("cell", ["(1,234.5)", "($1,234.50)", "1234.5-", "\uff0d\uff11234\uff0e5"])
def test_negatives_as_accounts_and_wide_keyboards_write_them(cell, write, views):
    (view,) = views(write("a.csv", f'id,x\na,2\nb,"{cell}"\nc,-\n')).dataset.views
    assert_array_equal(view.values.ravel(), [2, -1234.5, np.nan])


def test_two_colons_part_the_cells_of_movielens(write, graph, edges_of):
    ratings = write("ratings.dat", "1::7::5::978300760\n1::9::3::978302109\n2::7::4::978301968\n")
    assert edges_of(graph(ratings, weight="3")) == {("1", "7"): 5, ("1", "9"): 3, ("2", "7"): 4}


def test_names_are_unique_once_their_repeats_are_dropped():
    frame = pd.DataFrame([[1, 2, 3, 4]], columns=["a", "b", "", ""])
    table = Table(Source(Path("t.csv"), "features", ReadOptions()), frame)
    assert table.names.has_duplicates
    table.drop([2, 3])
    assert table.names.is_unique
