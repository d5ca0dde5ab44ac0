"""What the page holds, read from its file."""

import base64
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

from nearkin import MultiViewClustering, SpatialClustering, read
from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset
from nearkin.numerics import neighbors
from nearkin.report import explorer, write_report
from nearkin.report.figures import maps
from nearkin.report.findings import examine
from nearkin.report.page import write_findings
from nearkin.report.style import color


def body(path):
    return " ".join(path.read_text(encoding="utf-8").split("</main>")[0].split())


def data(path):
    def unpack(value):
        if "packed" not in value:
            return value
        kind = value["type"].removesuffix("Array").lower()
        return np.frombuffer(gzip.decompress(base64.b64decode(value["packed"])), kind)

    found = re.search('id="data">(.*?)</script>', path.read_text(encoding="utf-8"))
    return json.loads(found[1], object_hook=unpack)


def own_text(path):
    """All of the file but Plotly."""
    return path.read_text(encoding="utf-8").split('id="plotly"')[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def test_one_cluster_is_an_answer_and_not_a_failure(path, made_up):
    model = made_up.Fitted(range(40), stable=False, n_clusters=1, n_clusters_scores_={2: 0.1})
    values = np.random.default_rng(0).normal(size=(40, 3))
    write_report(path, model, values, metadata=pd.DataFrame({"age": range(40)}))
    assert "<h1>No clusters in 40 samples</h1>" in body(path)
    assert not re.search('Warning|id="(markers|clusters|sheet)"', body(path))


def test_folders_stay_out_and_the_command_and_seed_go_in(path, made_up, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = tmp_path / "Ada's study" / "rna.csv"
    table.parent.mkdir()
    table.touch()
    study = Study(as_dataset(np.eye(4)), notes=(f"{table}: left out 'x'.",))
    found = examine(made_up.Fitted(range(4), choices_={"seed": 5}), study)
    command = ["views", "Ada's study/rna.csv", f"--output={tmp_path}/out", "--columns", "a/b"]
    write_findings(path, found, [table], [f"{table} has gaps."], command)
    assert "nearkin views rna.csv --output=out --columns a/b" in body(path)
    assert "The seed was 5." in body(path)
    assert "Ada" not in body(path) and tmp_path.name not in body(path)


def test_each_section_of_tissue_is_drawn(path):
    places = np.random.default_rng(0).random((40, 2))
    tissue = {"coordinates": places, "section": np.repeat(["a", "b"], 20)}
    write_report(path, SpatialClustering(2, random_state=0).fit(places, **tissue), places, **tissue)
    assert re.findall('"text":"Section (.)"', body(path)) == ["a", "b"]


def test_a_real_fit_shows_its_batches_mixing_and_what_drives_it(path):
    rng, rows = np.random.default_rng(0), np.arange(120)
    batch = rows // 3 % 2
    shifts = 8 * np.eye(3, 12)[rows % 3] + 2 * batch[:, None]
    views = {name: rng.normal(shifts) for name in ("rna", "protein")}
    model = MultiViewClustering(3, random_state=0).fit(views, batch=batch)
    write_report(path, model, views, batch=batch)
    shown = re.search('id="mixing">(.*?)</table>', body(path))[1]
    before, after, kept = map(float, re.findall(r"</span>(\d\.\d\d)", shown)[:3])
    assert before < 0.2 and after > 0.8 and kept > 0.8
    assert "What drives the result" in body(path)
    assert "nearkin.MultiViewClustering(n_clusters=3, random_state=0)" in body(path)


@pytest.mark.parametrize("exact", [5000, 5])
def test_the_nearest_go_by_distance_and_not_by_direction(path, made_up, monkeypatch, exact):
    monkeypatch.setattr(neighbors, "EXACT_POINTS", exact)
    line = np.c_[1.1 ** np.arange(40), np.zeros(40)]
    write_report(path, made_up.Fitted(range(40), embedding_=line), line)
    assert data(path)["samples"]["nearest"][0].tolist() == [1, *range(39)]


def test_a_wide_view_gives_the_map_its_markers_first(path, made_up, monkeypatch):
    monkeypatch.setattr(explorer, "FEATURE_CELLS", 40 * 5)
    counts = np.random.default_rng(0).poisson(3, (40, 500)).astype(float)
    counts[::2, 321] += 30
    counts[7, 321] = np.nan
    write_report(path, made_up.Fitted(range(40)), counts)
    dots = data(path)
    codes = dots["featureValues"]
    name, _, lowest, step, _ = dots["features"][0]
    assert (name, len(codes)) == ("321", 200)
    values = np.where(codes[:40] == 255, np.nan, lowest + step * codes[:40])
    np.testing.assert_array_equal(values, counts[dots["rows"], 321])
    assert "It has 5 of the 500" in body(path)


@pytest.mark.slow
def test_a_sample_adds_few_bytes_and_past_the_limit_none(tmp_path, made_up, monkeypatch):
    monkeypatch.setattr(maps, "MAX_POINTS", 200)
    monkeypatch.setattr(explorer, "MOST_LISTED", 2000)
    paths = [made_up.write(tmp_path / f"{n}.html", n) for n in (1000, 2000, 5000)]
    small, listed, large = (path.stat().st_size for path in paths)
    assert listed - small < 40 * 1000 and large < small + 10_000
    assert "save-members" in body(paths[1]) and "save-members" not in body(paths[2])
    assert "know only the nodes on the map" in body(paths[2])


def test_other_samples_are_refused(path, made_up):
    table, model = pd.DataFrame({"x": [1, 2, 3, 4]}, list("abcd")), made_up.Fitted(list("abcd"))
    with pytest.raises(InputError, match="not the samples"):
        write_report(path, made_up.Fitted(list("abdc")), table)
    with pytest.raises(InputError, match="labels matches no sample"):
        write_report(path, model, table, labels=pd.Series({"z": 1}))
    with pytest.raises(InputError, match="labels must"):
        write_report(path, made_up.Fitted(range(4)), table.to_numpy(), labels=[1, 2])
    with pytest.raises(InputError, match="two columns"):
        write_report(path, model, table, metadata=table, time_column="x")
    assert not any(path.parent.iterdir())


def test_unassigned_nodes_are_counted_and_kept_off_the_map(path, made_up):
    links = np.zeros((40, 40))
    links[:30, :30] = np.add.outer(np.arange(30), np.arange(30)) % 2 == 0
    model = made_up.Fitted(
        range(40),
        labels_=np.where(np.arange(40) < 30, np.arange(40) % 2, -1),
        unassigned_={"have neither features nor links": np.arange(30, 40)},
        choices_={"graph_trust": 0.25},
    )
    write_report(path, model, None, adjacency=links, labels=np.arange(40) % 2)
    assert "10 of the nodes are unassigned (cluster -1). They have neither" in body(path)
    assert "<b>75%</b>agree" in body(path)
    assert data(path)["rows"].tolist() == list(range(30))
    assert not re.search('trust in|Warning|id="(markers|views)"', body(path))


def test_a_cluster_is_described_in_its_own_units_and_by_what_it_lacks(path, made_up):
    odd, rng = np.arange(60) % 2 == 1, np.random.default_rng(0)
    table = {"income": np.where(odd, 61_200, 15_100) + rng.normal(0, 50, 60)}
    table |= {
        "town": np.where(odd, "Bath", "York"),
        "joined": np.where(odd, "2021-03-04", "2019-03-04"),
    }
    genes = pd.DataFrame(rng.normal(size=(60, 150))).add_prefix("gene")
    genes.loc[odd, "gene7"] -= 9
    write_report(path, made_up.Fitted(range(60)), {"people": pd.DataFrame(table), "rna": genes})
    first, second = re.findall('<td class="traits">(.*?)</td>', body(path))
    assert "income high (median 61,000 against 38,000)" in second
    assert "town more often Bath (100% against 50%)" in second and "York" not in second
    assert "joined late (median March 2021 against March 2020)" in second
    assert re.search("lowered</span> <span[^>]*>gene7<", second) and "lowered" not in first


def test_texts_are_described_by_their_words_and_their_most_typical(path):
    rng = np.random.default_rng(0)
    topics = ["wheat barley harvest plough soil field", "striker goal referee league match pitch"]
    texts = [f"the {' and '.join(rng.choice(topics[n % 2].split(), 8))}." for n in range(60)]
    table = pd.DataFrame({"abstract": texts})
    model = MultiViewClustering(2, random_state=0).fit(table)
    write_report(path, model, table)
    farming = re.findall('<td class="traits">(.*?)</td>', body(path))[model.labels_[0]]
    assert re.search("raised.*>wheat,?<", farming) and "goal" not in farming
    assert sum(text in farming for text in set(texts)) == 3
    write_report(path, model, table, anonymous=True)
    assert "wheat" in body(path) and not any(text in own_text(path) for text in texts)


def test_the_page_says_only_what_is_true_of_its_inputs_and_scores(path, made_up):
    labels = pd.Series(np.arange(40) % 2, name="kind").astype(str)
    model = made_up.Fitted(range(40), n_clusters_scores_={2: 0.1, 3: 0.9})
    sheet = pd.DataFrame({"site": np.arange(40) % 8})
    study = Study(as_dataset({"rna": np.eye(40)}), sheet, labels)
    write_findings(path, examine(model, study), ["rna.csv", "kinds.csv"])
    assert "in rna, without labels" in body(path) and "kinds.csv" not in body(path)
    assert "It is not the highest" in body(path)
    assert 'title="permutation test">≤ 5e-05' in body(path)


N = 60
PEOPLE = [
    f"{first} {last}"
    for first in ("Ada", "Émile", "Olu")
    for last in ("O'Neil", "Quill", "Zoric", "Yun")
]
PERSONAL = {
    "who": [f"Person{chr(97 + n % 26)}{chr(97 + n // 26)} Doe" for n in range(N)],
    "seen by": PEOPLE * 5,
    "Surname": ["Quince", "Ravel"] * 30,
    "c1": ["1961-04-02", "1975-11-30"] * 30,
    "c2": pd.to_datetime(["1933-04-02", "1944-11-30"] * 30),
    "c3": 481_516_234 + 1_234_567 * np.arange(N),
    "c4": [734_529_113, 298_114_567] * 30,
    "c5": ["12 Acacia Avenue", "7 Mill Lane, Leeds"] * 30,
    "c6": ["ada@example.org", "olu@example.org"] * 30,
    "c7": ["078-05-1120", "219-09-9999"] * 30,
    "c10": ["maria okafor", "dr yun", "tom ravel"] * 20,
    "c8": [19610402, 19751130] * 30,
}
HARMLESS = {
    "age": 20 + np.arange(N) % 45,
    "cell_type_name": ["Natural Killer", "Plasma Cell"] * 30,
    "subtype": ["Luminal A", "Luminal B", "Basal"] * 20,
    "kind": [f"{kind} Cells" for kind in ("B", "T", "NK", "Mast", "Plasma", "Stem")] * 10,
    "salary": 100_000 + 500 * np.arange(N),
    "birth_weight": 3 + np.arange(N) / 100,
    "remark": ["none"] * 59 + ["ask Hortense"],
}


def test_personal_columns_stay_out_and_the_others_are_listed(path, made_up):
    table = pd.DataFrame({"x": np.arange(N) % 2 * 1.5, "owner": PEOPLE * 5, "c9": PERSONAL["c4"]})
    sheet = pd.DataFrame(PERSONAL | HARMLESS)
    study = Study(as_dataset({"table": table}), sheet, notes=("'Quince' is spelt oddly.",))
    said = write_findings(path, examine(made_up.Fitted(range(N)), study))
    assert [column["name"] for column in data(path)["columns"]] == list(HARMLESS)
    assert [feature[0] for feature in data(path)["features"]] == ["x"]
    values = [str(column.iloc[1])[:10] for _, column in sheet[list(PERSONAL)].items()]
    assert [value for value in [*values, "Hortense", "Quince"] if value in own_text(path)] == []
    held, left_out = body(path).split('id="holdings"')[1].split("Left out")
    assert f"the columns {', '.join(HARMLESS)}<" in held and "from table, x<" in held
    assert all(name in left_out for name in PERSONAL)
    assert f"{len(HARMLESS) + 1} columns" in said and len(said) < 100


def test_an_anonymous_page_has_no_id_and_no_value_of_one_sample(path, made_up):
    made_up.write(path, anonymous=True)
    assert not re.search(r"\bs\d\d\b|=1\+1|data-id=", own_text(path))
    held = data(path)
    assert "samples" not in held and held["columns"] == held["features"] == []
    assert len(held["panels"][0]["dots"]) == 40 // 5 and len(held["part"]) == 4
    curves = re.search('id="survival".*?json">(.*?)</script>', body(path))[1]
    assert all(time % 25 == 0 for time in json.loads(curves)["data"][0]["x"])
    assert "The data contradicts 1 of the 2" in body(path)


def test_an_anonymous_page_does_not_describe_a_cluster_of_one(path, made_up):
    labels = (np.arange(40) == 3).astype(int)
    model = made_up.Fitted(range(40), labels_=labels)
    model.result_.labels_by_level = lambda: {2: labels}
    values = pd.DataFrame({"x": np.where(labels, 7654.0, np.arange(40) % 7)})
    for anonymous in (False, True):
        write_report(path, model, values, metadata=values / 2 + np.c_[:40], anonymous=anonymous)
        assert bool(re.search(r"7,?654|7\.65e|3830", body(path))) != anonymous


def test_values_are_written_as_in_the_files(path, made_up, tmp_path):
    odd, noise = np.arange(60) % 2, np.arange(60) // 2 % 15 - 7
    table = {
        "share": [f"{value}%" for value in 25 + 40 * odd + noise],
        "spend": [f"${value:,}" for value in 45_040 + 9000 * odd + noise],
        "lap": [f"{1 + n}:{30 + more}" for n, more in zip(odd, noise, strict=True)],
        "member": np.where(odd, "TRUE", "FALSE"),
        "joined": np.where(odd, "2023-04-24", "2023-04-04"),
        "mood": np.where(odd, "Agree", np.where(noise < 5, "Disagree", "Neutral")),
        "plan": np.where(odd, "pro", "basic"),
    }
    pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
    sheet = {"risk": table["share"], "active": [*table["member"][:-1], "NA"]}
    pd.DataFrame(sheet).to_csv(tmp_path / "sheet.csv", index=False)
    given = read(tmp_path / "table.csv", metadata=tmp_path / "sheet.csv", decimal=".")
    model = MultiViewClustering(2, random_state=0).fit(given)
    write_report(path, model, given, metadata=given.metadata)
    cells = set(re.findall('<td class="n">(.*?)</td>', body(path)))
    assert {"$45,040", "2023-04-24"} <= cells
    means = set(re.findall('"mean (.*?) against', body(path)))
    assert {"25%", "$45,040", "1:30", "2023-04-24", "Agree", "Disagree (1.2)"} <= means
    assert "member more often TRUE" in body(path) and '"ticksuffix":"%"' in body(path)
    columns = {own["name"]: own.get("levels") or own["unit"] for own in data(path)["columns"]}
    assert columns == {
        "risk": ["", "%", 100],
        "active": ["FALSE", "TRUE", "(unknown)"],
        "member": ["FALSE", "TRUE"],
        "mood": ["Agree", "Disagree", "Neutral"],
        "plan": ["basic", "pro"],
    }
    plans = data(path)["columns"][-1]["codes"]
    np.testing.assert_array_equal(plans, odd)
    values = set(model.profiles(given)["value"])
    assert {"25%", 45_040, "1:30", "TRUE", "2023-04-24", "Agree"} <= values


@pytest.mark.parametrize(("score", "is_close"), [(0.495, True), (0.4, False)])
def test_numbers_that_score_alike_are_offered(path, made_up, score, is_close):
    scores = {2: 0.5, 3: 0.1, 4: score, 5: score}
    model = made_up.Fitted(range(40), levels_=[2, 4], n_clusters_scores_=scores)
    write_report(path, model, np.eye(40))
    assert ("4 and 5 score about as well" in body(path)) == is_close
    assert ('data-show="4"' in body(path)) == is_close and 'data-show="5"' not in body(path)


def test_other_kinds_relations_labels_and_bridges_are_shown(path, made_up):
    links = np.zeros((44, 44))
    links[np.arange(40), 40 + np.arange(40) % 2] = links[[0, 2], 42] = links[7, 40] = 1
    labels = np.append(np.arange(40) % 2, [-1] * 4)
    model = made_up.Fitted(
        range(44),
        labels_=labels,
        unassigned_={"are of another kind": np.arange(40, 44)},
        choices_={"relation_weights": {"wrote": 0.75, "cites": 0.25}},
    )
    write_report(
        path,
        model,
        None,
        adjacency=links,
        node_kind=np.where(labels < 0, "author", "paper"),
        metadata=pd.DataFrame({"Label": [f"Title {n}" for n in range(44)]}),
        labels=np.arange(44) % 2,
    )
    page = body(path)
    assert "2 clusters in 40 nodes" in page and "4 of the kind author" in page
    assert "unassigned" not in page and "<b>100%</b>agree" in page and '"name":"author"' in page
    assert re.search('id="relations".*wrote.*0.75.*cites.*0.25', page)
    second = re.search('id="central">(.*?)</table>', page)[1].split("<tr>")[-1]
    assert re.search('data-id="7">Title 7<', second.split("<td>")[-1])
    assert "<li>its name</li>" in page and 'id="withheld"' not in page


def test_nodes_do_not_lack_the_view_of_another_kind(path, made_up):
    links = np.zeros((44, 44))
    links[np.arange(40), 40 + np.arange(40) % 2] = 1
    labels = np.append(np.arange(40) % 2, [-1] * 4)
    genres = np.where(labels[:, None] < 0, np.eye(44, 2, -40), np.nan)
    model = made_up.Fitted(range(44), ["films"], labels_=labels)
    kinds = np.where(labels < 0, "film", "user")
    write_report(path, model, {"films": genres}, adjacency=links, node_kind=kinds)
    assert not re.search('have features|Lacks|sets it apart|id="(markers|views)"', body(path))


def test_a_followed_run_has_its_flow_and_the_earlier_colours(path):
    labels = np.repeat([0, 1, 2], [60, 40, 20])
    table = pd.DataFrame(np.random.default_rng(0).normal(9 * np.eye(3)[labels])).rename(
        "s{}".format
    )
    earlier = MultiViewClustering(3, random_state=0).fit(table)
    later = MultiViewClustering(3, random_state=0).fit(table[50:]).follow(earlier, table[50:])
    write_report(path, later, table[50:])
    assert '"type":"sankey"' in body(path)
    assert data(path)["levels"]["3"]["colors"] == [color(1), color(2), color(0)]
