import json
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
        (f"{VIEWS} --paired 0.5 --paired 0", "0 paired leaves no sample that connects"),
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
    assert "evaluation" in nearkin(f"{VIEWS} --method auto --seeds 2", status).err
    assert [path.name for path in Path("evaluation").glob("*runs.csv")] == [kept]
    assert pd.read_csv(f"evaluation/{kept}")["seed"].tolist() == [0]
