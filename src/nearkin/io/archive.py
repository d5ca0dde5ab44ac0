"""One file of arrays and JSON, versioned and checksummed, without pickle.

The container is safetensors. The tree of values is JSON in the tensor "tree", where an array is
{"$array": name of its tensor}, and a sparse matrix or an array of text is spelled out likewise.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.io.staging import atomic_file

VERSION = 1


def write_archive(path: Path | str, kind: str, tree: Any) -> None:
    tensors: dict[str, Array] = {}
    text = json.dumps(_pack(tree, tensors))
    tensors["tree"] = np.frombuffer(text.encode(), np.uint8)
    header = {"nearkin": kind, "version": str(VERSION), "sha256": _checksum(tensors)}
    with atomic_file(path) as temporary:
        temporary.write_bytes(save(tensors, header))


def read_archive(path: Path | str, kind: str) -> Any:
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
    return _unpack(json.loads(tensors["tree"].tobytes()), tensors)


def _checksum(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _pack(value: Any, tensors: dict[str, Array]) -> Any:
    if isinstance(value, sparse.csr_array):
        parts = [value.data, value.indices, value.indptr, value.shape]
        return {"$sparse": _pack(parts, tensors)}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return {"$objects": _pack(value.tolist(), tensors)}
        if np.isfortran(value):  # A product's last digits depend on the order in memory.
            return {"$transposed": _pack(value.T, tensors)}
        tensors[name := str(len(tensors))] = np.asarray(value, order="C")
        return {"$array": name}
    if isinstance(value, Mapping):
        return {"$pairs": [_pack(pair, tensors)["$tuple"] for pair in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": _pack(list(value), tensors)}
    if isinstance(value, list):
        return [_pack(item, tensors) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _unpack(value: Any, tensors: Mapping[str, Array]) -> Any:
    match value:
        case list():
            return [_unpack(item, tensors) for item in value]
        case {"$array": name}:
            return tensors[name]
        case {"$transposed": array}:
            return _unpack(array, tensors).T
        case {"$sparse": parts}:
            *arrays, shape = _unpack(parts, tensors)
            return sparse.csr_array(tuple(arrays), shape=shape)
        case {"$objects": items}:
            return np.fromiter(_unpack(items, tensors), object)
        case {"$pairs": pairs}:
            return dict(_unpack(pairs, tensors))
        case {"$tuple": items}:
            return tuple(_unpack(items, tensors))
    return value
