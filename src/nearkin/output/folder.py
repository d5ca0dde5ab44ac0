"""An output folder: who may write to it, and which of its files a new run may replace."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from secrets import token_hex
from typing import Any

from filelock import FileLock, Timeout

from nearkin.data.errors import InputError
from nearkin.data.wording import listing

RECORD = "run.json"
LOCK = ".nearkin.lock"
_KINDS = {"predict": "a prediction", "evaluate": "an evaluation"}  # Any other command fits.
_CURE = "choose another folder with -o, or give --force"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system lifts the lock if this process is killed.

    A folder that is made for the lock, and gets nothing else, is removed again.
    """
    lineage = [folder, *folder.parents]
    made = list(takewhile(lambda path: not os.path.lexists(path), lineage))
    nearest = lineage[len(made)]
    try:
        # On Windows, `tempfile` tries names without end in a folder that cannot be written.
        (probe := nearest / f".nearkin-{token_hex(6)}").touch(exist_ok=False)
        probe.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another nearkin run is writing to {folder}. Wait for it to end, or choose another "
            "folder with -o."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder} ({nearest}: {error.strerror}). "
            "Choose another with -o."
        ) from error
    with lock:
        try:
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
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"


def check_earlier_run(folder: Path, command: str | None) -> None:
    """Refuse to replace a run of another kind, or one that has been edited since."""
    record = read_record(folder)
    if not record["outputs"]:
        return
    earlier, new = (_KINDS.get(str(name), "a fit") for name in (record.get("command"), command))
    if earlier != new:
        raise InputError(f"{folder} holds {earlier}, which {new} would delete. Move it, {_CURE}.")
    if not isinstance(record.get("checksums"), dict):
        raise InputError(
            f"{folder} holds a run without checksums, so nearkin cannot tell whether you have "
            f"edited its files. Move it, {_CURE}."
        )
    if edited := [name for name in record["outputs"] if _is_edited(folder, name, record)]:
        raise InputError(
            f"{folder}: {listing(edited)} changed after nearkin wrote it, and this run would "
            f"replace it. Move your version away, {_CURE}."
        )


def check_outputs(
    folder: Path, outputs: Iterable[str], inputs: Iterable[Path] = (), force: bool = False
) -> list[str]:
    """The files that a run with these outputs replaces. Refuses those that it must not."""
    replaced = read_record(folder)["outputs"]
    for name in outputs:
        path = folder / name
        if path.parent.is_file() or path.is_dir():
            obstacle = path if path.is_dir() else path.parent
            raise InputError(f"{obstacle} is in the way. Move it, or choose another folder (-o).")
        if path.exists() and name not in replaced:
            if not force:
                raise InputError(
                    f"{path} is in the way, and no {RECORD} in {folder} lists it as an earlier "
                    f"run's. Move it, {_CURE}."
                )
            replaced.insert(0, name)
    lost = {(folder / name).resolve() for name in replaced}
    for path in inputs:
        if path.resolve() in lost:
            raise InputError(
                f"{path} is an input, and a run into {folder} would replace it. "
                "Choose another folder with -o."
            )
    return replaced


def _is_edited(folder: Path, name: str, record: dict[str, Any]) -> bool:
    path = folder / name
    if name == RECORD or not path.is_file():
        return False
    return checksum(path) != record["checksums"].get(name)
