"""How the library reaches the user: the errors that they can cure, and the progress of a step."""

from collections.abc import Callable
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

from nearkin.data.openmp import keep_runtimes_apart

# The command sets it to its bar's `update(completed=, total=, description=)`.
PROGRESS: ContextVar[Callable[..., None] | None] = ContextVar("progress", default=None)


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the cure."""


class MissingExtraError(ImportError):
    """An optional dependency is needed. The message says how to get it."""


def import_extra(extra: str, needed_by: str, package: str = "") -> ModuleType:
    """Import the optional package that an extra installs. Most have the extra's name."""
    package = package or extra
    try:
        module = import_module(package)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{needed_by} needs the package {package}, which is not installed. "
            f'Get it with `pip install {package}`, or `pip install ".[{extra}]"` in a nearkin '
            "clone."
        ) from error
    keep_runtimes_apart()
    return module
