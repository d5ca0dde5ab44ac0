"""File names, compression, and the limits on size."""

import bz2
import gzip
import lzma
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import h5py
import psutil

from nearkin.data.errors import InputError

MAX_COLUMNS = 250_000  # Of a text table or a workbook.
MAX_LINE = 32_000_000  # Characters.
BYTES_PER_CELL = 16  # A float, and the one copy that reading makes of it.
BYTES_PER_NAME = 100
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: ".csv" for "Data.CSV.gz"."""
    return _uncompressed(path).suffix.lower()


def name_of(path: Path) -> str:
    return _uncompressed(path).stem


def open_bytes(path: Path, source: IO[bytes] | None = None) -> IO[bytes]:
    """The uncompressed bytes of a file, read through `source` if that is the file already open."""
    if opener := _OPENERS.get(path.suffix.lower()):
        return opener(source or path)
    return source or path.open("rb")


def unpacked_size(path: Path) -> float:
    """The size of a file without its compression, estimated from its start."""
    with path.open("rb") as source, open_bytes(path, source) as stream:
        return len(stream.read(1 << 22)) * path.stat().st_size / source.tell()


def zipped_size(path: Path) -> int:
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def hdf5_cells(file: h5py.File) -> int:
    sizes: list[int] = []
    file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
    return sum(sizes)


def memory() -> int:
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    total = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def check_fits(n_bytes: float, place: object) -> None:
    if n_bytes > memory():
        raise InputError(
            f"{place} would take about {n_bytes / 1e9:,.1f} GB to read, and this machine has "
            f"{memory() / 1e9:,.1f} GB of memory. Use fewer rows or columns, a sparse format, or "
            ".npy, which is read in blocks."
        )


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path
