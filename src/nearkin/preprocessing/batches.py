"""Where each batch has its origin: the shift that lays its samples over their like in the others.

A batch's mean is its shift plus its make-up. Taking the whole mean away would erase the type of a
batch that holds one type, so the two are told apart by pairing samples across batches. Where they
cannot be, the user is warned.
"""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse
from scipy.sparse import csr_array, issparse
from scipy.sparse.linalg import aslinearoperator

from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.errors import listing
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.rows import SPARSE, sample_rows
from nearkin.numerics.statistics import column_moments
from nearkin.preprocessing.pairing import REBUILD_GROWTH, Cloud, Pairing, shrunk

WITHIN_AXES = 24
BETWEEN_AXES = 8
REFERENCE_ROWS = 1000
SMALL_BATCH = 10  # A batch of so many samples has half the claim to be laid first.
UNKNOWN_SCATTER = 1e30  # So large that no shift is believed.
MOST_SHIFT = 4  # In variance, how far shifts may widen a column before its weight is restored.
LEAST_WITHIN = 1e-8  # With less of its variance within batches, a column only names them.
EXCLUSIVE = 0.95  # A cluster with this share from one batch holds next to nothing else.
LEAST_SAMPLES = 12  # A smaller batch may be alone in its clusters by chance.


@dataclass(frozen=True)
class Placement:
    """Where a batch was laid, and how surely."""

    shift: Array
    matched: bool = True  # If not, it has no like in other batches, and keeps what sets it apart.
    doubtful: bool = False  # What sets it apart may as well be biology as an effect of the batch.
    distance: float = 0  # The squared length of the way to its match, or 0 if a second try is idle.


@dataclass(frozen=True)
class _Batch:
    cloud: Cloud  # Some of its samples, along the reference's axes.
    position: Array  # Its mean along them.
    remainder: Array  # The rest of its mean. Kinds of sample do not differ there, so it is shift.


