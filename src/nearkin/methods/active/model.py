"""A trained ACTIVE network, as a step of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.dataset import Array
from nearkin.methods.active.transfer import Transfer
from nearkin.methods.network import forward
from nearkin.model.steps import Reader, Samples
from nearkin.numerics.rows import in_blocks

Layers = tuple[Array, ...]


def supported_codes(codes: Any, supported: Any) -> Any:
    """Where `supported` (samples by views) is 0, the mean of the sample's other codes.

    Takes NumPy arrays or PyTorch tensors.
    """
    kept = supported[:, :, None]
    mean = (kept * codes).sum(1) / kept.sum(1)
    return kept * codes + (1 - kept) * mean[:, None]


@dataclass(frozen=True)
class Autoencoders(Reader):
    """The sum of the views' codes."""

    gains: Array  # They give each view's columns a variance of about 1.
    transfer: Transfer
    encoders: tuple[Layers, ...]
    decoders: tuple[Layers, ...]

    def read(self, points: Array, samples: Samples) -> Array:
        return self.summed_codes(samples.views, samples.dataset.presence())

    def summed_codes(self, points: list[Array], present: Array) -> Array:
        def block(rows: slice) -> Array:
            part = [view[rows] for view in points], present[rows]
            supported = self.transfer.supported(*part)
            return supported_codes(self._codes(*part), supported.astype(np.float32)).sum(axis=1)

        return in_blocks(block, len(present), max(view.shape[1] for view in points))

    def decode(self, points: list[Array], present: Array, view: int) -> Array:
        """The samples' points in `view`, as its autoencoder gives them back."""
        codes = self._codes(points, present)[:, view]
        return forward(self.decoders[view], codes) / self.gains[view]

    def _codes(self, points: list[Array], present: Array) -> Array:
        """Samples by views by code width."""

        def block(rows: slice) -> Array:
            filled = self.transfer.fill([view[rows] for view in points], present[rows])[0]
            parts = zip(self.encoders, self.gains, filled, strict=True)
            return np.stack([forward(layers, gain * view) for layers, gain, view in parts], axis=1)

        return in_blocks(block, len(present), max(view.shape[1] for view in points))
