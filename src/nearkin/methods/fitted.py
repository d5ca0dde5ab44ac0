"""What every method's fit hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse

from nearkin.core.cluster.kmeans import assign
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.data.dataset import Array, Dataset


class Model(Protocol):
    """A frozen dataclass of arrays and plain values, which needs no PyTorch."""

    @property
    def projections(self) -> tuple[Projection, ...]: ...

    @property
    def fusion(self) -> Fusion | None: ...

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array: ...


@dataclass(frozen=True)
class Fitted:
    model: Model
    embedding: Array  # What `model.embed` gives for the training data.
    centers: Array
    view_weights: Array
    choices: dict[str, Any] = field(default_factory=dict)
    count_scores: dict[int, float] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)
    whitening: Array | None = None  # Distances to the centres are taken after this map.
    outline: Array | None = None  # The rows where the large distances are true, if not embedded so.

    def labels(self, rows: Array | slice = slice(None)) -> Array:
        whitening = np.eye(self.centers.shape[1]) if self.whitening is None else self.whitening
        return assign(self.embedding[rows] @ whitening, self.centers @ whitening)

    def as_one_cluster(self) -> Self:
        center = self.embedding.mean(axis=0, keepdims=True)
        note = (
            "No clusters were found: the samples are no more grouped than chance would leave them. "
            "To split them all the same, give a number of clusters, or take a finer level."
        )
        choices = self.choices | {"candidates": [], "notes": [note]}
        return replace(self, centers=center, count_scores={1: 1.0}, choices=choices)

    def judged(self, verdicts: Sequence[Any], notes: Sequence[str]) -> Self:
        """With these before the candidates and the notes that it has."""
        added = {"candidates": verdicts, "notes": notes}
        joined = {key: [*items, *self.choices.get(key, ())] for key, items in added.items()}
        return replace(self, choices=self.choices | joined)