@dataclass(frozen=True)
class BatchReference:
    """The batches laid so far, in a few components. A further batch is laid over them."""

    mean: Array
    axes: Array  # Orthonormal: what varies within batches, and the main differences between them.
    scatter: tuple[float, float]  # The variance within batches, along the axes and across them.
    cloud: Cloud
    shifts: Array  # A row per matched batch.
    pairing: Pairing = field(default_factory=Pairing)
    paired_rows: int = 400
    enough_rows: int = 100  # A smaller reference may lack a kind of sample by chance.
    plausible_cost: float = 0.5
    proving_span: float = 0.25

    # Saved models read these too: to change one, make it a field with this default. A squared
    # shift is suspect beyond so many times...
    long_shift = 16  # the variance along the widest axis,
    far_shift = 1.5  # the variance between kinds of sample,
    unusual_shift = 9  # and the largest squared shift of another batch.

    @classmethod
    def fit(
        cls, scaled: Matrix, batch_rows: Array, rng: Generator
    ) -> tuple[Self, dict[int, tuple[Array, Placement]]]:
        """Also gives each batch's origin and placement, in the order in which they were laid.

        `scaled` is samples by columns, and `batch_rows` has each sample's batch, from 0.
        """
        sizes = np.bincount(batch_rows)
        parts = [scaled[rows] for rows in np.split(np.argsort(batch_rows), sizes.cumsum()[:-1])]
        mean = column_moments(scaled)[0]
        means = np.array([observed_mean(part, mean) for part in parts])

        within = centered(scaled, means, batch_rows)
        axes, variances = principal_axes(within, WITHIN_AXES, rng)
        between = principal_axes((means - mean).astype(np.float32), BETWEEN_AXES, rng)[0]
        axes = np.linalg.qr(np.hstack([axes, between]))[0]

        squares = np.square(within @ axes)
        along = float(squares.sum())
        total = sum(part.shape[0] * column_moments(part)[1].sum() for part in parts)
        scatter = (UNKNOWN_SCATTER, UNKNOWN_SCATTER)  # Batches of one sample each say nothing.
        if freedom := len(batch_rows) - len(parts):
            scatter = (along / freedom, max(total - along, 0) / freedom)
        empty = cls(mean, axes, scatter, Cloud(axes[:0], axes[:0]), axes[:0])

        # The batch with the most kinds of sample goes first. A small one is a poor witness.
        batches = [empty._batch(part, rng) for part in parts]
        strengths = squares[:, : len(variances)] @ variances
        variety = np.bincount(batch_rows, strengths) / (sizes + SMALL_BATCH)
        laid = empty._lay(batches, np.argsort(-variety, kind="stable").tolist(), rng)

        # The corrected samples get a mean of zero.
        moved = [batch.position + laid[row].shift for row, batch in enumerate(batches)]
        center = np.average(moved, axis=0, weights=sizes)
        laid = {row: replace(own, shift=own.shift - center) for row, own in laid.items()}
        origins = {row: (empty._origin(batches[row], own), own) for row, own in laid.items()}
        reference = empty._holding(batches, laid, rng)
        return replace(reference, cloud=reference.cloud.blurred()), origins

    def place(self, scaled: Matrix, rng: Generator) -> tuple[Array, Placement]:
        """The origin and placement of a batch that the fit never saw, from its scaled rows."""
        batch = self._batch(scaled, rng)
        placement = self._placement(batch)
        return self._origin(batch, placement), placement

    def _lay(self, batches: list[_Batch], order: list[int], rng: Generator) -> dict[int, Placement]:
        """First the batches whose match is proven. Then the others, from the nearest."""
        laid = {order[0]: Placement(np.zeros(self.axes.shape[1]))}
        waiting = order[1:]
        n_held = 0
        for may_wait in (True, False):
            distances = {}
            for row in waiting:
                if len(laid) > REBUILD_GROWTH * n_held:
                    reference = self._holding(batches, laid, rng)
                    n_held = len(laid)
                placement = reference._placement(batches[row])
                if may_wait and placement.distance and len(laid) + 1 < len(batches):
                    distances[row] = placement.distance
                else:
                    laid[row] = placement
            waiting = sorted(distances, key=distances.__getitem__)
        return laid

    def _holding(self, batches: list[_Batch], laid: dict[int, Placement], rng: Generator) -> Self:
        """The reference that these placements make."""
        clouds = [batches[row].cloud + placement.shift for row, placement in laid.items()]
        shifts = np.array([placement.shift for placement in laid.values() if placement.matched])
        return replace(self, cloud=Cloud.joined(clouds, REFERENCE_ROWS, rng), shifts=shifts)

    def _placement(self, batch: _Batch) -> Placement:
        """By its pairs if they are believed, by its mean if it is like the others, or apart."""
        pairing = self.pairing
        usual = self.shifts.mean(axis=0)
        cloud = batch.cloud + usual
        centering = self.cloud.points.mean(axis=0) - batch.position - usual
        by_mean = usual + shrunk(centering, self.scatter[0] / len(cloud))
        is_large = len(cloud) >= pairing.fewest
        if not is_large and len(self.cloud) < 2 * self.enough_rows:
            return Placement(by_mean)

        match = pairing.match(cloud, self.cloud)
        by_pairs = usual + match.shift
        is_proven = match.span >= self.proving_span

        # A single kind of sample fits any other, so only the length of the way speaks against it.
        length = float(match.shift @ match.shift + batch.remainder @ batch.remainder)
        others = np.square(self.shifts - usual).sum(axis=1).max()
        is_long = length > self.long_shift * self.cloud.points.var(axis=0).max()
        is_far = others > 0 and length > self.far_shift * self.cloud.smooth.var(axis=0).sum()
        is_unusual = is_large and (is_long or is_far) and length > self.unusual_shift * others
        is_lone = is_unusual and not pairing.has_groups(cloud)
        is_implausible = (is_lone and is_far) or match.cost > self.plausible_cost

        distance = length if is_large and not is_proven else 0
        paired = Placement(by_pairs, doubtful=bool(is_lone and is_long), distance=distance)
        if is_proven or not is_implausible or match.misfit > pairing.close:
            return paired
        if match.variety > 2 * self.proving_span:  # It varies as the others do, so it is like them.
            return replace(paired, shift=by_mean)
        if len(self.cloud) >= self.enough_rows and pairing.has_groups(self.cloud):
            return replace(paired, shift=usual, matched=False, doubtful=is_large)
        return replace(paired, doubtful=is_large)

    def _batch(self, scaled: Matrix, rng: Generator) -> _Batch:
        mean = observed_mean(scaled, self.mean)
        n_rows = scaled.shape[0]
        position = (mean - self.mean) @ self.axes
        rows = sample_rows(n_rows, self.paired_rows, rng)
        points = centered(scaled[rows], mean[None], np.zeros(len(rows), int)) @ self.axes
        remainder = shrunk(mean - self.mean - self.axes @ position, self.scatter[1] / n_rows)
        return _Batch(self.pairing.cloud(points) + position, position, remainder)

    def _origin(self, batch: _Batch, placement: Placement) -> Array:
        """What is taken from the batch's scaled rows. An unmatched one keeps its remainder."""
        start = self.mean + batch.remainder if placement.matched else self.mean
        return start - self.axes @ placement.shift


