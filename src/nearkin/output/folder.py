"""An output folder: who may write to it, which of its files a new run may replace, and how.

A crash, Ctrl-C or a full disk leaves what was there before.
"""

import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from secrets import token_hex
from typing import Any

from filelock import FileLock, Timeout

from nearkin.data.errors import InputError, listing
from nearkin.persistence.archive import atomic_file, flush

RECORD = "run.json"
LOCK = ".nearkin.lock"
_STAGE_PREFIX = ".nearkin-staging-"
_CHECKSUM_BLOCK_BYTES = 1 << 20
_RANDOM_NAME_BYTES = 6
# Any other command fits.
_KINDS = {"predict": "a prediction", "evaluate": "an evaluation", "reproduce": "a reproduction"}
_CURE = "choose another folder with -o, or give --force"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system lifts the lock if this process is killed.

    What a killed run left behind is undone. A folder that is made for the lock, and gets nothing
    else, is removed again.
    """
    made = list(takewhile(lambda path: not os.path.lexists(path), [folder, *folder.parents]))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another nearkin run is writing to {folder}. Wait for it to end, or choose another "
            "folder with -o."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder} ({error.strerror}). Choose another with -o."
        ) from error
    with lock:
        try:
            for stage in list(folder.glob(f"{_STAGE_PREFIX}*")):
                _clear_stage(stage)
            yield
        finally:
            with suppress(OSError):
                (folder / LOCK).unlink()
                for path in made:
                    path.rmdir()


def read_record(folder: Path) -> dict[str, Any]:
    """The folder's run.json if nearkin wrote it. Its "outputs" all lie inside the folder."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        names = record["outputs"] if record["program"] == "nearkin" else []
        inside = [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]
        return {**record, "outputs": inside}
    except (OSError, ValueError, LookupError, TypeError):
        return {"outputs": []}


def checksum(path: Path) -> str:
    """CRC-32: it need only notice an edit, and is several times quicker than a secure hash."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHECKSUM_BLOCK_BYTES):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"


def _check_earlier_run(folder: Path, record: dict[str, Any], command: str | None) -> None:
    """Refuse to replace a run of another kind, or one that has been edited since."""
    earlier, new = (_KINDS.get(str(name), "a fit") for name in (record.get("command"), command))
    if earlier != new:
        raise InputError(f"{folder} holds {earlier}, which {new} would delete. Move it, {_CURE}.")
    written = record.get("checksums") or {}
    kept = [name for name in record["outputs"] if name != RECORD and (folder / name).is_file()]
    if edited := [name for name in kept if checksum(folder / name) != written.get(name)]:
        raise InputError(
            f"{folder}: {listing(edited)} changed after nearkin wrote it, or has no checksum by "
            f"which to tell, and this run would replace it. Move your version away, {_CURE}."
        )


def check_outputs(
    folder: Path,
    outputs: Iterable[str],
    inputs: Iterable[Path] = (),
    command: str | None = None,
    force: bool = False,
) -> list[str]:
    """The files that a run with these outputs replaces. Refuses those that it must not."""
    record = read_record(folder)
    replaced = record["outputs"].copy()
    for name in outputs:
        path = folder / name
        if path.parent.is_file() or path.is_dir():
            raise InputError(
                f"{path} is a folder, or a file is in the way of its own. Move that, or choose "
                "another folder with -o."
            )
        if path.exists() and name not in replaced:
            if not force:
                raise InputError(
                    f"{path} is in the way, and no {RECORD} in {folder} lists it as an earlier "
                    f"run's. Move it, {_CURE}."
                )
            replaced.insert(0, name)
    lost = {(folder / name).resolve() for name in replaced}
    for path in inputs:
        if Path(path).resolve() in lost:
            raise InputError(
                f"{path} is an input, and a run into {folder} would replace it. "
                "Choose another folder with -o."
            )
    if record["outputs"] and not force:
        _check_earlier_run(folder, record, command)
    return replaced


@contextmanager
def staged_run(folder: Path, record: dict[str, Any], force: bool = False) -> Iterator[Path]:
    """Yield an empty folder whose files, if the block succeeds, replace the run in `folder`.

    `record`, as it is when the block ends, is written last as run.json with the files' names and
    checksums, by which the next run tells them from the user's own. The caller holds the lock.
    """
    # On Windows, files that come from a folder of `mkdtemp` stay closed to other users.
    stage = folder / f"{_STAGE_PREFIX}{token_hex(_RANDOM_NAME_BYTES)}"
    try:
        new = stage / "new"
        new.mkdir(parents=True)
        yield new
        record["checksums"] = {name: checksum(new / name) for name in _files_under(new)}
        outputs = [*record["checksums"], RECORD]
        record["outputs"] = outputs
        with atomic_file(new / RECORD) as path:
            path.write_text(json.dumps(record, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        for name in outputs:
            flush(new / name)
        earlier = check_outputs(
            folder, outputs, record.get("inputs", ()), record.get("command"), force
        )
        # The record leaves first and arrives last, so a folder that has one holds one whole run.
        _move(reversed(earlier), folder, stage / "old")
        _move(outputs, new, folder)
    finally:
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
