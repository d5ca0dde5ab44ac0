"""The CCGC estimator."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nearkin.estimators.auto import GraphClustering
from nearkin.estimators.interfaces import GraphClusterer
from nearkin.estimators.trained import Trained
from nearkin.methods.ccgc.settings import PRESETS
from nearkin.methods.fitted import Fitted


class CCGC(Trained, GraphClusterer):
    """Cluster-guided contrastive clustering of a graph with features.

    `preset` is "fast" or "paper", and fills in each parameter that is None. `positives`,
    `negatives`, `shared_encoder` and `augmentation` give the paper's ablations. docs/ccgc.md has
    the equations and the values.
    """

    _presets = PRESETS
    _counter = GraphClustering

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        preset: str = "fast",
        smoothing_steps: int | None = None,
        confident_share: float | None = None,
        negative_weight: float | None = None,
        positives: str | None = None,
        negatives: str | None = None,
        shared_encoder: bool = False,
        augmentation: str | None = None,
        warmup_epochs: int | None = None,
        guided_epochs: int | None = None,
        n_restarts: int | None = None,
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
        self.smoothing_steps = smoothing_steps
        self.confident_share = confident_share
        self.negative_weight = negative_weight
        self.positives = positives
        self.negatives = negatives
        self.shared_encoder = shared_encoder
        self.augmentation = augmentation
        self.warmup_epochs = warmup_epochs
        self.guided_epochs = guided_epochs
        self.n_restarts = n_restarts
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.callback = callback
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state

    def _trainer(self) -> Callable[..., Fitted]:
        from nearkin.methods.ccgc.fit import fit_ccgc

        return fit_ccgc
