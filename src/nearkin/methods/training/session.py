"""What a training run tells its caller: epochs to a callback, and progress to a checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from nearkin.data.dataset import Array

CHECKPOINT_SECONDS = 5.0
WORK_PER_WRITE = 20  # Training lasts so many times as long as writing did.


@dataclass(frozen=True)
class Epoch:
    """What a callback receives. The arrays are computed when read, so read them in the callback."""

    number: int
    total: int
    stage: str
    losses: dict[str, float]
    restart: int
    _learner: Any = field(repr=False)

    @property
    def embedding(self) -> Array:
        return self._learner.embedding()

    @property
    def graphs(self) -> list[Any]:
        return self._learner.graphs()

    @property
    def positives(self) -> tuple[Array, Array]:
        return self._learner.positives()


@dataclass
class Session:
    """`runs` holds the progress of each restart, and `write` stores it."""

    seed: int
    callback: Callable[[Epoch], object] | None = None
    write: Callable[[dict[int, Any]], None] | None = None
    runs: dict[int, Any] = field(default_factory=dict)
    _due: float = field(default_factory=lambda: monotonic() + CHECKPOINT_SECONDS)

    def keep(self, run: int, snapshot: Callable[[], Any], last: bool) -> None:
        """Write every few seconds, or less often if writing is slow."""
        if self.write and (last or monotonic() >= self._due):
            started = monotonic()
            self.runs[run] = snapshot()
            self.write(self.runs)
            self._due = monotonic() + max(
                CHECKPOINT_SECONDS, WORK_PER_WRITE * (monotonic() - started)
            )
