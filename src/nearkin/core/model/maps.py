"""Steps that map each row by itself. `Reduction` is one more."""

from dataclasses import dataclass

from nearkin.core.rows import in_blocks, unit_rows
from nearkin.data.dataset import Array


@dataclass(frozen=True)
class Linear:
    axes: Array
    mean: Array | None = None

    def __call__(self, points: Array) -> Array:
        mean = 0 if self.mean is None else self.mean
        return in_blocks(lambda rows: (points[rows] - mean) @ self.axes, *points.shape)


@dataclass(frozen=True)
class Columns:
    """Keeps the columns from `start` to before `stop`."""

    start: int
    stop: int | None

    def __call__(self, points: Array) -> Array:
        return points[:, self.start : self.stop]


@dataclass(frozen=True)
class Normalize:
    """Brings each row to length 1."""

    def __call__(self, points: Array) -> Array:
        return unit_rows(points)
