"""Bad input and bad luck: one message, the right status, and nothing lost."""

import errno
from pathlib import Path

import pytest

from nearkin import MultiViewClustering
from nearkin.output import imputed

VIEWS = "views rna.csv protein.csv --no-report"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("views nowhere.csv", "nowhere.csv"),
        (f"{VIEWS} -k three", "-k takes a number"),
        (f"{VIEWS} -k 0", "-k takes a number"),
        (f"{VIEWS} -k 1000", "90"),
        (f"{VIEWS} --set n_neighbors", "NAME=VALUE"),
        (f"{VIEWS} --set n_neighbours=3", "Its settings are"),
        (f"{VIEWS} --set n_neighbors=many", "n_neighbors"),
        (f"{VIEWS} --label-column nothing", "nothing"),
        (f"{VIEWS} --no-impute --format h5ad", "--no-impute"),
        ("predict rna.csv protein.csv", "rna.csv"),
        ("predict nowhere.nearkin protein.csv", "nowhere.nearkin"),
        ("predict . protein.csv", "is a folder"),
        ("predict model.nearkin", "--edges"),
    ],
)
def test_bad_input_gets_one_message(nearkin, tables, snapshot, line, cause):
    before = snapshot(".")
    printed = nearkin(f"{line} --quiet", status=2)
    (message,) = printed.err.splitlines()
    assert message.startswith("Error: ") and cause in message
    assert printed.out == "" and snapshot(".") == before


def test_an_unusable_folder_is_noticed_before_the_fit(nearkin, tables, monkeypatch):
    monkeypatch.setattr(MultiViewClustering, "fit", lambda *_: pytest.fail("it was fitted"))
    assert "Cannot write" in nearkin(f"{VIEWS} -o rna.csv/out", status=2).err
    Path("imputed").mkdir()
    Path("imputed/rna.csv").write_text("mine")
    assert "in the way" in nearkin(f"{VIEWS} -o .", status=2).err


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1, "No space left"),
        (MemoryError(), 1, "Out of memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_while_writing_keeps_the_earlier_run(
    nearkin, tables, snapshot, monkeypatch, failure, status, message
):
    nearkin(f"{VIEWS} -k 3")
    before = snapshot("out")

    def fail(*_):
        raise failure

    monkeypatch.setattr(imputed, "write_csv", fail)
    printed = nearkin(f"{VIEWS} -k 2", status)
    assert message in printed.err and printed.out == ""
    assert snapshot("out") == before


def test_predict_spares_the_models_folder_and_refuses_edges_for_views(nearkin, tables):
    nearkin(f"{VIEWS} -k 3")
    assert "is an input" in nearkin("predict out/model.nearkin rna.csv -o out", status=2).err
    assert "without a graph" in nearkin("predict out/model.nearkin --edges rna.csv", status=2).err


def test_a_graph_model_asks_for_edges(nearkin, network):
    nearkin("graph edges.csv --features nodes.csv -k 3 --no-report --no-impute")
    assert "--edges" in nearkin("predict out/model.nearkin nodes.csv", status=2).err
