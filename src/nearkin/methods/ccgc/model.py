"""A trained pair of CCGC encoders, as a step of a model."""

from dataclasses import dataclass

import numpy as np

from nearkin.data.dataset import Array
from nearkin.methods.network import forward
from nearkin.model.steps import Diffusion
from nearkin.numerics.graphs import Walk
from nearkin.numerics.rows import in_blocks, unit_rows


@dataclass(frozen=True)
class Encoders:
    """The mean of the networks' outputs, each at length 1."""

    networks: tuple[tuple[Array, ...], ...]

    def __call__(self, points: Array) -> Array:
        def block(rows: slice) -> Array:
            outputs = [unit_rows(forward(layers, points[rows])) for layers in self.networks]
            return np.mean(outputs, axis=0)

        return in_blocks(block, len(points), len(self.networks[0][1]))


def smooth(features: Array, walk: Walk, steps: int) -> Array:
    """Equation 1."""
    return Diffusion(plain_hops=steps).smooth(features, walk)
