"""CCGC from a graph to clusters: its encoders in training, and their two stages."""

from collections.abc import Iterator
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
from nearkin.data.edge_blocks import refuse_blocks
from nearkin.methods.ccgc import losses
from nearkin.methods.ccgc.model import Encoders, Settings, augmented, smooth
from nearkin.methods.consensus.vote import hold_vote
from nearkin.methods.consensus.voters import WIDTH, Space, space_voters, voting_rows
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import NodeFeatures, poll_roles
from nearkin.methods.relations import RelationViews, relation_views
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
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters
from nearkin.model.roles import Roles
from nearkin.model.steps import Diffusion, Join, Model, Normalize
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import assign, cluster_means, kmeans, silhouette
from nearkin.numerics.linalg import Reduction, forward
from nearkin.numerics.rows import sample_rows, unit_rows
from nearkin.preprocessing.weighting import VIEW_WIDTH, Overrides, prepare

# More nodes and more voters than the default method has, since training keeps what they find.
VOTING_NODES = 4000
VOTER_SETS = 3
SYMMETRIC = 0.5  # The balance of a walk with the normalisation of equation 1.
SUMMED_GAIN = 0.5  # That of the summed edges, beside the relations.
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
    walk = Walk(dataset.adjacency, SYMMETRIC)
    by_roles = settings.by == "roles"
    if by_roles or settings.augmentation in ("drop_edges", "add_edges"):
        refuse_blocks(walk.adjacency, settings.augmentation or "roles")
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
    steps = [*nodes.steps(), Diffusion(SYMMETRIC, plain_hops=hops, sent=walk.send(smoothed))]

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
    views = RelationViews([], {})
    if not by_roles:
        views = relation_views(dataset, prepared, nodes, n_clusters, rng)
    for joined in views.spaces[:1]:  # The encoders read the relations beside equation 1.
        tables = [np.c_[SUMMED_GAIN * unit_rows(table), joined.points] for table in tables]
        steps = [Join(((*steps, Normalize()), joined.steps), (SUMMED_GAIN, 1.0))]
    targets = np.flatnonzero(dataset.is_target)
    rows = sample_rows(targets, settings.training_rows or len(targets), rng)
    inputs = [table[rows] for table in tables]

    share = RowShare(ranks.agree(lambda: inputs), ranks)
    runs = []
    for run in range(settings.n_restarts):
        learner = Learner(share, walk.adjacency, n_clusters, settings, rng)
        history = train(learner, learner.stages(), session, ranks, run)
        embedding = learner.embedding()
        centers = (
            learner.centers(embedding, rng) if learner.votes else kmeans(embedding, n_clusters, rng)
        )
        # Partitions are compared where they have a scale in common: on the encoders' input.
        score = silhouette(inputs[0], assign(embedding, centers))
        runs.append((score, learner, centers, history))
    _, learner, centers, history = max(runs, key=itemgetter(0))

    encoders = Encoders(tuple(map(as_arrays, learner.encoders)))
    model = Model(prepared.projections, nodes.fusion, (*steps, encoders))
    embedding = encoders(tables[0])
    clusters = Clusters.around(Centers.at(embedding[targets], centers), embedding[targets])
    poll = poll_roles(embedding, targets, n_clusters, rng) if by_roles else None
    return Fitted(model, embedding, clusters, prepared.weights, views.choices, {}, history, poll)


class Learner:
    """`share` holds the two encoders' inputs, which differ only under an augmentation."""

    def __init__(
        self,
        share: RowShare,
        adjacency: csr_array,
        n_clusters: int,
        settings: Settings,
        rng: Generator,
    ) -> None:
        self.share = share
        self.adjacency = adjacency
        self.n_clusters = n_clusters
        self.settings = settings
        # Many nodes have exactly the same role, and a vote would cut such ties.
        self.votes = settings.voted_centers and settings.by != "roles"
        self.state: dict[str, Any] = {"labels": None, "confident": np.arange(share.n_rows)}
        self.encoders = [self._new_encoder(rng) for _ in range(2)]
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
        labels = self.share.ranks.send(self.state["labels"][confident])
        paired = unguided if settings.positives == "all" else guided
        if settings.positives == "cluster":
            positive = losses.cluster_positive_loss(*paired, labels, k)
        else:
            positive = losses.node_positive_loss(*paired, k)
        if settings.negatives == "centers":
            negative = losses.center_negative_loss(*guided, labels, k)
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

    def centers(self, embedding: Array, rng: Generator) -> Array:
        """From k-means, which starts from the last clusters, or else from a vote."""
        k = self.n_clusters
        labels = self.state["labels"]
        start = None if labels is None else cluster_means(embedding, labels, k)
        if not self.votes:
            return kmeans(embedding, k, rng, start=start)
        # One step of k-means follows the embedding. More would forget what the vote found.
        return _voted_centers(embedding, k, rng) if start is None else start

    def _select(self, embedding: Array, rng: Generator) -> dict[str, Array]:
        labels = assign(embedding, self.centers(embedding, rng))
        confident = losses.confident_nodes(embedding, labels, self.settings.confident_share)
        return {"labels": labels, "confident": confident}

    def _new_encoder(self, rng: Generator) -> list[Tensor]:
        n_columns = self.share.tables[0].shape[1]
        if self.settings.start_noise is None:
            return new_network([n_columns, self.settings.code_width], self.share.ranks, rng)
        width = max(n_columns, self.settings.code_width)
        weights, bias = new_network([n_columns, width], self.share.ranks, rng)
        with torch.no_grad():
            weights.mul_(self.settings.start_noise).diagonal().add_(1)
            bias.zero_()
        return [weights, bias]

    def _encode(self, *inputs: Tensor) -> Tensor:
        """Nodes x 2 x code width."""
        outputs = forward(self.encoders[0], inputs[0]), forward(self.encoders[-1], inputs[-1])
        return normalize(torch.stack(outputs, dim=1), dim=-1)

    def _outputs(self, rows: Array) -> tuple[Tensor, Tensor]:
        first, second = self.share.map(self._encode, rows).unbind(dim=1)
        return first, second

    def _batches(self, n_rows: int, rng: Generator) -> list[Array]:
        return batches(n_rows, self.settings.batch_size, self.settings.steps_per_epoch, rng)


def _voted_centers(embedding: Array, n_clusters: int, rng: Generator) -> Array:
    """The means of the clusters of the default method's vote on the embedding."""
    allowed = range(n_clusters, n_clusters + 1)
    sample = embedding[voting_rows(embedding, n_clusters, rng, VOTING_NODES)]
    space = Space("the embedding", Reduction.fit(sample, max(WIDTH, n_clusters), rng)(sample))
    vote = hold_vote(space_voters([space] * VOTER_SETS, allowed, rng), allowed, rng)
    centers = cluster_means(sample, vote.labels)
    return centers if len(centers) == n_clusters else kmeans(embedding, n_clusters, rng)
