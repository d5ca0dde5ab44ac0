"""One file of arrays and JSON, versioned and checksummed, without pickle.

The container is safetensors. The tree of values is JSON in the tensor "tree", and names the other
tensors.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from secrets import token_hex
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError

VERSION = 4
NAME_BYTES = 6  # Random ones in a temporary file's name.


def write_archive(path: Path | str, kind: str, tree: Any) -> None:
    """Write the file whole, or leave what is at `path` as it was."""
    tensors: dict[str, Array] = {}
    text = json.dumps(pack(tree, tensors))
    tensors["tree"] = np.frombuffer(text.encode(), np.uint8)
    header = {"nearkin": kind, "version": str(VERSION), "sha256": _checksum(tensors)}
    with atomic_file(path) as temporary:
        temporary.touch()
        usual_mode = temporary.stat().st_mode  # safetensors would let only the owner read.
        try:
            save_file(tensors, temporary, header)
        except SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from error
        temporary.chmod(usual_mode)


def read_archive(path: Path | str, kind: str) -> Any:
    """The tree in a file of this kind."""
    return read_versioned(path, kind)[1]


def read_versioned(path: Path | str, kind: str) -> tuple[int, Any]:
    """The version of the format in which the file was written, and its tree."""
    cure = f"Use an intact {kind} file that nearkin wrote."
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name the {kind} file in it.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            if header.get("nearkin") != kind:
                raise InputError(f"{path} is not a nearkin {kind}. {cure}")
            if int(header["version"]) > VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, newer than the {VERSION} that "
                    "this nearkin reads. Upgrade nearkin."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}. Check the path.") from error
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or not a nearkin {kind}. {cure}") from error
    if header.get("sha256") != _checksum(tensors):
        raise InputError(f"{path} is damaged: its checksum is wrong. {cure}")
    return int(header["version"]), unpack(json.loads(tensors["tree"].tobytes()), tensors)


def _checksum(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


@contextmanager
def atomic_file(path: Path | str) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds."""
    path = Path(path)
    temporary = path.with_name(f".partial-{token_hex(NAME_BYTES)}{path.suffix}")
    try:
        yield temporary
        flush(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


# Values as JSON beside named tensors


@dataclass(frozen=True)
class Record:
    """A stored object: its tag in the schema, and its fields under their stored names."""

    tag: str
    fields: dict[str, Any]


def _iso(value: Any) -> list[str]:
    return [value.isoformat()]


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


def _zone_name(moment: pd.Timestamp) -> str | None:
    return getattr(moment.tz, "key", None) or getattr(moment.tz, "zone", None)


# What an id may be besides text, a number or a tuple: its type, its parts, and how they make it.
_SCALARS: dict[str, tuple[type, Callable[[Any], list[Any]], Callable[..., Any]]] = {
    "bytes": (bytes, lambda value: [value.hex()], bytes.fromhex),
    "date": (date, _iso, date.fromisoformat),
    "datetime": (datetime, _iso, datetime.fromisoformat),
    "decimal": (Decimal, lambda value: [str(value)], Decimal),
    "interval": (pd.Interval, lambda value: [value.left, value.right, value.closed], pd.Interval),
    "missing": (type(pd.NA), lambda value: [], lambda: pd.NA),
    "missing_time": (type(pd.NaT), lambda value: [], lambda: pd.NaT),
    "period": (pd.Period, lambda value: [str(value), value.freqstr], pd.Period),
    "set": (frozenset, lambda value: [list(value)], frozenset),
    "time": (time, _iso, time.fromisoformat),
    "timedelta": (pd.Timedelta, _iso, pd.Timedelta),
    "timestamp": (pd.Timestamp, lambda value: [value.isoformat(), _zone_name(value)], _timestamp),
    "uuid": (UUID, lambda value: [str(value)], UUID),
}


def pack(value: Any, tensors: dict[str, Array]) -> Any:
    """The JSON form of `value`, whose arrays go to `tensors`. What would not return is refused."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufmM":
        plain = value.astype(np.int64) if value.dtype.kind in "mM" else value
        return {"$numpy": plain.item(), "dtype": value.dtype.str}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return _pack_array(value, tensors)
    if isinstance(value, csr_array):
        return {"$sparse": pack([value.data, value.indices, value.indptr, value.shape], tensors)}
    if isinstance(value, Record):
        fields = {name: pack(item, tensors) for name, item in value.fields.items()}
        return {"$record": value.tag, "fields": fields}
    if isinstance(value, Mapping):
        return {"$pairs": [pack(list(pair), tensors) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": pack(list(value), tensors)}
    if isinstance(value, list):
        return [item if type(item) is str else pack(item, tensors) for item in value]
    for name, (kind, parts, _) in _SCALARS.items():
        if type(value) is kind:
            return {"$scalar": name, "parts": pack(parts(value), tensors)}
    raise InputError(
        f"Cannot save {value!r:.60}: a value of type {type(value).__name__} would not come back "
        "as it is. Give ids and parameters as text, numbers, dates or tuples of those."
    )


def _pack_array(array: Array, tensors: dict[str, Array]) -> Any:
    if array.dtype.kind in "mM":
        return {"$times": pack(array.view(np.int64), tensors), "dtype": array.dtype.str}
    if array.dtype.kind not in "biuf":
        items = pack(array.ravel().tolist(), tensors)
        return {"$objects": items, "dtype": array.dtype.str, "shape": array.shape}
    if np.isfortran(array):  # A product's last digits depend on the order in memory.
        return {"$transposed": pack(array.T, tensors)}
    if array.ndim == 2 and array.dtype.kind == "f" and np.isnan(array[:, :1]).any():
        kept = ~np.isnan(array).all(axis=1)  # A view's absent rows need no space.
        if not kept.all():
            return {"$rows": pack(array[kept], tensors), "kept": pack(kept, tensors)}
    name = str(len(tensors))
    tensors[name] = np.asarray(array, order="C")
    return {"$array": name}


def unpack(value: Any, tensors: Mapping[str, Array]) -> Any:
    """The value that `pack` was given."""
    match value:
        case list():
            return [item if type(item) is str else unpack(item, tensors) for item in value]
        case {"$array": name}:
            return tensors[name]
        case {"$numpy": number, "dtype": dtype}:
            return np.array(number, dtype)[()]
        case {"$transposed": array}:
            return unpack(array, tensors).T
        case {"$rows": rows, "kept": kept}:
            rows, kept = unpack([rows, kept], tensors)
            array = np.full((len(kept), rows.shape[1]), np.nan, rows.dtype)
            array[kept] = rows
            return array
        case {"$times": array, "dtype": dtype}:
            return unpack(array, tensors).view(dtype)
        case {"$objects": items}:
            objects = np.fromiter(unpack(items, tensors), object)
            return objects.astype(value.get("dtype", object)).reshape(value.get("shape", -1))
        case {"$sparse": parts}:
            *arrays, shape = unpack(parts, tensors)
            return csr_array(tuple(arrays), shape=shape)
        case {"$record": tag, "fields": fields}:
            return Record(tag, {name: unpack(item, tensors) for name, item in fields.items()})
        case {"$pairs": pairs}:
            return dict(unpack(pairs, tensors))
        case {"$tuple": items}:
            return tuple(unpack(items, tensors))
        case {"$scalar": name, "parts": parts}:
            return _SCALARS[name][2](*unpack(parts, tensors))
    return value
