"""An estimator's name, parameters and result, to a file and back."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from nearkin.data.errors import InputError
from nearkin.ingest.text_model import found_from, seen_from
from nearkin.model.result import Result
from nearkin.persistence.archive import read_versioned, write_archive
from nearkin.persistence.schema import built, stored
from nearkin.persistence.upgrades import UPGRADES


def write_model(
    path: Path | str, estimator: str, parameters: Mapping[str, Any], result: Result
) -> None:
    result = replace(result, reading=seen_from(result.reading, Path(path)))
    if result.wide_positions is not None:  # The embedding follows from them.
        result = replace(result, embedding=result.embedding[:0])
    tree = {"estimator": estimator, "parameters": parameters, "result": stored(result)}
    write_archive(path, "model", tree)


def read_model(path: Path | str, estimators: Mapping[str, type]) -> tuple[Any, Result]:
    """An unfitted estimator of one of these classes, and its result, whatever the format."""
    version, tree = read_versioned(path, "model")
    try:
        for upgrade in UPGRADES[version - 1 :]:
            tree = upgrade(tree)
        result = built(tree["result"])
        if len(result.embedding) < len(result.positions):
            result = result.at(result.positions)
        result = replace(result, reading=found_from(result.reading, Path(path)))
        return estimators[tree["estimator"]](**tree["parameters"]), result
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} holds something that this nearkin does not know ({error}). Upgrade nearkin."
        ) from error
