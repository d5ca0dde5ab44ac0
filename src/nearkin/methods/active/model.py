"""ACTIVE without PyTorch: its presets, and a trained network as a step of a model.

docs/active.md gives the reason for each difference between the presets.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.dataset import Array
from nearkin.methods.active.transfer import Transfer
from nearkin.model.steps import Reader, Samples
from nearkin.numerics.linalg import forward
from nearkin.numerics.rows import in_blocks

Layers = tuple[Array, ...]


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    n_neighbors: int = 6
    reconstruction_weight: float = 1.0
    contrast_weight: float = 0.01
    consistency_weight: float = 0.01
    stage_one_epochs: int = 300
    stage_two_epochs: int = 1700
    fine_tune_epochs: int = 50
    batch_size: int = 128
    learning_rate: float = 0.01
    fine_tune_learning_rate: float = 1e-4
    rebuild_every: int = 5
    optimizer: str = "sgd"
    preparation: str | None = "standard"
    input_width: int | None = None
    hidden_widths: tuple[int, ...] | None = None  # None is 0.8 d, 0.8 d, 1500.
    spare_code_width: int = 0  # Beyond the number of clusters.
    refill_neighbors: bool = False
    support_reach: int = 0  # The neighbours that show whether a cluster has a view. 0 never asks.
    drawn_neighbors: int | None = None  # None is all of them.
    steps_per_epoch: int | None = None  # None is one pass.
    training_rows: int | None = None
    unit_codes: bool = False
    temperature: float = 1.0
    walk_steps: int = 1  # 1 is a neighbour, and more a neighbour's neighbour.
    rebuild_from_sum: bool = False  # Stage ii's graphs from the summed code, or each view's own.


PAPER = Settings()
FAST = Settings(
    n_neighbors=5,
    reconstruction_weight=3.0,
    contrast_weight=1.0,
    consistency_weight=0.3,
    stage_one_epochs=20,
    stage_two_epochs=10,
    fine_tune_epochs=4,
    batch_size=256,
    learning_rate=2e-3,
    fine_tune_learning_rate=5e-4,
    optimizer="adam",
    preparation=None,
    input_width=128,
    hidden_widths=(256, 64),
    spare_code_width=24,
    refill_neighbors=True,
    support_reach=30,
    drawn_neighbors=1,
    steps_per_epoch=10,
    training_rows=10_000,
    unit_codes=True,
    temperature=0.7,
    walk_steps=3,
    rebuild_from_sum=True,
)
PRESETS = {"fast": FAST, "paper": PAPER}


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
            views = [view[rows] for view in points]
            supported = self.transfer.supported(views, present[rows]).astype(np.float32)
            return supported_codes(self._codes(views, present[rows]), supported).sum(axis=1)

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
