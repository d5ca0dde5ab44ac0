"""Empty cells get what the rest of their row suggests. The mean would pull rows to the middle."""

from dataclasses import replace

from nearkin.core.impute.lowrank import LowRank
from nearkin.core.impute.reference import ImputeSettings
from nearkin.core.preprocessing.scaling import CLIPPED, Scaling
from nearkin.core.rows import dense
from nearkin.data.dataset import Matrix

LEARNED_ROWS = 1000
WIDEST = 2000  # Among more columns, gaps leave a row's direction as it is.
_FACTORS = ImputeSettings(rank=12, power_steps=1, above_noise=True)


def filling_gaps(scaling: Scaling, values: Matrix) -> Scaling:
    """It learns even where these rows have no gap, since new ones may."""
    if scaling.preparation not in (*CLIPPED, "standard") or not 1 < values.shape[1] <= WIDEST:
        return scaling
    examples = dense(scaling(values[:: values.shape[0] // LEARNED_ROWS + 1]))
    return replace(scaling, expected=LowRank.fit(examples, _FACTORS))
