"""CCGC's encoders while they are trained, and the steps of its two stages."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from nearkin.data.dataset import Array
from nearkin.methods.ccgc import losses
from nearkin.methods.ccgc.settings import Settings
from nearkin.methods.network import forward, initial_layers
from nearkin.methods.training.loop import Losses, as_parameters, batches
from nearkin.methods.training.ranks import RowShare
from nearkin.numerics.kmeans import assign, cluster_means, kmeans, squared_distances


class Learner:
    """`share` holds the two encoders' inputs, which differ only under an augmentation.

    `judge` scores a partition of its rows, and higher is better.
    """

    def __init__(
        self,
        share: RowShare,
        adjacency: sparse.csr_array,
        n_clusters: int,
        settings: Settings,
        judge: Callable[[Array], float],
        rng: np.random.Generator,
    ) -> None:
        self.share = share
        self.adjacency = adjacency
        self.n_clusters = n_clusters
        self.settings = settings
        self.judge = judge
        self.state: dict[str, Any] = {"labels": None, "confident": np.arange(share.n_rows)}
        widths = [share.tables[0].shape[1], settings.code_width]
        self.encoders = [as_parameters(initial_layers(widths, rng), share.ranks) for _ in range(2)]
        if settings.shared_encoder:
            self.encoders.pop()
        self.parameters = [layer for encoder in self.encoders for layer in encoder]

    def warm_up(self, epoch: int, rng: np.random.Generator) -> Iterator[Losses]:
        for rows in self._batches(self.share.n_rows, rng):
            loss = losses.warmup_loss(*self._outputs(rows))
            yield {"total": loss, "warm-up": loss}

    def guide(self, epoch: int, rng: np.random.Generator) -> Iterator[Losses]:
        if epoch % self.settings.recluster_every == 0:
            embedding = self.embedding()
            seed = rng.integers(2**31)
            self.state = self.share.ranks.agree(
                lambda: self._select(embedding, np.random.default_rng(seed))
            )
        confident = self.state["confident"]
        needs_all = "all" in (self.settings.positives, self.settings.negatives)
        anyone = iter(self._batches(self.share.n_rows, rng))
        for batch in self._batches(len(confident), rng):
            yield self.losses(confident[batch], next(anyone) if needs_all else None)

    def losses(self, confident: Array, anyone: Array | None = None) -> Losses:
        """Equation 11. `anyone` are the nodes of the ablations that do without the selection."""
        settings = self.settings
        k = self.n_clusters
        guided = self._outputs(confident)
        unguided = guided if anyone is None else self._outputs(anyone)
        members = np.arange(k)[:, None] == self.state["labels"][confident]
        members = torch.as_tensor(members, dtype=torch.float32, device=guided[0].device)
        paired = unguided if settings.positives == "all" else guided
        if settings.positives == "cluster":
            positive = losses.cluster_positive_loss(*paired, members)
        else:
            positive = losses.node_positive_loss(*paired, k)
        if settings.positives_per_node:
            positive = positive * k / len(paired[0])
        if settings.negatives == "centers":
            negative = losses.center_negative_loss(*guided, members)
        else:
            negative = losses.node_negative_loss(*unguided)
        total = positive + settings.negative_weight * negative
        return {"total": total, "positive": positive, "negative": negative}

    def embedding(self) -> Array:
        return self.share.evaluate(lambda *inputs: self._encode(*inputs).mean(dim=1))

    def graphs(self) -> list[sparse.csr_array]:
        return [self.adjacency]

    def positives(self) -> tuple[Array, Array]:
        outputs = self.share.evaluate(self._encode)
        rows = slice(None) if self.settings.positives == "all" else self.state["confident"]
        first, second = outputs[rows].swapaxes(0, 1)
        if self.settings.positives == "cluster" and self.state["labels"] is not None:
            labels = self.state["labels"][rows]
            second = cluster_means(second, labels, self.n_clusters)[labels]
        return first, second

    def _select(self, embedding: Array, rng: np.random.Generator) -> dict[str, Array]:
        """Equations 5 and 6: the nodes nearest their centres, which have the highest confidence."""
        start = None
        if self.state["labels"] is not None:
            start = cluster_means(embedding, self.state["labels"], self.n_clusters)
        elif self.settings.judged_starts:
            # The guided stage hardens this first partition, and never leaves a poor one.
            tries = range(self.settings.judged_starts)
            starts = (kmeans(embedding, self.n_clusters, rng, restarts=1) for _ in tries)
            start = max(starts, key=lambda centers: self.judge(assign(embedding, centers)))
        distances = squared_distances(embedding, kmeans(embedding, self.n_clusters, rng, 3, start))
        n_confident = max(1, round(self.settings.confident_share * len(embedding)))
        confident = np.argsort(distances.min(axis=1), kind="stable")[:n_confident]
        return {"labels": distances.argmin(axis=1), "confident": confident}

    def _encode(self, *inputs: Tensor) -> Tensor:
        outputs = forward(self.encoders[0], inputs[0]), forward(self.encoders[-1], inputs[-1])
        return normalize(torch.stack(outputs, dim=1), dim=-1)

    def _outputs(self, rows: Array) -> tuple[Tensor, Tensor]:
        first, second = self.share.map(self._encode, rows).unbind(dim=1)
        return first, second

    def _batches(self, n_rows: int, rng: np.random.Generator) -> list[Array]:
        return batches(n_rows, self.settings.batch_size, self.settings.steps_per_epoch, rng)
