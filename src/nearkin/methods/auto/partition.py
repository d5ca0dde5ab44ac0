"""From features to clusters: the last steps, for views, graphs and tissue alike."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.cluster.kmeans import assign
from nearkin.core.linalg import Reduction
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.counting import score_counts
from nearkin.methods.auto.judge import Verdict
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voting import map_width, sharpen, vote


@dataclass(frozen=True)
class Partition:
    reduction: Reduction
    centers: Array
    whitening: Array
    count_scores: dict[int, float]
    verdicts: list[Verdict]

    def labels(self, smoothed: Array) -> Array:
        return assign(self.reduction(smoothed) @ self.whitening, self.centers @ self.whitening)


def partition(
    smoothed: Array,
    n_clusters: int | None,
    rng: np.random.Generator,
    start: Array | None = None,
    draws: int | None = None,
) -> Partition:
    """Clusters in the leading components of the directions. `start` gives their first labels."""
    known = np.flatnonzero(smoothed.any(axis=1))
    known = known if len(known) >= (n_clusters or 2) else np.arange(len(smoothed))
    rows = sample_rows(known, SETTINGS.training_rows, rng)
    sample = smoothed[rows]
    scores = {} if n_clusters else score_counts(sample, rng)
    n_clusters = n_clusters or max(scores, key=scores.__getitem__)
    reduction = Reduction.fit(sample, max(SETTINGS.embedding_width, map_width(n_clusters)), rng)
    reduction = Reduction(reduction.mean, reduction.axes, keeps_origin=True)
    embedding, verdicts = reduction(sample), list[Verdict]()
    if start is None:
        labels, verdicts = vote(embedding, n_clusters, rng, draws=draws)
    else:
        labels = start[rows]
    _, centers, whitening = sharpen(embedding, labels, n_clusters, steps=4 * (start is None))
    return Partition(reduction, centers, whitening, scores, verdicts)
