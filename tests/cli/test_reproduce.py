from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from nearkin import ACTIVE
from nearkin.datasets import SOURCES
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.evaluation.papers import PAPERS, published
from nearkin.methods.training import session

pytest.importorskip("torch")

BRIEF = "--set stage_one_epochs=2 --set stage_two_epochs=1 --set fine_tune_epochs=0"


@pytest.fixture(autouse=True)
def sets(publish, tmp_path, monkeypatch):
    """Small stand-ins for bdgp, cora and bat."""
    monkeypatch.chdir(tmp_path)
    views, labels = make_planted_views(90, 3, paired=1, separation=3, random_state=0)
    scipy.io.savemat(file := BytesIO(), {"X1": views[0], "X2": views[1], "Y": labels[:, None]})
    publish("bdgp", file.getvalue())
    features, adjacency, labels = make_planted_graph(90, 3, inside=0.9, random_state=0)
    scipy.io.savemat(file := BytesIO(), {"W": adjacency, "fea": features, "gnd": labels})
    publish("cora", file.getvalue())
    np.savez(file := BytesIO(), bat_adj=adjacency.toarray(), bat_feat=features, bat_label=labels)
    publish("bat", file.getvalue())


def test_each_case_has_our_row_and_the_papers_and_a_set_may_fail(nearkin):
    result = nearkin(f"reproduce active --seeds 1 {BRIEF}", status=2)
    assert "Left out coil20" in result.err and "9 of 12 fits failed" in result.err
    summary = pd.read_csv("reproduced-active/summary.csv")
    assert summary[["case", "method"]].to_numpy().tolist() == [
        [f"bdgp {share} paired", who] for share in (0.1, 0.3, 0.5) for who in ("ours", "paper")
    ]
    runs = pd.read_csv("reproduced-active/runs.csv")
    assert summary["acc"][::2].tolist() == runs["acc"].tolist()
    assert summary["acc"][1::2].tolist() == [0.8128, 0.9136, 0.9316]
    assert runs["settings"].str.contains("preset=fast").all()
    assert "91.4±1.2" in result.out and "the paper's features" in result.out
    page = Path("reproduced-active/comparison.html").read_text(encoding="utf-8")
    assert str(Path.cwd()) in result.err and str(Path.cwd()) not in page
    mask = pd.read_csv("reproduced-active/masks/bdgp/0.3-paired-seed0.csv", index_col="id")
    assert mask.all(axis=1).mean() == 0.3
    assert "91.4 ± 1.2" in page and "Animal" in page and " ★</td>" not in page


def test_ccgc_says_that_the_labels_picked_the_papers_figures(nearkin):
    line = (
        "reproduce ccgc cora --seeds 1 --preset paper --set guided_epochs=2 --set warmup_epochs=2"
    )
    printed = nearkin(line).out
    assert any("73.9±1.2" in row and "picked by the labels" in row for row in printed.splitlines())
    assert "preset=paper" in pd.read_csv("reproduced-ccgc/runs.csv")["settings"].item()


def test_only_the_airports_are_grouped_by_roles_and_their_rows_say_so(nearkin):
    record = nearkin("reproduce ccgc cora bat --seeds 1 --set guided_epochs=2 --json").json()
    assert "47.0 ± 3.1" in Path("reproduced-ccgc/comparison.html").read_text(encoding="utf-8")
    cora, _, bat, _ = record["summary"]
    assert "roles" not in cora["settings"] + cora["note"]
    assert "by=roles" in bat["settings"] and "by roles" in bat["note"]


def test_an_interrupted_run_goes_on_in_the_middle_of_its_fit(nearkin, monkeypatch):
    epochs = []
    fit = ACTIVE.fit

    def watch(epoch):
        epochs.append(epoch.number)
        if len(epochs) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(session, "WORK_PER_WRITE", 0)
    monkeypatch.setattr(ACTIVE, "fit", lambda model, X: fit(model.set_params(callback=watch), X))
    line = f"reproduce active bdgp --seeds 1 {BRIEF}"
    nearkin(line, status=130)
    printed = nearkin(line).out
    assert nearkin(line).out == printed
    assert epochs == [1, 2, 3] * 3
    assert not list(Path("reproduced-active").rglob("*.checkpoint"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("active cora", "Choose from bdgp"),
        ("active coil20", "put the file at"),
        ("active bdgp --set depth=3", "'depth'"),
        ("ccgc bat --set by=communities", "Use nearkin evaluate"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(nearkin, line, cause):
    assert cause in nearkin(f"reproduce {line}", status=2).err
    assert not Path("reproduced-active").exists()


def test_evaluate_takes_the_same_names(nearkin):
    record = nearkin("evaluate cora --method auto --seeds 1 --json").json()
    assert record["data"]["n_edges"] and record["summary"][0]["acc"] > 0.9


@pytest.mark.parametrize("method", PAPERS)
def test_every_published_figure_stands_in_the_paper(method, shared):
    text = (shared / f"papers/{method}.txt").read_text(encoding="utf-8").replace("$\\pm$", "±")
    for name in PAPERS[method]["sets"]:
        assert name in SOURCES
        table = published(method, name)
        for metric in table.columns.intersection(["acc", "nmi", "ari", "f1"]):
            for mean, spread in 100 * table[[metric, f"{metric}_std"]].to_numpy():
                assert f"{mean:.2f}±{spread:.2f}" in text
