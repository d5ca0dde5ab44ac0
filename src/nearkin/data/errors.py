"""The errors that a user can cure, as opposed to faults of the program."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the cure."""


class MissingExtraError(ImportError):
    """An optional dependency is needed. The message says how to get it."""


def import_extra(extra: str, needed_by: str) -> ModuleType:
    """Import the optional package that the extra of the same name installs."""
    try:
        return import_module(extra)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{needed_by} needs the package {extra}, which is not installed. "
            f'Get it with `pip install {extra}`, or `pip install ".[{extra}]"` in a nearkin clone.'
        ) from error
