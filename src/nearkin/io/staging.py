"""Writing files so that a crash, Ctrl-C or a full disk leaves what was there before."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

from nearkin.data.errors import InputError

RECORD = "run.json"
_STAGE_PREFIX = ".nearkin-staging-"


@contextmanager
def atomic_file(path: Path | str) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds."""
    path = Path(path)
    temporary = path.with_name(f".partial-{token_hex(6)}{path.suffix}")
    try:
        yield temporary
        _flush(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def check_folder(folder: Path, outputs: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot be written, or where a run would replace what it must not."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder} ({nearest}: {error.strerror}). "
            "Choose another with -o."
        ) from error
    _recover(folder)
    earlier = _listed_outputs(folder)
    _refuse_foreign_files(folder, outputs, earlier)
    replaced = {(folder / name).resolve() for name in earlier}
    for path in inputs:
        if path.resolve() in replaced:
            raise InputError(
                f"{path} is an input, and belongs to the earlier run in {folder}, which this run "
                "would replace. Choose another folder with -o."
            )


@contextmanager
def staged_run(folder: Path, record: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder whose files, if the block succeeds, replace the run in `folder`.

    `record`, as it is when the block ends, is written last as run.json with the list of the files.
    That list is how the next run tells these files from the user's own, which it never touches.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _recover(folder)
    stage = Path(tempfile.mkdtemp(prefix=_STAGE_PREFIX, dir=folder))
    try:
        new = stage / "new"
        new.mkdir()
        yield new
        record["outputs"] = outputs = [*_files_under(new), RECORD]
        with atomic_file(new / RECORD) as path:
            path.write_text(json.dumps(record, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        for name in outputs:
            _flush(new / name)
        earlier = _listed_outputs(folder)
        _refuse_foreign_files(folder, outputs, earlier)
        # The record leaves first and arrives last, so a folder that has one holds one whole run.
        _move(reversed(earlier), folder, stage / "old")
        _move(outputs, new, folder)
    finally:
        _clear_stage(stage)


def _recover(folder: Path) -> None:
    """Undo what a killed run left behind."""
    for stage in list(folder.glob(f"{_STAGE_PREFIX}*")):
        _clear_stage(stage)


def _clear_stage(stage: Path) -> None:
    """Put the earlier run back unless the new one arrived whole, then remove the stage."""
    folder, new, old = stage.parent, stage / "new", stage / "old"
    if unfinished := _listed_outputs(new):
        _move([name for name in unfinished if not (new / name).exists()], folder, new)
        _move(sorted(_files_under(old), key=lambda name: name == RECORD), old, folder)
        (new / RECORD).unlink()
    shutil.rmtree(stage)


def _listed_outputs(folder: Path) -> list[str]:
    """The files that the folder's run.json lists, if nearkin wrote it."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        names = record["outputs"] if record["program"] == "nearkin" else []
        return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _refuse_foreign_files(folder: Path, outputs: Iterable[str], earlier: list[str]) -> None:
    for name in outputs:
        path = folder / name
        if path.parent.is_file():
            path = path.parent
        elif not path.exists() or (path.is_file() and name in earlier):
            continue
        raise InputError(
            f"{path} is in the way, and no {RECORD} in {folder} lists it as an earlier run's. "
            "Move it, or choose another folder with -o."
        )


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


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
