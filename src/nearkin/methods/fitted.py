"""What every method's fit hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.model.model import Model
from nearkin.data.dataset import Array


@dataclass(frozen=True)
class Fitted:
    model: Model
    positions: Array  # What `model.place` gives for the training data.
    clusters: Clusters
    view_weights: Array
    choices: dict[str, Any] = field(default_factory=dict)
    count_scores: dict[int, float] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)

    @cached_property
    def embedding(self) -> Array:
        return self.model.embedding(self.positions)

    def labels(self, rows: Array | slice = slice(None)) -> Array:
        return self.clusters.labels(self.positions[rows])

    def as_one_cluster(self) -> Self:
        note = (
            "No clusters were found: the samples are no more grouped than chance would leave them. "
            "To split them all the same, give a number of clusters, or take a finer level."
        )
        choices = self.choices | {"candidates": [], "notes": [note]}
        return replace(self, clusters=self.clusters.cut(1), count_scores={1: 1.0}, choices=choices)

    def judged(self, verdicts: Sequence[Any], notes: Sequence[str]) -> Self:
        """With these before the candidates and the notes that it has."""
        added = {"candidates": verdicts, "notes": notes}
        joined = {key: [*items, *self.choices.get(key, ())] for key, items in added.items()}
        return replace(self, choices=self.choices | joined)
