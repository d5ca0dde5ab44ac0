"""No run loses another's result, or the user's edits."""

import shutil
import time
from pathlib import Path

import pytest

from nearkin import MultiViewClustering
from nearkin.cli.flags import Printing
from nearkin.cli.terminal import Terminal
from nearkin.output.folder import locked

VIEWS = "views rna.csv protein.csv -k 3 --no-report --no-impute"
EVALUATE = "evaluate rna.csv protein.csv --metadata sheet.csv --label-column kind --seeds 1"


def test_a_second_run_is_refused_while_the_first_fits(nearkin, tables, monkeypatch):
    fit, refusals = MultiViewClustering.fit, []

    def fit_and_start_another(*arguments, **keywords):
        refusals.append(nearkin(f"{VIEWS} --force", status=2).err)
        return fit(*arguments, **keywords)

    monkeypatch.setattr(MultiViewClustering, "fit", fit_and_start_another)
    outputs = nearkin(f"{VIEWS} --json").json()["outputs"]
    assert "Another nearkin run is writing to out" in refusals[0]
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(outputs)
    with locked(Path("out")):
        pass


def test_an_edited_file_needs_force_and_a_copied_folder_does_not(nearkin, tables, snapshot):
    nearkin(VIEWS)
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    nearkin(f"{VIEWS} -o copy")
    clusters = Path("out/clusters.csv")
    written = clusters.read_text()
    clusters.write_text(written.replace(",0,", ",1,", 1))
    before = snapshot("out")
    message = nearkin(VIEWS, status=2).err
    assert "clusters.csv" in message and "--force" in message and "Reading" not in message
    assert snapshot("out") == before
    nearkin(f"{VIEWS} --force")
    assert clusters.read_text() == written


@pytest.mark.parametrize("line", ["predict other/model.nearkin rna.csv", EVALUATE])
def test_another_command_needs_force_to_replace_a_fit(nearkin, tables, snapshot, line):
    nearkin(VIEWS)
    shutil.copytree("out", "other")
    before = snapshot("out")
    assert "out holds a fit" in nearkin(f"{line} -o out", status=2).err
    assert snapshot("out") == before
    nearkin(f"{line} -o out --force")
    assert not Path("out/model.nearkin").exists()


def test_force_replaces_a_file_in_the_way_but_never_an_input(nearkin, tables):
    shutil.copy("rna.csv", "embedding.csv")
    Path("survival.csv").write_text("mine")
    line = VIEWS.replace("rna", "embedding")
    assert "is an input" in nearkin(f"{line} -o . --force", status=2).err
    assert "in the way" in nearkin(f"{VIEWS} -o .", status=2).err
    nearkin(f"{VIEWS} -o . --force")
    assert Path("embedding.csv").read_text().startswith("id,z0")
    assert "survival" not in nearkin(f"{VIEWS} -o .").out
    assert Path("survival.csv").read_text() == "mine"


@pytest.mark.parametrize("world_size", ["", "4"])
def test_a_stray_rank_changes_nothing(nearkin, tables, monkeypatch, world_size):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", world_size)
    assert "Wrote to out" in nearkin(VIEWS).out
    nearkin("predict out/model.nearkin rna.csv")
    assert Path("predicted/clusters.csv").exists()


def test_a_long_step_shows_its_progress_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr("nearkin.cli.terminal.SECONDS_BETWEEN_LINES", 0.01)
    log, deadline = "", time.monotonic() + 30
    with Terminal(Printing(quiet=False, as_json=False)).step("imputing") as update:
        update(completed=1, total=4)
        while "25% done" not in log and time.monotonic() < deadline:
            time.sleep(0.02)
            log += capsys.readouterr().err
    assert "Imputing: " in log and "25% done" in log
