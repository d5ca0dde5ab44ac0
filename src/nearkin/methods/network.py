"""Dense networks as plain lists of weights, so that one forward pass serves NumPy and PyTorch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nearkin.data.dataset import Array


def initial_layers(widths: Sequence[int], rng: np.random.Generator) -> list[Array]:
    """Weights and biases in turn, uniform within one over the root of the input width."""
    return [
        (rng.uniform(-1, 1, shape) / np.sqrt(n_in)).astype(np.float32)
        for n_in, n_out in pairwise(widths)
        for shape in ((n_in, n_out), (n_out,))
    ]


def forward(layers: Sequence[Any], values: Any) -> Any:
    """ReLU between the layers, and none after the last."""
    for position in range(0, len(layers), 2):
        if position:
            values = values.clip(0) if isinstance(values, np.ndarray) else values.relu()
        values = values @ layers[position] + layers[position + 1]
    return values
