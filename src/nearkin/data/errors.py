"""How the library reaches the user: errors that they can cure, names in messages, progress."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from importlib import import_module
from itertools import islice
from types import ModuleType

# How many names a message shows: as examples, of what was done, and as choices for a flag.
EXAMPLES = 3
SHORT_LIST = 10
LONG_LIST = 20
NAME_LENGTH = 60  # A longer name is cut.

# The command sets it to its bar's `update(completed=, total=, description=)`.
PROGRESS: ContextVar[Callable[..., None] | None] = ContextVar("progress", default=None)


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the cure."""


class MissingExtraError(ImportError):
    """An optional dependency is needed. The message says how to get it."""


def listing(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    rest = iter(names)
    shown = ", ".join(repr(str(name)[:NAME_LENGTH]) for name in islice(rest, limit))
    n_more = sum(1 for _ in rest)
    return f"{shown} and {n_more:,} more" if n_more else shown


def import_extra(extra: str, needed_by: str, package: str = "") -> ModuleType:
    """Import the optional package that an extra installs. Most have the extra's name."""
    package = package or extra
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        package = package.replace("skimage", "scikit-image")  # Its name for pip.
        raise MissingExtraError(
            f"{needed_by} needs the package {package}, which is not installed. "
            f'Get it with `pip install {package}`, or `pip install ".[{extra}]"` in a nearkin '
            "clone."
        ) from error
