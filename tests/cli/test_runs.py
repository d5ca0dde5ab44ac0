"""Runs that succeed, from the files to the folder."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nearkin import load

VIEWS = "views rna.csv protein.csv"
GRAPH = "graph edges.csv --features nodes.csv"
KNOWN = "--metadata sheet.csv --label-column kind"
TABLES = ("clusters", "levels", "embedding", "markers", "view_shares", "axis_features")
FILES = {*(f"{name}.csv" for name in TABLES), "profiles.csv", "model.nearkin", "run.json"}


def read(path):
    return pd.read_csv(path, index_col=0, converters={0: str}, float_precision="round_trip")


def test_a_range_bounds_the_number_of_clusters(nearkin, tables):
    nearkin(f"{VIEWS} -k 4-6 --no-report")
    assert 4 <= json.loads(Path("out/run.json").read_text())["n_clusters"] <= 6
    assert "a range such as 3-8" in nearkin(f"{VIEWS} -k 6-4 -o other", status=2).err


def test_views_writes_every_file(nearkin, tables):
    printed = nearkin(f"{VIEWS} -k 3 {KNOWN} --raw-ids")
    assert printed.err.index("Read 90 samples") < printed.err.index("Fitting")
    assert "protein 72 8 18 0" in " ".join(printed.err.split())
    assert "ACC" in printed.out and "Fitting" not in printed.out

    record = json.loads(Path("out/run.json").read_text())
    imputed = {
        f"imputed/{view}{end}" for view in ("rna", "protein") for end in (".csv", ".mask.csv")
    }
    assert set(record["outputs"]) == FILES | imputed | {"report.html"}
    assert record["inputs"] == ["rna.csv", "protein.csv", "sheet.csv"]
    assert record["scores"]["acc"] > 0.9 and record["diagnostics"]["stable"]
    assert record["associations"]["kind"] > 0.8 > record["associations"]["site"]
    assert record["choices"]["views"].keys() == record["imputation_error"].keys()
    assert record["seconds"]["fitting"] > 0

    model, clusters = load("out/model.nearkin"), read("out/clusters.csv")
    assert list(clusters.index) == list(model.sample_ids_)
    assert set(clusters.index) == set(read("sheet.csv").index)
    np.testing.assert_array_equal(clusters["cluster"], model.labels_)
    np.testing.assert_allclose(clusters["confidence"], model.confidence_, rtol=1e-6)
    np.testing.assert_allclose(read("out/embedding.csv"), model.embedding_, rtol=1e-6)
    assert set(read("out/markers.csv").loc["rna", "feature"]) <= set(read("rna.csv"))

    given, filled = read("protein.csv"), read("out/imputed/protein.csv")
    mask = read("out/imputed/protein.mask.csv")
    np.testing.assert_array_equal(filled.loc[given.index], given)
    assert filled.shape == (90, 8) and filled.notna().all(axis=None)
    np.testing.assert_array_equal(mask.mean(axis=1), ~mask.index.isin(given.index))


def test_the_sheet_changes_nothing_and_flags_reach_the_estimator(nearkin, tables):
    flags = "-k 3 --seed 5 --set n_neighbors=4 --threads 1 --no-report --no-impute"
    printed = nearkin(f"{VIEWS} {flags} -o a --quiet")
    assert printed.out == printed.err == ""
    record = nearkin(f"{VIEWS} {flags} -o b {KNOWN} --json").json()
    assert record == json.loads(Path("b/run.json").read_text())
    assert set(record["outputs"]) == FILES
    assert (record["settings"]["n_neighbors"], record["settings"]["random_state"]) == (4, 5)
    assert Path("a/embedding.csv").read_text() == Path("b/embedding.csv").read_text()


def test_escaped_ids_are_undone_by_score(nearkin, tables):
    record = nearkin(f"{VIEWS} -k 3 {KNOWN} --no-report --json").json()
    assert {"'=1+1", "007"} <= set(read("out/clusters.csv").index)
    scores = nearkin("score out/clusters.csv sheet.csv --label-column kind --json").json()
    assert scores == pytest.approx(record["scores"] | {"n_samples": 90})


def test_noise_gets_a_warning_everywhere(nearkin, tables):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(150, 30)))
    printed = nearkin("views noise.npy -k 4 --json --quiet")
    (warning,) = printed.json()["warnings"]
    assert "may hold no such groups" in warning and warning in printed.err
    assert warning in Path("out/report.html").read_text(encoding="utf-8")
    assert list(read("out/clusters.csv").index[:2]) == ["0", "1"]


def test_too_large_an_imputation_is_skipped_with_a_warning(nearkin, tables, monkeypatch):
    monkeypatch.setattr("nearkin.output.imputed.MAX_IMPUTED_CELLS", 100)
    assert "No imputed tables" in nearkin(f"{VIEWS} -k 3 --no-report").err
    assert not Path("out/imputed").exists()
    nearkin(f"{VIEWS} -k 3 --no-report --format csv")
    assert Path("out/imputed/rna.csv").exists()


def test_predict_repeats_the_fit_and_takes_one_row_of_one_view(nearkin, tables):
    nearkin(f"{VIEWS} -k 3 --no-report")
    fitted = read("out/clusters.csv")
    nearkin("predict out/model.nearkin protein.csv rna.csv")
    predicted = read("predicted/clusters.csv").loc[fitted.index]
    assert predicted.pop("new_group").isna().all()
    pd.testing.assert_frame_equal(predicted.drop(columns="novelty"), fitted, atol=1e-4)

    only_rna = read("rna.csv").drop(read("protein.csv").index, errors="ignore")[-1:]
    only_rna.iloc[:, ::-1].to_csv("new.csv")
    nearkin("predict out/model.nearkin new.csv")
    assert read("predicted/clusters.csv")["cluster"].equals(fitted["cluster"][only_rna.index])


def test_a_graph_is_clustered_and_takes_new_nodes(nearkin, network):
    printed = nearkin(f"{GRAPH} {KNOWN} --json")
    record = printed.json()
    assert f"Read 90 nodes and {len(read('edges.csv')) // 2} edges" in printed.err
    assert record["n_clusters"] == 3 and record["scores"]["acc"] > 0.9
    assert {"imputed/nodes.csv", "report.html"} <= set(record["outputs"])

    members = read("out/clusters.csv").query("cluster == 2").index[:5]
    pd.DataFrame({"source": "new", "target": members}).to_csv("new.csv", index=False)
    nearkin("predict out/model.nearkin --edges new.csv")
    assert read("predicted/clusters.csv")["cluster"].to_dict() == {"new": 2}


def test_a_graph_needs_no_features(nearkin, network):
    assert nearkin(f"graph edges.csv -k 3 {KNOWN} --json").json()["scores"]["acc"] > 0.9
    assert read("out/markers.csv").empty


def test_the_demo_finds_digits_and_leaves_its_tables(nearkin, tmp_path):
    record = nearkin(["demo", "-o", str(tmp_path), "--no-report", "--json"]).json()
    assert record["scores"]["nmi"] > 0.6
    assert len(read(tmp_path / "data/top.csv")) == record["data"]["views"]["top"]["rows"] < 1797


def test_real_files(nearkin, shared, tmp_path):
    folder = shared / "files/views/tcga_breast"
    views = [str(folder / f"{name}.csv") for name in ("mrna", "mirna", "protein")]
    record = nearkin(["views", *views, "-k", "3", "-o", str(tmp_path), "--json"]).json()
    assert record["data"]["views"]["protein"]["absent"] == 70
    assert len(read(tmp_path / "imputed/protein.csv")) == 220
    scored = nearkin(
        ["score", str(tmp_path / "clusters.csv"), str(folder / "subtype.csv"), "--json"]
    )
    assert scored.json()["acc"] > 0.65


def test_survival_and_batches_reach_the_record_and_survival_not_the_fit(nearkin, tables):
    sheet = read("sheet.csv")
    days = sheet["kind"].map({"a": 100, "b": 400, "c": 900}) + np.arange(90)
    sheet.assign(days=days, state=["1:DECEASED", "1:DECEASED", "0:LIVING"] * 30).to_csv("sheet.csv")
    line = f"{VIEWS} -k 3 --metadata sheet.csv --batch site --no-report --no-impute"
    nearkin(f"{line} -o plain")
    printed = nearkin(f"{line} --time-column days --event-column state --json")
    record = printed.json()
    assert record["survival"]["p_value"] < 1e-6 and "survival.csv" in record["outputs"]
    assert "days" not in record["associations"]
    assert record["batches"].keys() == {"rna", "protein"} and "rna: Batch mixing" in printed.err
    assert Path("plain/embedding.csv").read_text() == Path("out/embedding.csv").read_text()
    assert "two columns" in nearkin(f"{line} --time-column days", status=2).err


def test_levels_are_nested_and_hold_the_clusters(nearkin, tables):
    printed = nearkin(f"{VIEWS} -k 3 --no-report --no-impute")
    levels = read("out/levels.csv")
    assert (
        levels["k3"].equals(read("out/clusters.csv")["cluster"]) and "levels.csv has" in printed.out
    )
    assert len(levels.columns) > 1
    for coarse, fine in pairwise(levels):
        assert (levels.groupby(fine)[coarse].nunique() == 1).all()


def test_one_cloud_is_said_to_have_no_clusters(nearkin, tables):
    np.save("cloud.npy", np.random.default_rng(0).normal(size=(150, 10)))
    assert "No clusters were found" in nearkin("views cloud.npy").err
    assert not read("out/clusters.csv")["cluster"].any() and Path("out/report.html").exists()
