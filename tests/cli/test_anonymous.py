"""Marked values that few samples have are planted, and searched for in all the bytes."""

import json
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import nearkin as library

N = 180
FEW = [0, 3, 6, 9]  # All of one cluster, and one too few to be shown.
MARK = "zq"
HIGH = 987_654.0
LOW = -43_219.5
LONE = 7_531.25
LATEST = 1_700_987_654
SMALLEST = 0.013_579
TOPICS = ["wheat barley harvest plough soil", "striker goal referee league", "tax bank loan debt"]


def planted(common, marked, rows=FEW):
    column = pd.Series(common, dtype=object)
    column[rows] = marked
    return column


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    kind = np.arange(N) % 3

    def amounts():
        return (50 + 20 * kind + rng.normal(size=N)).round(3)

    def by_kind(*words):
        return np.array(words)[kind]

    texts = [f"the {' and '.join(rng.choice(TOPICS[k].split(), 8))}." for k in kind]
    answers = [";".join(rng.choice(["web", "chat", "phone", "post"], 2, False)) for _ in kind]
    table = {
        "high": planted(amounts(), HIGH),
        "low": planted(amounts(), LOW, [1]),
        "plain": amounts(),
        "lone": planted([None] * N, LONE, [2]),
        "zeros": planted([0] * N, LONE, [2, 5]),
        "strays": planted(amounts(), "zqstray"),
        "limits": planted(planted(amounts(), "<LOD", list(range(0, 90, 3))), SMALLEST, [1]),
        "region": planted(by_kind("north", "south", "west"), "zqlevel"),
        "channels": planted(answers, "web;zqanswer"),
        "mixed": planted(amounts(), [f"zqword{n}" for n in range(40)], list(range(40))),
        "opened": planted(by_kind("2020-01-05", "2021-03-04", "2022-06-07"), "zqnodate"),
        "tick": planted([None] * N, "zqtick"),
        "often": planted(by_kind("never", "sometimes", "always"), "hardly ever"),
        "vector": planted([f"[{a}, {a / 2}, 1.5]" for a in amounts()], f"[{HIGH}, 2.5, {LOW}]"),
        "stamp": planted(1_700_000_000 + amounts().round(), LATEST),
        "remark": planted(texts, [f"{texts[row]} and zqsurname" for row in FEW]),
    }
    sheet = {
        "site": planted(rng.choice(["a", "b"], N), "zqbatch"),
        "kind": planted(by_kind("farm", "sport", "money"), "zqlabel"),
        "sure": planted(planted([None] * N, "sport", list(range(1, 30, 3))), "zqknown"),
        "ward": planted(by_kind("x", "y", "z"), "zqward"),
        "grade": planted(kind, 987_654),
        "weight": planted(amounts(), HIGH),
        "days": planted(amounts(), HIGH),
        "dead": 1,
    }
    ids = pd.Index([f"zqid{row}" for row in range(N)], name="id")
    for name, columns in {"table": table, "sheet": sheet}.items():
        pd.DataFrame(columns).set_axis(ids).to_csv(f"{name}.csv")


def model_leaks(path):
    """The marked words, and the marked numbers or their halves, that a model's file holds."""
    tensors = load_file(path)
    tree = tensors.pop("tree").tobytes().decode()
    text = Path(path).read_bytes().replace(b"\0", b"").decode("latin-1")
    written = np.array(re.findall(r"-?\d+\.\d+", tree), float)
    numbers = np.hstack([written, *(t.ravel() for t in tensors.values() if t.dtype.kind == "f")])
    marks = [HIGH, LOW, LONE, SMALLEST / 2]
    found = [mark for mark in marks if np.isclose(numbers, mark, 1e-6, 0).any()]
    found += [LATEST] * (LATEST in numbers)
    return {*re.findall(rf"{MARK}(?:id|word|[a-z]{{4,}})|hardly ever", text), *found}


def page_leaks(path):
    plotly = files("plotly").joinpath("package_data", "plotly.min.js").read_text()
    page = re.sub('"packed":"[^"]*"', "", Path(path).read_text().replace(plotly, ""))
    return set(
        re.findall(rf"{MARK}[a-z]{{2,}}|hardly ever|\b98[78],?\d\d\d\b|43,?219|7,?531\b", page)
    )


FLAGS = "--metadata sheet.csv --label-column kind --time-column days --event-column dead -k 3"


@pytest.mark.parametrize("more", ["--batch site", "--known-column sure"])
def test_nothing_anonymous_holds_what_few_samples_have(nearkin, study, more):
    nearkin(f"views table.csv {FLAGS} {more} --anonymous")
    assert model_leaks("out/model.nearkin") == page_leaks("out/report.html") == set()
    assert "north" in Path("out/report.html").read_text()
    fitted = pd.read_csv("out/clusters.csv")
    nearkin("predict out/model.nearkin table.csv --metadata sheet.csv")
    assert (pd.read_csv("predicted/clusters.csv")["cluster"] == fitted["cluster"]).mean() > 0.95

    nearkin("edit out --split 2:2")
    assert model_leaks("edited/model.nearkin") == page_leaks("edited/report.html") == set()
    edited = pd.read_csv("edited/clusters.csv")
    assert edited.groupby("cluster").ngroups == 4
    if "name" in fitted:  # The tables are not anonymous, and keep it.
        assert edited["name"].str.startswith("zqknown").sum() == N // 3


