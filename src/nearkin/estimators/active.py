"""The ACTIVE estimator."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nearkin.estimators.auto import MultiViewClustering
from nearkin.estimators.interfaces import ViewClusterer
from nearkin.estimators.trained import Trained
from nearkin.methods.active.settings import PRESETS
from nearkin.methods.fitted import Fitted


class ACTIVE(Trained, ViewClusterer):
    """Partial multi-view clustering by autoencoders on transferred neighbour graphs.

    `preset` is "fast" or "paper", and fills in each parameter that is None. A weight of 0 turns
    its loss off, and 0 epochs its stage. docs/active.md has the equations and the values.
    """

    _presets = PRESETS
    _counter = MultiViewClustering

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        preset: str = "fast",
        n_neighbors: int | None = None,
        reconstruction_weight: float | None = None,
        contrast_weight: float | None = None,
        consistency_weight: float | None = None,
        stage_one_epochs: int | None = None,
        stage_two_epochs: int | None = None,
        fine_tune_epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        device: str = "auto",
        callback: Callable[[Any], object] | None = None,
        checkpoint: Path | str | None = None,
        resume: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.n_neighbors = n_neighbors
        self.reconstruction_weight = reconstruction_weight
        self.contrast_weight = contrast_weight
        self.consistency_weight = consistency_weight
        self.stage_one_epochs = stage_one_epochs
        self.stage_two_epochs = stage_two_epochs
        self.fine_tune_epochs = fine_tune_epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.callback = callback
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state

    def _trainer(self) -> Callable[..., Fitted]:
        from nearkin.methods.active.fit import fit_active

        return fit_active
