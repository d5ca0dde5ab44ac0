import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import triu

from nearkin.cli import main
from nearkin.evaluation import make_planted_graph, make_planted_views

IDS = pd.Index([f"s{row}" for row in range(90)], name="id")
VIEWS = "evaluate a.csv b.csv --metadata sheet.csv --label-column type"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line beside two views, a graph, and their classes in another order."""
    monkeypatch.chdir(tmp_path)
    views, classes = make_planted_views(90, 3, paired=1, separation=3, random_state=0)
    _, adjacency, groups = make_planted_graph(90, 3, inside=0.95, random_state=0)
    for name, view in zip("ab", views, strict=True):
        pd.DataFrame(view, index=IDS).add_prefix(name).to_csv(f"{name}.csv")
    pd.DataFrame({"type": classes, "group": groups}, index=IDS)[::-1].to_csv("sheet.csv")
    edges = np.array(IDS)[np.transpose(triu(adjacency).nonzero())]
    pd.DataFrame(edges, columns=["source", "target"]).to_csv("edges.csv", index=False)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_printed_table_and_the_files_hold_every_case_and_method(run, tmp_path):
    code, printed, _ = run(f"{VIEWS} --paired 0.8 --removed 0 --seeds 2 --set n_neighbors=5")
    assert code == 0
    runs, summary = (pd.read_csv(f"evaluation/{name}.csv") for name in ("runs", "summary"))
    assert len(runs) == 8
    assert summary[["case", "method"]].to_numpy().tolist() == [
        [case, method] for case in ("0.8 paired", "0 removed") for method in ("auto", "kmeans")
    ]
    assert (summary["acc"] > 0.9).all()
    assert "100.0 ± 0.0" in printed
    assert "100.0 ± 0.0" in (tmp_path / "evaluation/comparison.html").read_text(encoding="utf-8")


def test_a_graph_without_features_is_scored_and_json_is_all_of_stdout(run, tmp_path):
    line = "evaluate --graph edges.csv --metadata sheet.csv --label-column group --seeds 1 --json"
    record = json.loads(run(line)[1])
    assert record == json.loads((tmp_path / "evaluation/run.json").read_bytes())
    (row,) = record["summary"]
    assert (row["method"], row["acc"], row["acc_std"]) == ("auto", 1, None)


def test_the_number_of_clusters_can_be_given(run):
    printed = run(f"{VIEWS} --method kmeans -k 1 --seeds 1 --json")[1]
    assert json.loads(printed)["summary"][0]["acc"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate", "--graph"),
        ("evaluate a.csv b.csv", "--label-column"),
        (f"{VIEWS} --paired 50", "from 0 to 1"),
        (f"{VIEWS} --method ccgc", "needs a graph"),
        (f"{VIEWS} --set depth=3", "'depth'"),
        (f"{VIEWS} --set random_state=3", "--seeds"),
        (f"{VIEWS} --set n_neighbors=-1", "n_neighbors"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(run, tmp_path, line, cause):
    code, printed, message = run(line)
    assert (code, printed) == (2, "")
    assert cause in message.partition("Error:")[2]
    assert not (tmp_path / "evaluation").exists()
