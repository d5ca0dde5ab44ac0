"""An edit reaches the clusters that were meant, of the data that was fitted."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nearkin as library

QUICK = "--no-report --no-impute"
SIZES = [50, 40, 30]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes data.csv, in which six samples of each group are known as one of these classes."""
    monkeypatch.chdir(tmp_path)

    def table(classes=(1, 0, 2), seed=0, unknown=None):
        groups = np.repeat(range(3), SIZES)
        values = np.random.default_rng(seed).normal(size=(120, 3)) + 9 * np.eye(3)[groups]
        frame = pd.DataFrame(values, columns=list("abc")).rename(index="s{}".format)
        is_known = frame.groupby(groups).cumcount() < 6
        frame["kn"] = np.where(is_known, np.array(classes, object)[groups], unknown)
        frame.to_csv("data.csv", index_label="id")

    return table


def named(folder="edited"):
    record = json.loads(Path(folder, "run.json").read_text())
    return dict(zip(record["cluster_names"], record["cluster_sizes"], strict=True))


def test_digits_are_numbers_even_where_they_are_names_too(nearkin, write):
    write()
    nearkin(f"views data.csv --known-column kn {QUICK}")
    assert named("out") == {"1": 50, "0": 40, "2": 30}
    Path("names.csv").write_text("cluster,name\n0,?\n1,NA\n2,null\n")
    nearkin(f"edit out --names names.csv {QUICK}")
    assert named() == {"?": 50, "NA": 40, "null": 30}
    nearkin(f"edit out --merge 0,2 {QUICK}")
    assert named() == {"1 + 2": 80, "0": 40}
    nearkin(f"edit out --split 0:2 {QUICK}")
    assert named().keys() == {"0", "2", "1.1", "1.2"}

    nearkin(f"views data.csv --known-column kn --anonymous {QUICK}")
    nearkin(f"edit out --merge 0,1 {QUICK}")
    assert named() == {"0 + 1": 90, "2": 30}

    model = library.load("out/model.nearkin")
    assert model.rename({0: "a", "0": "b"}).cluster_names_ == ["a", "b", "2"]
    assert model.rename({0: None, 1: ""}).cluster_names_ == ["0", "1", "2"]


@pytest.mark.parametrize("rows", ["0,a\n0,b", "0,a,b\n1,c,d", "7,a"])
def test_a_faulty_file_of_names_is_refused(nearkin, write, rows):
    write()
    nearkin(f"views data.csv -k 3 --ignore-column kn {QUICK}")
    Path("names.csv").write_text(f"cluster,name\n{rows}\n")
    nearkin("edit out --names names.csv", 2)


def test_minus_one_is_a_class_in_a_file_and_no_label_in_an_array(nearkin, write):
    write((-1, 1, 5))
    nearkin(f"views data.csv --known-column kn {QUICK}")
    assert named("out") == {"-1": 50, "1": 40, "5": 30}
    nearkin(f"edit out --merge=-1,1 {QUICK}")
    assert named() == {"-1 + 1": 90, "5": 30}
    table = pd.read_csv("data.csv", index_col=0)
    known = table.pop("kn").to_numpy()
    assert len(library.MultiViewClustering(random_state=0).fit(table, known=known).known_) == 12

    write(unknown=-1)
    assert "read as no label" in nearkin(f"views data.csv --known-column kn {QUICK}").err
    assert named("out") == {"1": 50, "0": 40, "2": 30}


@pytest.mark.parametrize("flag", ["", "--anonymous"])
def test_changed_inputs_are_refused(nearkin, write, flag):
    write()
    nearkin(f"views data.csv -k 3 --ignore-column kn {flag} {QUICK}")
    original = Path("data.csv").read_text()
    write(seed=1)
    assert "data.csv has changed" in nearkin("edit out -k 2", 2).err

    # A folder without checksums goes by its samples and their clusters.
    record = json.loads(Path("out/run.json").read_text())
    del record["input_checksums"]
    Path("out/run.json").write_text(json.dumps(record))
    table = pd.read_csv("data.csv", index_col=0)
    for other in (table[::-1].set_axis(table.index), table[5:], table.rename(index=str.upper)):
        other.to_csv("data.csv")
        assert "have changed" in nearkin("edit out -k 2", 2).err
    Path("data.csv").write_text(original)
    nearkin(f"edit out -k 2 {QUICK}")


def test_a_change_deep_in_a_folder_is_refused(nearkin, write):
    write()
    table = pd.read_csv("data.csv").drop(columns="kn")
    table.assign(site=np.arange(120) % 2).to_parquet("data.parquet", partition_cols=["site"])
    nearkin(f"views data.parquet -k 3 {QUICK}")
    nearkin(f"edit out -k 2 {QUICK}")
    part = next(Path("data.parquet/site=1").iterdir())
    (pd.read_parquet(part).assign(a=0.5)).to_parquet(part)
    assert f"{part} has changed" in nearkin("edit out -k 2", 2).err


@pytest.mark.parametrize("flag", ["", "--anonymous"])
def test_names_go_from_the_page_to_their_clusters(nearkin, write, flag):
    program = shutil.which("chromium") or pytest.skip("no chromium on PATH")
    browsers = pytest.importorskip("playwright.sync_api")
    write()
    nearkin(f"views data.csv --known-column kn {flag}")
    levels = pd.read_csv("out/levels.csv")
    finer = int(levels.columns[-2][1:])
    with browsers.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        page.goto(Path("out/report.html").resolve().as_uri())
        page.wait_for_selector("body.drawn", timeout=120_000)
        for level, names in {3: ["NA", "", '=T, "x"'], finer: ["?", "null"]}.items():
            page.select_option("#level", str(level))
            for cluster, name in enumerate(names):
                page.locator(".naming:visible").nth(cluster).fill(name)
            with page.expect_download() as download:
                page.locator(".save-names:visible").click()
            download.value.save_as(f"names{level}.csv")

    nearkin(f"edit out --names names3.csv {QUICK}")
    assert named() == {"NA": 50, "1": 40, '=T, "x"': 30}
    assert library.load("edited/model.nearkin").result_.clusters.given_names()[1] == ""
    nearkin(f"edit out --names names{finer}.csv {QUICK}")
    found = pd.read_csv("edited/clusters.csv", keep_default_na=False)["name"]
    assert ((found == "?") == (levels[f"k{finer}"] == 0)).all()
    assert f"at level {finer}" in nearkin(f"edit out -k 3 --names names{finer}.csv", 2).err
    write(seed=1)
    nearkin(f"views data.csv --known-column kn {QUICK} -o other")
    assert "other clusters" in nearkin("edit other --names names3.csv", 2).err
