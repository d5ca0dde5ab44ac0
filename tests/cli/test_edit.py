"""nearkin edit, --known-column and --anonymous."""

import json
from pathlib import Path

import pandas as pd

import nearkin as library

QUICK = "--no-report --no-impute"


def read(path):
    return pd.read_csv(path, index_col="id", dtype={"id": str, "name": str})


def test_an_edit_writes_a_whole_run_that_predicts_by_name(nearkin, tables, monkeypatch):
    nearkin(f"views rna.csv protein.csv --metadata sheet.csv -k 3 --anonymous {QUICK}")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("names.csv").write_text("\ufeffcluster;name\n0;'=T cell\n1;rest\n2;rest\n")
    nearkin("edit ../out --split 0:2 --names names.csv")
    before, after = read("../out/clusters.csv"), read("edited/clusters.csv")
    assert set(after["name"]) == {"rest", "'=T cell.1", "'=T cell.2"}
    assert ((after["name"] == "rest") == (before["cluster"] > 0)).all()
    assert "=T cell.1" in Path("edited/report.html").read_text()
    assert not len(library.load("edited/model.nearkin").sample_ids_)
    nearkin("predict edited/model.nearkin ../rna.csv ../protein.csv")
    assert read("predicted/clusters.csv")["name"].equals(after["name"])
    nearkin(["edit", "edited", "--merge", "=T cell.1,rest", "-o", "again", *QUICK.split()])
    assert json.loads(Path("again/run.json").read_text())["cluster_names"][1] == "=T cell.2"


def test_an_edit_from_elsewhere_finds_a_file_that_is_named_by_its_path(
    nearkin, tables, monkeypatch
):
    Path("data").mkdir()
    pd.read_csv("rna.csv", index_col=0, dtype=str).T.to_csv("data/rna.csv")
    nearkin(f"views data/rna.csv protein.csv --for data/rna.csv:transpose -k 3 {QUICK}")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert nearkin(f"edit ../out --merge 0,1 {QUICK} --json").json()["n_clusters"] == 2


def test_an_edit_refuses_what_it_cannot_do(nearkin, network):
    nearkin(f"graph edges.csv --features nodes.csv -k 3 {QUICK}")
    assert nearkin(f"edit out -k 2 --split 0:2 {QUICK} --json").json()["n_clusters"] == 3
    assert "nothing to edit" in nearkin("edit out", 2).err
    assert "no cluster '7'" in nearkin("edit out --merge 0,7", 2).err
    assert "not the output folder of a fit" in nearkin("edit . -k 2", 2).err
    assert "is an input" in nearkin("edit out -k 2 -o out", 2).err
    Path("nodes.csv").unlink()
    assert "nodes.csv, which is no longer there" in nearkin("edit out -k 2", 2).err


def test_known_labels_name_the_clusters_and_stay_out_of_the_features(nearkin, tables):
    kinds = pd.read_csv("sheet.csv", index_col=0, dtype=str)["kind"]
    rna = pd.read_csv("rna.csv", index_col=0, dtype={"sample": str})
    rna.assign(sure=kinds[rna.index].groupby(kinds).head(4)).to_csv("rna.csv")
    done = nearkin(f"views rna.csv protein.csv --known-column sure {QUICK} --json")
    assert done.json()["data"]["views"]["rna"]["columns"] == 8
    found = read("out/clusters.csv")["name"].rename({"'=1+1": "=1+1"})
    assert (found == kinds[found.index]).mean() > 0.95
    nearkin("predict out/model.nearkin rna.csv")