def test_the_search_finds_the_marks_in_a_default_run(nearkin, study):
    nearkin(f"views table.csv {FLAGS} --batch site")
    words = {"zqlevel", "zqanswer", "zqstray", "zqsurname", "zqbatch", "zqid"}
    words |= {"zqtick", "hardly ever"}
    assert model_leaks("out/model.nearkin") >= {*words, HIGH, LOW, LONE, LATEST, SMALLEST / 2}
    assert page_leaks("out/report.html") >= {"zqlabel", "zqbatch", "zqward"}


def test_an_anonymous_model_imputes_common_levels_and_usual_numbers(study):
    table = pd.read_csv("table.csv", index_col=0)[["high", "plain", "region"]]
    library.MultiViewClustering(3, random_state=0).fit(table).save("model", anonymous=True)
    new = table[12:30].assign(high=np.nan, region=None)
    filled = library.load("model").impute(new)
    assert (filled["region"] == table["region"][12:30]).all()
    assert np.median(abs(filled["high"] - table["high"][12:30])) < 10


def test_the_items_of_a_long_table_are_cells_too(nearkin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [
        (f"s{row}", f"gene{gene + 10 * (row % 3)}")
        for row in range(90)
        for gene in rng.choice(12, 6, False)
    ]
    rows += [(f"s{row}", "zqgene") for row in FEW]
    pd.DataFrame(rows, columns=["sample", "gene"]).to_csv("long.csv", index=False)
    nearkin("views long.csv -k 3 --anonymous")
    assert json.loads(Path("out/run.json").read_text())["data"]["n_samples"] == 90
    assert model_leaks("out/model.nearkin") == page_leaks("out/report.html") == set()
    nearkin("predict out/model.nearkin long.csv")
    nearkin("edit out --merge 0,1 --no-report")


def test_many_rows_of_one_sample_do_not_make_a_level_common(nearkin, study):
    table = pd.read_csv("table.csv")[["id", "plain", "region", "tick", "often", "remark"]]
    pd.concat([table] * 3).rename(columns={"id": "customer"}).to_csv("orders.csv", index=False)
    nearkin("views orders.csv --per customer -k 3 --anonymous")
    assert model_leaks("out/model.nearkin") == page_leaks("out/report.html") == set()
    nearkin("predict out/model.nearkin orders.csv")
    nearkin("edit out --merge 0,1 --no-report")


def test_an_earlier_model_is_anonymous_only_if_it_has_no_words_to_count(tmp_path):
    folder = Path(__file__).parents[1] / "persistence" / "format_3"
    library.load(folder / "partial.nearkin").save(tmp_path / "model", anonymous=True)
    assert library.load(tmp_path / "model").result_.is_pooled
    with pytest.raises(ValueError, match="Fit it again"):
        library.load(folder / "text.nearkin").save(tmp_path / "model", anonymous=True)


def test_a_small_section_is_not_named(tmp_path):
    rng = np.random.default_rng(0)
    places = rng.random((N, 2))
    X = rng.normal(size=(N, 12)) + 4 * (places[:, :1] > 0.5)
    given = {"coordinates": places, "section": planted(["a", "b"] * (N // 2), "zqsection")}
    model = library.SpatialClustering(2, random_state=0).fit(X, **given)
    model.save(tmp_path / "model", anonymous=True)
    library.report.write_report(tmp_path / "page", model, X, anonymous=True, **given)
    assert model_leaks(tmp_path / "model") == page_leaks(tmp_path / "page") == set()
    assert (library.load(tmp_path / "model").predict(X, **given) == model.labels_).mean() > 0.95


def test_a_default_page_shows_few_short_texts_without_contacts(tmp_path):
    rng = np.random.default_rng(0)
    phones = ["+44 (0)20 7946 0958", "555-0142", "(212) 555.0199"]
    texts = [
        f"From ann.lee{n}@example.org on {phones[n % 3]}: the "
        + " and ".join(rng.choice(TOPICS[n % 3].split(), 30))
        for n in range(N)
    ]
    table = pd.DataFrame({"message": texts})
    model = library.MultiViewClustering(6, random_state=0).fit(table)
    library.report.write_report(tmp_path / "page", model, table)
    shown = re.findall("</button>(.*?)</blockquote>", (tmp_path / "page").read_text())
    assert len(shown) == 12
    assert all(text.startswith("From [e-mail] on [number]: the") for text in shown)
    assert max(map(len, shown)) == 121
