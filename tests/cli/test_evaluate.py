import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from nearkin import MultiViewClustering
from nearkin.data.errors import InputError

CLASSES = "--metadata sheet.csv --label-column kind"
VIEWS = f"evaluate rna.csv protein.csv {CLASSES}"


def test_the_printed_table_and_the_files_hold_every_case_and_method(nearkin, tables):
    printed = nearkin(f"{VIEWS} --paired 0.8 --removed 0 --seeds 2 --set n_neighbors=5").out
    runs, summary = (pd.read_csv(f"evaluation/{name}.csv") for name in ("runs", "summary"))
    assert len(runs) == 8
    assert summary[["case", "method"]].to_numpy().tolist() == [
        [case, method] for case in ("0.8 paired", "0 removed") for method in ("auto", "kmeans")
    ]
    assert (summary["acc"] > 0.8).all()
    page = Path("evaluation/comparison.html").read_text(encoding="utf-8")
    for mean, spread in 100 * summary[["nmi", "nmi_std"]].to_numpy():
        assert f"{mean:.1f}±{spread:.1f}" in printed
        assert f"{mean:.1f} ± {spread:.1f}" in page


@pytest.mark.parametrize(
    ("features", "methods"), [("", ["auto"]), ("nodes.csv --removed 0.5", ["auto", "kmeans"])]
)
def test_a_graph_is_scored_with_or_without_features(nearkin, network, features, methods):
    record = nearkin(f"evaluate {features} --graph edges.csv {CLASSES} --seeds 1 --json").json()
    assert record == json.loads(Path("evaluation/run.json").read_bytes())
    assert [row["method"] for row in record["summary"]] == methods
    assert record["summary"][0]["acc"] > 0.9
    assert record["summary"][0]["acc_std"] is None


def test_the_number_of_clusters_can_be_given(nearkin, tables):
    record = nearkin(f"{VIEWS} --method kmeans -k 1 --seeds 1 --json").json()
    assert record["summary"][0]["acc"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate", "--graph"),
        ("evaluate rna.csv protein.csv", "--label-column"),
        (f"{VIEWS} --paired 50", "from 0 to 1"),
        (f"{VIEWS} --paired 0.5 --paired 0", "'0 paired': No sample or edge connects"),
        (f"{VIEWS} --method ccgc", "needs a graph"),
        (f"{VIEWS} --set depth=3", "'depth'"),
        (f"{VIEWS} --set random_state=3", "--seeds"),
        (f"{VIEWS} --set n_neighbors=-1", "n_neighbors"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(nearkin, tables, line, cause):
    result = nearkin(line, status=2)
    assert not result.out
    assert cause in result.err.partition("Error:")[2]
    assert not Path("evaluation").exists()


@pytest.mark.parametrize(
    ("failure", "status", "kept"),
    [(InputError("No."), 2, "runs.csv"), (KeyboardInterrupt(), 130, "unfinished-runs.csv")],
)
def test_finished_fits_outlast_a_failure(nearkin, tables, monkeypatch, failure, status, kept):
    fit = MultiViewClustering.fit

    def fail_at_seed_1(model, dataset):
        if model.random_state == 1:
            raise failure
        return fit(model, dataset)

    monkeypatch.setattr(MultiViewClustering, "fit", fail_at_seed_1)
    nearkin(f"{VIEWS} --method auto --seeds 2", status)
    assert [path.name for path in Path("evaluation").glob("*runs.csv")] == [kept]
    assert pd.read_csv(f"evaluation/{kept}")["seed"].tolist() == [0]


MINE = """
import numpy as np
from sklearn.cluster import KMeans

MASKS = []

def broken(X):
    raise RuntimeError("no luck")

def lump(views, present, label=0):
    MASKS.append(present)
    return np.full(len(present), label)
"""


def test_anyones_method_is_run_recorded_and_ranked(nearkin, tables, monkeypatch):
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    monkeypatch.delitem(sys.modules, "my_methods", raising=False)
    Path("my_methods.py").write_text(MINE)
    titles = ["my_methods:broken", "my_methods:lump", "sklearn.cluster:KMeans"]
    line = f"{VIEWS} --paired 0.5 --seeds 2 --set n_init=7 --set label=4".split()
    result = nearkin(line + [f"--method={title}" for title in titles], status=2)
    assert "no luck" in result.err and "2 of 6 fits failed" in result.err
    summary = pd.read_csv("evaluation/summary.csv")
    assert summary[["method", "settings", "winner"]].to_numpy().tolist() == [
        [titles[1], "label=4", False],
        [titles[2], "n_init=7", True],
    ]
    assert pd.read_csv("evaluation/runs.csv")["settings"].tolist() == ["label=4", "n_init=7"] * 2
    assert "KMeans*" in result.out and "n_init=7" in result.out
    page = Path("evaluation/comparison.html").read_text(encoding="utf-8")
    assert "KMeans ★" in page and page.count(" ★</td>") == 1 and "<td>n_init=7</td>" in page
    for seed, present in enumerate(sys.modules["my_methods"].MASKS):
        mask = pd.read_csv(f"evaluation/masks/0.5-paired-seed{seed}.csv", index_col="id")
        assert list(mask) == ["rna", "protein"] and "s7" in mask.index
        assert mask.to_numpy().tolist() == present.tolist()
    assert seed == 1


def test_roles_puts_hubs_with_hubs(nearkin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spokes = [(f"hub{leaf // 8}", f"leaf{leaf}") for leaf in range(80)]
    ring = [(f"hub{hub}", f"hub{(hub + 1) % 10}") for hub in range(10)]
    edges = pd.DataFrame(spokes + ring, columns=["source", "target"])
    edges.to_csv("edges.csv", index=False)
    nodes = pd.Series(edges.stack().unique())
    pd.DataFrame({"id": nodes, "kind": nodes.str[:3]}).to_csv("sheet.csv", index=False)
    fit = nearkin(f"graph edges.csv {CLASSES} -k 2 --roles --no-report --json").json()
    assert fit["scores"]["acc"] == 1
    line = f"evaluate --graph edges.csv {CLASSES} --seeds 1 --json"
    by_roles, plain = (nearkin(line + flag).json()["summary"][0] for flag in (" --roles", ""))
    assert by_roles["acc"] == 1 > plain["acc"]
    assert by_roles["settings"] == "by=roles"
