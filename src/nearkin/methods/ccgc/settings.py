"""CCGC's presets. docs/ccgc.md gives the reason for each difference."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Settings:
    smoothing_steps: int = 4
    confident_share: float = 0.5
    negative_weight: float = 0.5
    positives: str = "node"
    negatives: str = "centers"
    shared_encoder: bool = False
    augmentation: str | None = None
    warmup_epochs: int = 50
    guided_epochs: int = 350
    n_restarts: int = 1
    learning_rate: float = 1e-4
    batch_size: int = 20_000
    recluster_every: int = 10
    judged_starts: int = 0  # Of the first k-means, compared on the encoders' input.
    preparation: str | None = "raw"
    spare_components: int | None = None  # Beyond one for each cluster. None keeps every column.
    balance: float = 0.5  # The symmetric normalisation.
    code_width: int = 500
    positives_per_node: bool = False  # Equation 9 divides by the number of clusters.
    steps_per_epoch: int | None = None  # None is one pass.
    training_rows: int | None = None


PAPER = Settings()
FAST = replace(
    PAPER,
    smoothing_steps=6,
    positives="cluster",
    warmup_epochs=10,
    guided_epochs=40,
    n_restarts=3,
    learning_rate=1e-2,
    batch_size=1024,
    judged_starts=10,
    preparation=None,
    spare_components=9,
    balance=1.0,
    code_width=64,
    positives_per_node=True,
    steps_per_epoch=1,
    training_rows=10_000,
)
PRESETS = {"fast": FAST, "paper": PAPER}
