"""Fitted estimators as trees of arrays and plain values, and back.

The names of the stored classes and of their fields are the file format.
"""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from nearkin.io.archive import write_archive

# They belong to one run on one machine, and not to the model.
UNSAVED = ("callback", "checkpoint", "resume")
_RENAMED = {
    "_memory": "_reference",
    "faint": "noisy",
    "bridges": "regressions",
    "regression": "ridge",
}


def save(estimator: Any, path: Path | str) -> None:
    parameters = {
        name: value
        for name, value in estimator.get_params().items()
        if name not in UNSAVED and not (name == "random_state" and hasattr(value, "bytes"))
    }
    state = {
        name: value
        for name, value in vars(estimator).items()
        if name not in estimator.get_params() and not name.startswith("_sklearn")
    }
    name = next(c.__name__ for c in type(estimator).__mro__ if c.__module__.startswith("nearkin."))
    write_archive(path, "model", {"class": name, "parameters": parameters, "state": _frozen(state)})


def _frozen(value: Any) -> Any:
    if is_dataclass(value):
        parts = {field.name: _frozen(getattr(value, field.name)) for field in fields(value)}
        return {("class",): type(value).__name__, **parts}
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return type(value)(map(_frozen, value)) if isinstance(value, list | tuple) else value


def thawed(value: Any, classes: dict[str, type]) -> Any:
    if isinstance(value, dict):
        parts = {_RENAMED.get(key, key): thawed(item, classes) for key, item in value.items()}
        return classes[parts.pop(("class",))](**parts) if ("class",) in parts else parts
    if isinstance(value, list | tuple):
        return type(value)(thawed(item, classes) for item in value)
    return value