def centered(scaled: Matrix, means: Array, batch_rows: Array) -> Any:
    """The rows less their batch's mean, with missing cells at 0: an operator if they are sparse.

    Callers pass a bounded block. Where a tenth of it is filled, dense products are the quicker.
    """
    if isinstance(scaled, csr_array) and SPARSE * scaled.nnz < np.prod(scaled.shape):
        members = sparse.eye_array(len(means), dtype=np.float32, format="csr")[batch_rows]
        shifts = aslinearoperator(members) @ aslinearoperator(means.astype(np.float32))
        return aslinearoperator(scaled.astype(np.float32, copy=False)) - shifts
    origins = means.astype(scaled.dtype)[batch_rows if len(means) > 1 else 0]
    if isinstance(scaled, csr_array):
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
    is_known = (within > LEAST_WITHIN * total) & (freedom >= len(members))
    return np.sqrt(
        np.divide(total, MOST_SHIFT * within, out=np.ones_like(total), where=is_known)
    ).clip(1)


def observed_mean(scaled: Matrix, overall: Array) -> Array:
    """The column means, and `overall` for a column that the batch lacks."""
    mean = column_moments(scaled)[0]
    return mean if issparse(scaled) else np.where(np.isnan(scaled).all(0), overall, mean)


def warn_of_confounding(
    views: Sequence[View], doubts: Sequence[Mapping[str, bool]], labels: Array
) -> None:
    """Takes each view's `Projection.doubts`. A view that settles a batch speaks for the others."""
    doubted: dict[str, bool] = {}
    settled = set()
    alone = []
    for view, own in zip(views, doubts, strict=True):
        if view.batch is not None:
            batches = view.batch[view.present]
            doubted |= own
            settled |= set(batches.tolist()) - own.keys()
            alone += _alone(batches, labels[view.present])
    doubted = {batch: matched for batch, matched in doubted.items() if batch not in settled}
    warn_of_doubts(doubted | dict.fromkeys(alone, False))


def warn_of_doubts(doubts: Mapping[str, bool], noun: str = "batch") -> None:
    """Takes the batches in doubt, and whether each was laid over the others."""
    outcomes = {
        False: f"no other {noun} has samples like its own, so it stays apart. That may be biology "
        f"or an effect of the {noun}; check its markers.",
        True: "it lies far from the others and has no distinct groups to match with theirs. The "
        f"distance was removed as an effect of the {noun}, and with it any biology that it alone "
        "has. Compare with a fit without the correction.",
    }
    for matched, outcome in outcomes.items():
        if batches := [batch for batch in doubts if doubts[batch] == matched]:
            warnings.warn(
                f"{noun.capitalize()} and cluster cannot be told apart for {noun} "
                f"{listing(batches)}: {outcome}",
                stacklevel=5,
            )


def _alone(batch: Array, labels: Array) -> list[str]:
    """The batches that lie in clusters which hold next to nothing else."""
    counts = pd.crosstab(batch, labels)
    if len(counts) < 2:
        return []
    sizes = counts.sum(axis=1)
    # By shares of each batch, so that a large batch does not own every cluster.
    shares = counts.div(sizes + LEAST_SAMPLES, axis=0)
    owned = shares[shares >= EXCLUSIVE * shares.sum()]
    alone = owned.sum(axis=1) >= EXCLUSIVE * shares.sum(axis=1)
    return list(counts.index[alone & (sizes >= LEAST_SAMPLES)])
