"""Writing files so that a crash, Ctrl-C or a full disk leaves what was there before."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

from nearkin.output.folder import RECORD, check_earlier_run, check_outputs, checksum, read_record
from nearkin.persistence.archive import atomic_file, flush

_STAGE_PREFIX = ".nearkin-staging-"


@contextmanager
def staged_run(folder: Path, record: dict[str, Any], force: bool = False) -> Iterator[Path]:
    """Yield an empty folder whose files, if the block succeeds, replace the run in `folder`.

    `record`, as it is when the block ends, is written last as run.json with the files' names and
    checksums, by which the next run tells them from the user's own. The caller holds the lock.
    """
    folder.mkdir(parents=True, exist_ok=True)
    recover(folder)
    # On Windows, files that come from a folder of `mkdtemp` stay closed to other users.
    stage = folder / f"{_STAGE_PREFIX}{token_hex(6)}"
    try:
        new = stage / "new"
        new.mkdir(parents=True)
        yield new
        record["checksums"] = {name: checksum(new / name) for name in _files_under(new)}
        record["outputs"] = outputs = [*record["checksums"], RECORD]
        with atomic_file(new / RECORD) as path:
            path.write_text(json.dumps(record, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        for name in outputs:
            flush(new / name)
        if not force:
            check_earlier_run(folder, record.get("command"))
        earlier = check_outputs(folder, outputs, force=force)
        # The record leaves first and arrives last, so a folder that has one holds one whole run.
        _move(reversed(earlier), folder, stage / "old")
        _move(outputs, new, folder)
    finally:
        _clear_stage(stage)


def recover(folder: Path) -> None:
    """Undo what a killed run left behind."""
    for stage in list(folder.glob(f"{_STAGE_PREFIX}*")):
        _clear_stage(stage)


def _clear_stage(stage: Path) -> None:
    """Put the earlier run back unless the new one arrived whole, then remove the stage."""
    folder = stage.parent
    new = stage / "new"
    old = stage / "old"
    if unfinished := read_record(new)["outputs"]:
        _move([name for name in unfinished if not (new / name).exists()], folder, new)
        _move(sorted(_files_under(old), key=lambda name: name == RECORD), old, folder)
        (new / RECORD).unlink()
    shutil.rmtree(stage)


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        path = source / name
        if path.is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(target / name)
            if path.parent != source and not any(path.parent.iterdir()):
                path.parent.rmdir()


def _files_under(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)
