from pathlib import Path

import pytest


@pytest.fixture
def score(nearkin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(ids, truth, status=0):
        rows = (f"{name},{cluster},0.9\n" for name, cluster in zip(ids, "0011", strict=True))
        Path("clusters.csv").write_text("id,cluster,confidence\n" + "".join(rows))
        Path("truth.csv").write_text(truth.replace(" ", "\n") + "\n")
        return nearkin("score clusters.csv truth.csv --json", status)

    return run


@pytest.mark.parametrize("ids", ["abcd", "0123", ["7", "007", "NA", "1.0"]])
def test_rows_are_joined_by_id(score, ids):
    scores = score(ids, "id,kind {0},x {2},y {1},x {3},y".format(*ids)).json()
    assert scores == {"acc": 1, "nmi": 1, "ari": 1, "f1": 1, "n_samples": 4}


def test_classes_without_ids_are_joined_by_position(score):
    printed = score("abcd", "kind x x x y")
    assert printed.json()["acc"] == 0.75 and "by position" in printed.err
    assert "3 rows for 4 samples" in score("0123", "kind x x y", status=2).err


def test_row_numbers_from_one_meet_samples_without_ids(score):
    scores = score("0123", ",kind 1,x 2,x 3,y 4,y").json()
    assert (scores["acc"], scores["n_samples"]) == (1, 4)


def test_samples_without_a_class_are_counted_and_left_out(score):
    printed = score("abcd", "id,kind a,x b, c,y z,x")
    assert (printed.json()["acc"], printed.json()["n_samples"]) == (1, 2)
    assert "2 samples have no class" in printed.err


def test_files_that_share_no_id_are_refused(score):
    assert "share no id" in score("abcd", "id,kind e,x f,x g,y h,y", status=2).err
