"""An estimator's name, parameters and fitted attributes, to a file and back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nearkin.data.errors import InputError
from nearkin.persistence import schema
from nearkin.persistence.archive import read_versioned, write_archive
from nearkin.persistence.upgrades import UPGRADES


def write_model(
    path: Path | str, estimator: str, parameters: Mapping[str, Any], attributes: Mapping[str, Any]
) -> None:
    stored = schema.to_record(attributes)
    tree = {"estimator": estimator, "parameters": parameters, "attributes": stored}
    write_archive(path, "model", tree)


def read_model(path: Path | str, estimators: Mapping[str, Any]) -> Any:
    """The fitted estimator, of one of the given classes, whatever the file's format."""
    version, tree = read_versioned(path, "model")
    try:
        for upgrade in UPGRADES[version - 1 :]:
            tree = upgrade(tree)
        estimator = estimators[tree["estimator"]](**tree["parameters"])
        vars(estimator).update(schema.from_record(tree["attributes"]))
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} holds something that this nearkin does not know ({error}). Upgrade nearkin."
        ) from error
    return estimator
