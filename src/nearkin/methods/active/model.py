"""A trained ACTIVE network, applied to any samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import project
from nearkin.core.rows import in_blocks, unit_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.active.transfer import Transfer
from nearkin.methods.network import forward

Layers = tuple[Array, ...]


def supported_codes(codes: Any, supported: Any) -> Any:
    """Where `supported` (samples by views) is 0, the mean of the sample's other codes.

    Takes NumPy arrays or PyTorch tensors.
    """
    kept = supported[:, :, None]
    mean = (kept * codes).sum(1) / kept.sum(1)
    return kept * codes + (1 - kept) * mean[:, None]


@dataclass(frozen=True)
class ActiveModel:
    projections: tuple[Projection, ...]
    gains: Array  # They give each view's columns a variance of about 1.
    transfer: Transfer
    encoders: tuple[Layers, ...]
    decoders: tuple[Layers, ...]
    unit_codes: bool

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        return self.embed_points(project(self.projections, dataset), dataset.presence())

    def embed_points(self, points: list[Array], present: Array) -> Array:
        def block(rows: slice) -> Array:
            part = [view[rows] for view in points], present[rows]
            supported = self.transfer.supported(*part)
            return supported_codes(self._codes(*part), supported.astype(np.float32)).sum(axis=1)

        summed = in_blocks(block, len(present), max(view.shape[1] for view in points))
        return unit_rows(summed) if self.unit_codes else summed

    @property
    def fusion(self) -> None:
        return None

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
