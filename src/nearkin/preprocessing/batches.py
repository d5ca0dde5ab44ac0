"""Where each batch has its origin: the shift that lays its samples over their like in the others.

A batch's mean is its shift plus its make-up. Taking the whole mean away would erase the type of a
batch that holds one type, so the two are told apart by pairing samples across batches.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from nearkin.data.dataset import Array, Matrix
from nearkin.numerics.linalg import column_moments, principal_axes
from nearkin.numerics.rows import SPARSE, sample_rows
from nearkin.preprocessing.pairing import Cloud, Pairing, shrunk

WITHIN_AXES = 24
BETWEEN_AXES = 8
REFERENCE_ROWS = 1000


@dataclass(frozen=True)
class Placement:
    """Where a batch was laid, and how surely."""

    shift: Array
    matched: bool = True  # If not, it has no like in other batches, and keeps what sets it apart.
    doubtful: bool = False  # What sets it apart may as well be biology as an effect of the batch.
    distance: float = 0  # The squared length of the way to its match, or 0 if a second try is idle.


@dataclass(frozen=True)
class Atlas:
    """The batches laid so far, in a few components. A further batch is laid over them."""

    mean: Array
    axes: Array  # Orthonormal: what varies within batches, and the main differences between them.
    scatter: tuple[float, float]  # The variance within batches, along the axes and across them.
    cloud: Cloud
    shifts: Array  # A row per matched batch.
    pairing: Pairing = field(default_factory=Pairing)
    paired_rows: int = 400
    enough_rows: int = 100  # A smaller atlas may lack a kind of sample by chance.
    plausible_cost: float = 0.5
    proving_span: float = 0.25

    @classmethod
    def fit(
        cls, scaled: Matrix, batch_rows: Array, rng: np.random.Generator
    ) -> tuple[Self, dict[int, tuple[Array, Placement]]]:
        """Also gives each batch's origin and placement, in the order in which they were laid."""
        members = np.split(np.argsort(batch_rows), np.cumsum(np.bincount(batch_rows))[:-1])
        mean = column_moments(scaled)[0]
        parts = [scaled[rows] for rows in members]
        means = np.array([_observed_mean(part, mean) for part in parts])
        within = centered(scaled, means, batch_rows)
        axes, variances = principal_axes(within, WITHIN_AXES, rng)
        between = principal_axes((means - mean).astype(np.float32), BETWEEN_AXES, rng)[0]
        axes = np.linalg.qr(np.hstack([axes, between]))[0]
        squares = np.square(within @ axes)
        total = sum(part.shape[0] * column_moments(part)[1].sum() for part in parts)
        along = float(squares.sum())
        freedom = len(batch_rows) - len(members)
        # Batches of one sample each say nothing of their shifts.
        scatter = (along / freedom, max(total - along, 0) / freedom) if freedom else (1e30, 1e30)
        atlas = cls(mean, axes, scatter, Cloud(axes[:0], axes[:0]), axes[:0])
        batches = [atlas._batch(part, rng) for part in parts]
        # The batch with the most kinds of sample goes first. A small one is a poor witness.
        strengths = squares[:, : len(variances)] @ variances
        variety = np.bincount(batch_rows, strengths) / (np.bincount(batch_rows) + 10)
        laid = atlas._lay(batches, np.argsort(-variety, kind="stable").tolist(), rng)
        moved = [batch.position + laid[row].shift for row, batch in enumerate(batches)]
        center = np.average(moved, axis=0, weights=np.bincount(batch_rows))
        laid = {row: replace(placed, shift=placed.shift - center) for row, placed in laid.items()}
        origins = {row: (atlas._origin(batches[row], p), p) for row, p in laid.items()}
        atlas = atlas._holding(batches, laid, rng)
        return replace(atlas, cloud=atlas.cloud.blurred()), origins

    def place(self, scaled: Matrix, rng: np.random.Generator) -> tuple[Array, Placement]:
        """The origin and placement of a batch that the fit never saw, from its scaled rows."""
        batch = self._batch(scaled, rng)
        placement = self._placement(batch)
        return self._origin(batch, placement), placement

    def _lay(
        self, batches: list["_Batch"], order: list[int], rng: np.random.Generator
    ) -> dict[int, Placement]:
        """First the batches whose match is proven. Then the others, from the nearest."""
        laid = {order[0]: Placement(np.zeros(self.axes.shape[1]))}
        atlas = self
        held = 0
        for is_last_round in (False, True):
            distances = {}
            for row in (row for row in order if row not in laid):
                if len(laid) > 1.1 * held:  # One batch more among many changes little.
                    atlas = self._holding(batches, laid, rng)
                    held = len(laid)
                placement = atlas._placement(batches[row])
                if placement.distance and not is_last_round and len(laid) + 1 < len(batches):
                    distances[row] = placement.distance
                else:
                    laid[row] = placement
            order = sorted(distances, key=distances.__getitem__)
        return laid

    def _holding(
        self, batches: list["_Batch"], laid: dict[int, Placement], rng: np.random.Generator
    ) -> Self:
        clouds = (batches[row].cloud + placement.shift for row, placement in laid.items())
        shifts = np.array([placement.shift for placement in laid.values() if placement.matched])
        return replace(self, cloud=Cloud.joined(clouds, REFERENCE_ROWS, rng), shifts=shifts)

    def _placement(self, batch: "_Batch") -> Placement:
        pairing = self.pairing
        usual = self.shifts.mean(axis=0)
        cloud = batch.cloud + usual
        is_large = len(batch.cloud) >= self.pairing.fewest
        centering = self.cloud.points.mean(axis=0) - batch.position - usual
        plain = usual + shrunk(centering, self.scatter[0] / len(cloud))
        if not is_large and len(self.cloud) < 2 * self.enough_rows:
            return Placement(plain)
        match = pairing.match(cloud, self.cloud)
        # A single kind of sample fits any other, so only the length of the way speaks against it:
        # beside the other batches' shifts, the widest spread, and the distances between kinds.
        size = float(match.shift @ match.shift + batch.remainder @ batch.remainder)
        others = np.square(self.shifts - usual).sum(axis=1).max()
        is_long = size > 16 * self.cloud.points.var(axis=0).max()
        is_far = others > 0 and size > 1.5 * self.cloud.smooth.var(axis=0).sum()
        is_unusual = is_large and (is_long or is_far) and size > 9 * others
        is_lone = is_unusual and not pairing.has_groups(cloud)
        is_proven = match.span >= self.proving_span
        is_doubtful = bool(is_lone and is_long)
        distance = size if is_large and not is_proven else 0
        is_implausible = (is_lone and is_far) or match.cost > self.plausible_cost
        if is_proven or not is_implausible or match.misfit > pairing.close:
            return Placement(usual + match.shift, True, is_doubtful, distance)
        if match.variety > 2 * self.proving_span:  # It varies as the others do, so it is like them.
            return Placement(plain, True, is_doubtful, distance)
        if len(self.cloud) >= self.enough_rows and pairing.has_groups(self.cloud):
            return Placement(usual, False, is_large, distance)
        return Placement(usual + match.shift, True, is_large, distance)

    def _batch(self, scaled: Matrix, rng: np.random.Generator) -> "_Batch":
        mean = _observed_mean(scaled, self.mean)
        n_rows = scaled.shape[0]
        position = (mean - self.mean) @ self.axes
        rows = sample_rows(n_rows, self.paired_rows, rng)
        points = centered(scaled[rows], mean[None], np.zeros(len(rows), int)) @ self.axes
        remainder = shrunk(mean - self.mean - self.axes @ position, self.scatter[1] / n_rows)
        return _Batch(self.pairing.cloud(points) + position, position, remainder)

    def _origin(self, batch: "_Batch", placement: Placement) -> Array:
        return self.mean + batch.remainder * placement.matched - self.axes @ placement.shift


