"""The first steps of every method: project each view, and weigh the views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.weighting import flag_support, own_support, weigh_views
from nearkin.data.dataset import Array, Dataset

VIEW_WIDTH = 128


@dataclass(frozen=True)
class Overrides:
    """What the user chose in place of the automatic choices, by view name."""

    preparations: Mapping[str, str | None] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    projections: tuple[Projection, ...]
    points: list[Array]
    present: Array
    weights: Array


def prepare(
    dataset: Dataset,
    overrides: Overrides,
    rng: np.random.Generator,
    width: int | None = VIEW_WIDTH,
    levelled: bool = True,
) -> Prepared:
    projections = tuple(
        Projection.fit(view, width, overrides.preparations.get(view.name), rng, levelled)
        for view in dataset.views
    )
    points, present = project(projections, dataset), dataset.presence()
    names = [view.name for view in dataset.views]
    weights = np.ones(len(names))
    if set(names) - set(overrides.weights):
        structures = [own_support(projection) for projection in projections]
        for number, projection in enumerate(projections):
            if projection.scaling.preparation == "binary" and len(points) > 1:
                others = points[:number] + points[number + 1 :]
                structures[number] = flag_support(dataset.views[number], others)
        weights = weigh_views(points, present, structures, dataset.adjacency, rng)
    weights = np.array([overrides.weights.get(*pair) for pair in zip(names, weights, strict=True)])
    if len(weights) and not weights.any():  # The user silenced the only view with any support.
        weights = np.array([overrides.weights.get(name, 1.0) for name in names])
    return Prepared(projections, points, present, weights)


def project(projections: Sequence[Projection], dataset: Dataset) -> list[Array]:
    return [projection(view) for projection, view in zip(projections, dataset.views, strict=True)]
