import json
import os
from itertools import count
from pathlib import Path

import pytest

from nearkin.data.errors import InputError
from nearkin.output.folder import check_outputs, locked, staged_run
from nearkin.persistence.archive import atomic_file

OLD = {"clusters.csv": "old", "imputed/a.csv": "old", "report.html": "old"}
NEW = {"clusters.csv": "new", "imputed/b.csv": "new"}


def run(folder, files, failure=None):
    with staged_run(folder, {"program": "nearkin"}) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)
        if failure:
            raise failure


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_run_replaces_the_earlier_one_and_spares_the_users_files(tmp_path):
    run(tmp_path, OLD)
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, NEW)
    found = contents(tmp_path)
    assert json.loads(found.pop("run.json"))["outputs"] == [*NEW, "run.json"]
    assert found == NEW | {"notes.txt": "mine"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError, ZeroDivisionError])
def test_a_failure_while_writing_keeps_the_earlier_run(tmp_path, failure):
    run(tmp_path, OLD)
    before = contents(tmp_path)
    with pytest.raises(failure):
        run(tmp_path, NEW, failure)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("n_moves", range(8))
def test_a_stop_at_any_move_is_undone(tmp_path, monkeypatch, n_moves, killed):
    run(tmp_path, OLD)
    before, moves, move = contents(tmp_path), count(), Path.replace

    def stop_once(path, target):
        if next(moves) == n_moves:
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_once)
        if killed:
            patch.setattr("nearkin.output.folder._clear_stage", lambda stage: None)
        run(tmp_path, NEW)
    if killed:
        if (tmp_path / "run.json").exists():
            assert before.items() <= contents(tmp_path).items()
        with locked(tmp_path):
            pass
    assert contents(tmp_path) == before


def test_a_file_that_no_run_wrote_is_never_replaced(tmp_path):
    (tmp_path / "clusters.csv").write_text("mine")
    with pytest.raises(InputError, match=r"clusters\.csv is in the way"):
        check_outputs(tmp_path, NEW)
    with pytest.raises(InputError, match=r"clusters\.csv is in the way"):
        run(tmp_path, NEW)
    assert contents(tmp_path) == {"clusters.csv": "mine"}


def test_a_file_edited_during_a_run_is_kept(tmp_path):
    run(tmp_path, OLD)
    with pytest.raises(InputError, match="changed after"), staged_run(tmp_path, {}):
        (tmp_path / "report.html").write_text("own")
    assert contents(tmp_path)["report.html"] == "own"


def test_a_run_without_checksums_is_not_replaced_unasked(tmp_path):
    (tmp_path / "clusters.csv").write_text("perhaps edited")
    record = {"program": "nearkin", "outputs": ["clusters.csv", "run.json"]}
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="has no checksum"):
        run(tmp_path, {})
    assert contents(tmp_path)["clusters.csv"] == "perhaps edited"


def test_an_input_is_never_replaced(tmp_path):
    run(tmp_path, OLD)
    with pytest.raises(InputError, match="is an input"):
        check_outputs(tmp_path, NEW, [tmp_path / "imputed/a.csv"])


def test_a_record_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine").write_text("mine")
    outputs = ["../mine", str(tmp_path / "mine"), "run.json"]
    (tmp_path / "out/run.json").write_text(
        json.dumps({"program": "nearkin", "checksums": {}, "outputs": outputs})
    )
    run(tmp_path / "out", NEW)
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_folder_below_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(InputError, match="Cannot write to the folder"),
        locked(tmp_path / "file/out"),
    ):
        pass


def test_a_read_only_folder_is_refused(tmp_path):
    tmp_path.chmod(0o500)
    if os.access(tmp_path, os.W_OK):
        pytest.skip("this user may write anywhere")
    with pytest.raises(InputError, match="Permission denied"), locked(tmp_path / "out"):
        pass


def test_a_single_file_is_replaced_whole_or_not_at_all(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "model") as path:
        path.write_text("ne")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"model": "old"}
    with atomic_file(tmp_path / "model") as path:
        path.write_text("new")
    assert contents(tmp_path) == {"model": "new"}
