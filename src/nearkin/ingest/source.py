"""A file that is being read: its name, its bytes, and the limits on its size."""

import bz2
import gzip
import lzma
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal
from zipfile import ZipFile

import psutil

from nearkin.data.errors import InputError
from nearkin.ingest.read_options import ReadOptions

if TYPE_CHECKING:
    import h5py

BYTES_PER_CELL = 16  # A float, and the one copy that reading makes of it.
BYTES_PER_NAME = 100
BYTES_PER_BYTE = 20  # What Python's objects take for a byte of JSON or of a network file.
SIZE_SAMPLE = 1 << 22  # Bytes that show how far a file is compressed.
GB = 1e9

Named = dict[str, Any]
_OPENERS: Named = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

Role = Literal["features", "graph", "sheet", "coordinates"]
ASIDE = ("sheet", "coordinates")  # Both are read as sample sheets.


@dataclass(eq=False)
class Source:
    """A file, what it is wanted for, the options that hold for it, and what was assumed of it."""

    path: Path
    role: Role
    options: ReadOptions
    is_alone: bool = True  # No other file is read with it.
    has_barcodes: bool = False  # It is one run of a 10x Genomics assay.
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._opener = _OPENERS.get(self.path.suffix.lower())
        plain = self.path.with_suffix("") if self._opener else self.path
        self.name = plain.stem  # "Data" of Data.CSV.gz
        self.suffix = plain.suffix.lower()  # ".csv"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def encoding(self) -> str:
        return self.options.encoding or "utf-8"

    def note(self, text: str) -> None:
        self.notes.append(f"{self}: {text}")

    def assume(self, **flags: Any) -> None:
        """Go on as if these flags were given, unless the user gave them. A model remembers them."""
        unset = {name: own for name, own in flags.items() if getattr(self.options, name) is None}
        self.options = replace(self.options, **unset)

    def open(self) -> IO[bytes]:
        return (self._opener or open)(self.path, "rb")

    def whole(self) -> bytes:
        """All of a file that becomes Python objects."""
        check_fits(BYTES_PER_BYTE * self.size(), self)
        with self.open() as stream:
            return stream.read()

    def size(self) -> float:
        """The bytes without their compression, estimated from the start of the file."""
        with self.path.open("rb") as packed, (self._opener or nullcontext)(packed) as stream:
            return len(stream.read(SIZE_SAMPLE)) * self.path.stat().st_size / packed.tell()


def zipped_size(path: Path) -> int:
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def hdf5_bytes(file: "h5py.Group") -> int:
    sizes: list[int] = []
    file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
    return sum(sizes) * BYTES_PER_CELL


def memory() -> int:
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    total = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def check_fits(n_bytes: float, place: object) -> None:
    if n_bytes > memory():
        raise InputError(
            f"{place} would take about {n_bytes / GB:,.1f} GB to read, and this machine has "
            f"{memory() / GB:,.1f} GB of memory. Use fewer rows or columns, a sparse format, or "
            ".npy, which is read in blocks."
        )
