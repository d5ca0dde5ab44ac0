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

# Stored checkpoints hold a hash of this text, so it must not change. The settings that it omits
# follow from the preset.
RECIPE = (
    "Settings(n_neighbors={n_neighbors}, reconstruction_weight={reconstruction_weight}, "
    "contrast_weight={contrast_weight}, consistency_weight={consistency_weight}, "
    "stage_one_epochs={stage_one_epochs}, stage_two_epochs={stage_two_epochs}, "
    "fine_tune_epochs={fine_tune_epochs}, batch_size={batch_size}, learning_rate={learning_rate}, "
    "fine_tune_learning_rate={fine_tune_learning_rate}, rebuild_every={rebuild_every}, "
    "optimizer={optimizer!r}, preparation={preparation!r}, input_width={input_width}, "
    "hidden_widths={hidden_widths}, spare_code_width={spare_code_width}, refill_neighbors=False, "
    "support_reach={support_reach}, drawn_neighbors={drawn_neighbors}, "
    "steps_per_epoch={steps_per_epoch}, training_rows={training_rows}, unit_codes=False, "
    "temperature=1.0, walk_steps=1, rebuild_from_sum=False)"
)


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
    support_reach: int = 0  # The neighbours that show whether a cluster has a view. 0 never asks.
    drawn_neighbors: int | None = None  # None is all of them.
    steps_per_epoch: int | None = None  # None is one pass.
    training_rows: int | None = None
    local_start: bool = False  # Whether each hidden unit starts out tuned to one neighbourhood.
    linear_decoders: bool = False  # Or else they mirror the encoders.
    annealed_share: float = 0.0  # In this last share of the two stages, the rate falls to 0.
    voted_centers: bool = False  # Or else k-means gives the first centres.

    def __str__(self) -> str:
        return RECIPE.format_map(vars(self))


PAPER = Settings()
FAST = Settings(
    reconstruction_weight=0.8,
    contrast_weight=1.0,
    consistency_weight=0.03,
    stage_one_epochs=14,
    stage_two_epochs=1,
    fine_tune_epochs=2,
    learning_rate=0.015,
    fine_tune_learning_rate=2e-3,
    optimizer="adam",
    preparation=None,
    input_width=128,
    hidden_widths=(192,),
    spare_code_width=24,
    support_reach=30,
    drawn_neighbors=1,
    steps_per_epoch=10,
    training_rows=10_000,
    local_start=True,
    linear_decoders=True,
    annealed_share=0.5,
    voted_centers=True,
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
        """For older models: the samples' points in `view`, as its autoencoder gives them back."""
        return (
            forward(self.decoders[view], self._codes(points, present)[:, view]) / self.gains[view]
        )

    def translate(self, points: list[Array], present: Array, view: int) -> Array:
        """The samples' points in `view`, decoded from the mean code of the views that they have."""
        parts = zip(self.encoders, self.gains, points, present.T, strict=True)
        summed = sum(forward(layers, gain * own) * has[:, None] for layers, gain, own, has in parts)
        counts = present.sum(axis=1, keepdims=True, dtype=np.float32)
        return forward(self.decoders[view], summed / counts.clip(1)) * (counts > 0)

    def _codes(self, views: list[Array], present: Array) -> Array:
        """Samples by views by code width."""
        parts = zip(self.encoders, self.gains, self.transfer.fill(views, present)[0], strict=True)
        return np.stack([forward(layers, gain * view) for layers, gain, view in parts], axis=1)
