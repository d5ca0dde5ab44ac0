"""What every method's fit hands back."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from scipy import sparse

from nearkin.core.impute.regression import Reference
from nearkin.core.preprocessing.projection import Projection
from nearkin.data.dataset import Array, Dataset


class Model(Protocol):
    """A frozen dataclass of arrays and plain values, which needs no PyTorch."""

    @property
    def projections(self) -> tuple[Projection, ...]: ...

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array: ...

    def guess_view(self, reference: Reference, dataset: Dataset, target: int, rows: Array) -> Array:
        """View `target` of these rows in its original units, from all else that they have."""
        ...


@dataclass(frozen=True)
class Fitted:
    model: Model
    embedding: Array  # What `model.embed` gives for the training data.
    centers: Array
    view_weights: Array
    reference: Reference
    choices: dict[str, Any] = field(default_factory=dict)
    count_scores: dict[int, float] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)
