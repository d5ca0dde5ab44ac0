"""What every method's fit hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nearkin.data.dataset import Array
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Model


@dataclass(frozen=True)
class Poll:
    """What a method that holds a vote can say of any clusters, without fitting again."""

    rows: Array  # The samples that voted.
    # Takes their labels and the number of clusters. Gives the whole's stability, and each one's.
    stability: Callable[[Array, int], tuple[float, Array]]
    has_clusters: bool


@dataclass(frozen=True)
class Fitted:
    model: Model
    positions: Array  # What `model.place` gives for the training data.
    clusters: Clusters
    view_weights: Array
    choices: dict[str, Any] = field(default_factory=dict)
    count_scores: dict[int, float] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)
    poll: Poll | None = None

    @cached_property
    def embedding(self) -> Array:
        return self.model.embedding(self.positions)

    def labels(self, rows: Array | slice = slice(None)) -> Array:
        return self.clusters.labels(self.positions[rows])