@dataclass(frozen=True)
class _Batch:
    cloud: Cloud  # Some of its samples, along the atlas's axes.
    position: Array  # Its mean along them.
    remainder: Array  # The rest of its mean. Kinds of sample do not differ there, so it is shift.


def centered(scaled: Matrix, means: Array, batch_rows: Array) -> Any:
    """The rows less their batch's mean, with missing cells at 0: an operator if they are sparse.

    Callers pass a bounded block. Where a tenth of it is filled, dense products are the quicker.
    """
    if isinstance(scaled, sparse.csr_array) and SPARSE * scaled.nnz < np.prod(scaled.shape):
        members = sparse.eye_array(len(means), dtype=np.float32, format="csr")[batch_rows]
        shifts = aslinearoperator(members) @ aslinearoperator(means.astype(np.float32))
        return aslinearoperator(scaled.astype(np.float32, copy=False)) - shifts
    origins = means.astype(scaled.dtype)[batch_rows if len(means) > 1 else 0]
    if isinstance(scaled, sparse.csr_array):
        rows = scaled.toarray()
        rows -= origins
    else:
        rows = scaled - origins
        rows[np.isnan(rows)] = 0
    return np.asarray(rows, np.float32)


def column_gains(scaled: Matrix, members: Collection[Array]) -> Array:
    """Factors that keep a shift from more than halving the weight of its column.

    A column is scaled by its spread, and a large shift would be nearly all of that.
    """
    total = column_moments(scaled)[1]
    freedom = scaled.shape[0] - len(members)
    within = sum(len(rows) * column_moments(scaled[rows])[1] for rows in members) / max(freedom, 1)
    is_known = (within > 1e-8 * total) & (freedom >= len(members))
    return np.sqrt(np.divide(total, 4 * within, out=np.ones_like(total), where=is_known)).clip(1)


def _observed_mean(scaled: Matrix, overall: Array) -> Array:
    """The column means, and `overall` for a column that the batch lacks."""
    mean = column_moments(scaled)[0]
    return mean if sparse.issparse(scaled) else np.where(np.isnan(scaled).all(0), overall, mean)
