"""Where a long step of reading reports how far it is."""

from collections.abc import Callable
from contextvars import ContextVar

# The command sets it to its bar's `update(completed=, total=, description=)`.
PROGRESS: ContextVar[Callable[..., None] | None] = ContextVar("progress", default=None)
