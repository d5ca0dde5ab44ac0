"""One file of arrays and JSON, versioned and checksummed, without pickle.

The container is safetensors. The tree of values is JSON in the tensor "tree", and names the other
tensors.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.persistence.values import pack, unpack

VERSION = 3


def write_archive(path: Path | str, kind: str, tree: Any) -> None:
    """Write the file whole, or leave what is at `path` as it was."""
    tensors: dict[str, Array] = {}
    text = json.dumps(pack(tree, tensors))
    tensors["tree"] = np.frombuffer(text.encode(), np.uint8)
    header = {"nearkin": kind, "version": str(VERSION), "sha256": _checksum(tensors)}
    with atomic_file(path) as temporary:
        temporary.write_bytes(save(tensors, header))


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
    temporary = path.with_name(f".partial-{token_hex(6)}{path.suffix}")
    try:
        yield temporary
        flush(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
