"""CCGC from a graph to clusters: its encoders in training, and their two stages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from nearkin.data.dataset import Array, Dataset
from nearkin.methods.ccgc import losses
from nearkin.methods.ccgc.model import Encoders, Settings, augmented, smooth
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import NodeFeatures
from nearkin.methods.training.loop import (
    Losses,
    Ranks,
    RowShare,
    Stage,
    as_arrays,
    batches,
    forked,
    new_network,
    train,
)
from nearkin.methods.training.session import Session
from nearkin.model.clusters import Clusters
from nearkin.model.roles import Roles
from nearkin.model.steps import Diffusion, Model
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import assign, cluster_means, kmeans, silhouette, squared_distances
from nearkin.numerics.linalg import Reduction, forward
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.weighting import VIEW_WIDTH, Overrides, prepare

# Restarts of k-means: in training it runs every few epochs.
TRAINING_RESTARTS = 3
FINAL_RESTARTS = 4
LEAST_VIEW_WEIGHT = 0.1  # Even a view that looks like noise counts.


def fit_ccgc(
    dataset: Dataset, n_clusters: int, settings: Settings, session: Session, ranks: Ranks
) -> Fitted:
    rng = default_rng(session.seed)
    # The paper has one table of features. Several are fused as in the default method.
    as_given = settings.spare_components is None and len(dataset.views) == 1
    overrides = Overrides({view.name: settings.preparation for view in dataset.views if as_given})
    prepared = prepare(dataset, overrides, rng, None if as_given else VIEW_WIDTH)
    prepared = replace(prepared, weights=prepared.weights.clip(LEAST_VIEW_WEIGHT))
    walk = Walk(dataset.adjacency, settings.balance)
    by_roles = settings.by == "roles"
    nodes, features = NodeFeatures.fit(
        prepared,
        walk.adjacency,
        n_clusters,
        not by_roles,
        rng,
        may_narrow=bool(settings.spare_components),
        keeps_views=True,
    )
    hops = settings.smoothing_steps
    smoothed = smooth(features, walk, hops)
    steps = [*nodes.steps(), Diffusion(settings.balance, plain_hops=hops, sent=walk.send(smoothed))]

    tables = [smoothed]
    if settings.augmentation:
        tables.append(augmented(settings.augmentation, features, walk, hops, rng))
    if by_roles:
        roles = Roles.fit(walk.adjacency, smoothed)
        tables = list(map(roles.positions, tables))
        steps.append(roles)
    elif settings.spare_components:
        reduction = Reduction.fit(smoothed, settings.spare_components + n_clusters, rng)
        tables = list(map(reduction, tables))
        steps.append(reduction)
    rows = sample_rows(len(smoothed), settings.training_rows or len(smoothed), rng)
    inputs = [table[rows] for table in tables]

    share = RowShare(ranks.agree(lambda: inputs), ranks)
    # Partitions are compared where they have a scale in common: on the encoders' input.
    score = partial(silhouette, inputs[0])
    runs = []
    for run in range(settings.n_restarts):
        learner = Learner(share, walk.adjacency, n_clusters, settings, score, rng)
        history = train(learner, learner.stages(), session, ranks, run)
        embedding = learner.embedding()
        centers = kmeans(embedding, n_clusters, rng, FINAL_RESTARTS)
        runs.append((score(assign(embedding, centers)), learner, centers, history))
    _, learner, centers, history = max(runs, key=itemgetter(0))

    encoders = Encoders(tuple(map(as_arrays, learner.encoders)))
    model = Model(prepared.projections, nodes.fusion, (*steps, encoders))
    embedding = encoders(tables[0])
    clusters = Clusters.from_centers(embedding, centers)
    return Fitted(model, embedding, clusters, prepared.weights, history=history)


class Learner:
    """`share` holds the two encoders' inputs, which differ only under an augmentation.

    `score` rates a partition of its rows, and higher is better.
    """

    def __init__(
        self,
        share: RowShare,
        adjacency: csr_array,
        n_clusters: int,
        settings: Settings,
        score: Callable[[Array], float],
        rng: Generator,
    ) -> None:
        self.share = share
        self.adjacency = adjacency
        self.n_clusters = n_clusters
        self.settings = settings
        self.score = score
        self.state: dict[str, Any] = {"labels": None, "confident": np.arange(share.n_rows)}
        widths = [share.tables[0].shape[1], settings.code_width]
        self.encoders = [new_network(widths, share.ranks, rng) for _ in range(2)]
        if settings.shared_encoder:
            self.encoders.pop()
        self.parameters = [layer for encoder in self.encoders for layer in encoder]

    def stages(self) -> list[Stage]:
        adam = partial(torch.optim.Adam, lr=self.settings.learning_rate, fused=True)
        return [
            Stage("warm-up", self.settings.warmup_epochs, adam, self.warm_up),
            Stage("guided", self.settings.guided_epochs, adam, self.guide),
        ]

    def warm_up(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        for rows in self._batches(self.share.n_rows, rng):
            loss = losses.warmup_loss(*self._outputs(rows))
            yield {"total": loss, "warm-up": loss}

    def guide(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        if epoch % self.settings.recluster_every == 0:
            embedding = self.embedding()
            own_rng = forked(rng)
            self.state = self.share.ranks.agree(lambda: self._select(embedding, own_rng))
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

    def graphs(self) -> list[csr_array]:
        return [self.adjacency]

    def positives(self) -> tuple[Array, Array]:
        outputs = self.share.evaluate(self._encode)
        rows = slice(None) if self.settings.positives == "all" else self.state["confident"]
        first, second = outputs[rows].swapaxes(0, 1)
        if self.settings.positives == "cluster" and self.state["labels"] is not None:
            labels = self.state["labels"][rows]
            second = cluster_means(second, labels, self.n_clusters)[labels]
        return first, second

    def _select(self, embedding: Array, rng: Generator) -> dict[str, Array]:
        """Equations 5 and 6: the nodes nearest their centres, which have the highest confidence."""
        start = None
        if self.state["labels"] is not None:
            start = cluster_means(embedding, self.state["labels"], self.n_clusters)
        elif self.settings.judged_starts:
            # The guided stage hardens this first partition, and never leaves a poor one.
            tries = range(self.settings.judged_starts)
            starts = (kmeans(embedding, self.n_clusters, rng, restarts=1) for _ in tries)
            start = max(starts, key=lambda centers: self.score(assign(embedding, centers)))
        centers = kmeans(embedding, self.n_clusters, rng, TRAINING_RESTARTS, start)
        distances = squared_distances(embedding, centers)
        n_confident = max(1, round(self.settings.confident_share * len(embedding)))
        confident = np.argsort(distances.min(axis=1), kind="stable")[:n_confident]
        return {"labels": distances.argmin(axis=1), "confident": confident}

    def _encode(self, *inputs: Tensor) -> Tensor:
        """Nodes x 2 x code width."""
        outputs = forward(self.encoders[0], inputs[0]), forward(self.encoders[-1], inputs[-1])
        return normalize(torch.stack(outputs, dim=1), dim=-1)

    def _outputs(self, rows: Array) -> tuple[Tensor, Tensor]:
        first, second = self.share.map(self._encode, rows).unbind(dim=1)
        return first, second

    def _batches(self, n_rows: int, rng: Generator) -> list[Array]:
        return batches(n_rows, self.settings.batch_size, self.settings.steps_per_epoch, rng)
