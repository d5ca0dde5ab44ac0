"""ACTIVE from a data set to clusters: its autoencoders in training, and their three stages."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.optim import SGD, Adam

from nearkin.data.dataset import Array, Dataset
from nearkin.methods.active import losses
from nearkin.methods.active.model import Autoencoders, Settings, supported_codes
from nearkin.methods.active.transfer import Transfer, draw_neighbors
from nearkin.methods.consensus.vote import hold_vote
from nearkin.methods.consensus.voters import WIDTH, Space, Voter, space_voters, voting_rows
from nearkin.methods.fitted import Fitted
from nearkin.methods.training.loop import (
    Losses,
    Ranks,
    RowShare,
    Stage,
    as_arrays,
    batches,
    forked,
    new_network,
    take_rows,
    train,
)
from nearkin.methods.training.session import Session
from nearkin.model.assignment import Centers
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Model
from nearkin.numerics.graphs import neighbor_mean
from nearkin.numerics.kmeans import GROUP_SIZE, assign, cluster_means, kmeans
from nearkin.numerics.linalg import forward, principal_axes
from nearkin.numerics.linkage import average_levels
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import in_blocks, row_lengths, sample_rows, unit_rows
from nearkin.preprocessing.weighting import Overrides, prepare

# These are the paper's.
MOMENTUM = 0.95
INNER_SHARE = 0.8  # The first two hidden layers' width, against the view's.
WIDE_LAYER = 1500
# For a local start.
NEIGHBORHOOD = 5  # The samples behind a hidden unit.
SILENT_SHARE = 0.9  # Of the samples, to which it does not answer.
HIGHEST_THRESHOLD = 0.9  # Of its strongest answer, or repeated rows would silence it for good.
UNIT_GAIN = 1.2  # The length of its weights. Long ones turn slowly.
OUTPUT_GAIN = 0.3  # Short output weights soon forget their random start.
# Average linkage votes at these multiples of the number of clusters. Three votes at each give it
# about as much say as the other voters have together.
LINKAGE_LEVELS = (1, 1.25, 1.5, 2) * 3


def fit_active(
    dataset: Dataset, n_clusters: int, settings: Settings, session: Session, ranks: Ranks
) -> Fitted:
    rng = default_rng(session.seed)
    names = [view.name for view in dataset.views]
    overrides = Overrides(dict.fromkeys(names, settings.preparation), dict.fromkeys(names, 1.0))
    prepared = prepare(dataset, overrides, rng, settings.input_width)
    rows = sample_rows(len(dataset), settings.training_rows or len(dataset), rng)
    points = tuple(view[rows] for view in prepared.points)
    present = prepared.present[rows]
    transfer = Transfer.fit(points, present, settings.n_neighbors, settings.support_reach)
    # Points of length 1 are widened, so that their columns have a variance of about 1.
    gains = np.sqrt([view.shape[1] if settings.input_width else 1 for view in points])
    gains = gains.astype(np.float32)
    learner = Learner(transfer, gains, n_clusters, settings, ranks, rng)
    history = train(learner, learner.stages(), session, ranks)
    encoders = tuple(map(as_arrays, learner.encoders))
    decoders = tuple(map(as_arrays, learner.decoders))
    network = Autoencoders(gains, transfer.pooled(), encoders, decoders)
    model = Model(prepared.projections, None, (network,))
    embedding = network.summed_codes(prepared.points, prepared.present)
    if settings.fine_tune_epochs:
        (centers,) = as_arrays([learner.centers])
    else:
        centers = learner.first_centers(embedding, rng)
    # K-means would even out the clusters' sizes, so it only rescues a centre that lost its samples.
    sizes = np.bincount(assign(embedding, centers), minlength=n_clusters)
    placed = Centers.fit if sizes.min() < GROUP_SIZE else Centers.at
    clusters = Clusters.around(placed(embedding, centers), embedding)
    return Fitted(model, embedding, clusters, prepared.weights, history=history)


class Learner:
    """The networks and centres in training. `state` has the graphs: views x samples x slots."""

    def __init__(
        self,
        transfer: Transfer,
        gains: Array,
        n_clusters: int,
        settings: Settings,
        ranks: Ranks,
        rng: Generator,
    ) -> None:
        self.settings = settings
        self.ranks = ranks
        self.n_clusters = n_clusters
        tables, graphs = ranks.agree(lambda: self._inputs(transfer, gains))
        self.share = RowShare(tables, ranks)
        _, _, *inputs = tables
        self.state: dict[str, Any] = {"graphs": graphs}
        shapes = [_widths(view.shape[1], n_clusters, settings) for view in inputs]
        self.encoders = [new_network(widths, ranks, rng) for widths in shapes]
        if settings.local_start:
            self._start_locally(transfer, inputs, rng)
        if settings.linear_decoders:
            shapes = [[widths[0], widths[-1]] for widths in shapes]
        self.decoders = [new_network(widths[::-1], ranks, rng) for widths in shapes]
        self.centers = torch.zeros(
            n_clusters, shapes[0][-1], device=ranks.device, requires_grad=True
        )
        layers = (layer for network in self.encoders + self.decoders for layer in network)
        self.parameters = [self.centers, *layers]

    def stages(self) -> list[Stage]:
        settings = self.settings
        adam = partial(Adam, fused=True)
        method = partial(SGD, momentum=MOMENTUM) if settings.optimizer == "sgd" else adam
        optimizer = partial(method, lr=settings.learning_rate)
        gentle = partial(adam, lr=settings.fine_tune_learning_rate)
        n_one = settings.stage_one_epochs
        n_two = settings.stage_two_epochs
        left = np.linspace(1, 0, n_one + n_two, endpoint=False)
        shares = (left / np.maximum(left, settings.annealed_share)).tolist()
        return [
            Stage("stage i", n_one, optimizer, self.stage_one, shares),
            Stage("stage ii", n_two, optimizer, self.stage_two, shares[n_one:]),
            Stage("fine-tuning", settings.fine_tune_epochs, gentle, self.fine_tune),
        ]

    def stage_one(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        count = self.settings.drawn_neighbors or self.settings.n_neighbors
        for rows in self._batches(rng):
            yield self.losses(rows, draw_neighbors(self.state["graphs"], rows, count, rng))

    def stage_two(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        if epoch % self.settings.rebuild_every == 0:
            codes = self.share.evaluate(self._encode)
            self.state["graphs"] = self.ranks.agree(lambda: self._learned_graphs(codes))
        return self.stage_one(epoch, rng)

    def fine_tune(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        if epoch == 0:
            embedding = self.embedding()
            own_rng = forked(rng)
            centers = self.ranks.agree(lambda: self.first_centers(embedding, own_rng))
            self.centers.data.copy_(torch.from_numpy(centers))
        targets = losses.sharpened(self.ranks.send(self.share.evaluate(self._assign)))
        for rows in self._batches(rng):
            assignments = self.share.map(self._assign, rows)
            loss = losses.clustering_loss(assignments, targets[self.ranks.send(rows)])
            yield {"total": loss, "clustering": loss}

    def first_centers(self, embedding: Array, rng: Generator) -> Array:
        method = voted_centers if self.settings.voted_centers else kmeans
        return method(embedding, self.n_clusters, rng)

    def losses(self, rows: Array, neighbors: Array) -> Losses:
        """Equation 1 for the samples `rows`. Their `neighbors` are views x samples x K."""
        needed, places = np.unique(np.append(rows, neighbors), return_inverse=True)
        codes = take_rows(self.share.map(self._encode, needed), self.ranks.send(places))
        own, neighbor_codes = codes.split([len(rows), neighbors.size])
        neighbor_codes = neighbor_codes.unflatten(0, neighbors.shape)
        in_own_view = losses.in_own_view(neighbor_codes)
        parts = {
            "reconstruction": self.share.map(self._reconstruct, rows, own).mean(),
            "contrast": losses.contrast_loss(own.transpose(0, 1), in_own_view),
            "consistency": losses.consistency_loss(neighbor_codes),
        }
        weighted = [getattr(self.settings, f"{name}_weight") * loss for name, loss in parts.items()]
        return {"total": torch.stack(weighted).sum(), **parts}

    def embedding(self) -> Array:
        return self.share.evaluate(self._embed)

    def graphs(self) -> list[Array]:
        return list(self.state["graphs"])

    def _start_locally(self, transfer: Transfer, inputs: list[Array], rng: Generator) -> None:
        """Each hidden unit answers to one neighbourhood, the same in every view.

        With one output layer for all views, the codes follow the graphs and agree from the start.
        A unit's weights are a mean of samples, since a model may hold no single one.
        """
        _, first_biases, output, _ = self.encoders[0]
        seeds = rng.integers(len(inputs[0]), size=len(first_biases))
        output = OUTPUT_GAIN * output.detach()
        for number, (view, encoder) in enumerate(zip(inputs, self.encoders, strict=True)):
            search = partial(transfer.nearest, view[seeds], number, number, NEIGHBORHOOD)
            near = self.ranks.agree(search)
            weights = UNIT_GAIN * unit_rows(neighbor_mean(near, view)).T
            answers = view @ weights
            silent = np.quantile(answers, SILENT_SHARE, axis=0)
            biases = -np.minimum(silent, HIGHEST_THRESHOLD * answers.max(axis=0))
            for layer, values in zip(encoder, (weights, biases, output, 0), strict=True):
                layer.data[:] = torch.as_tensor(values)

    def _encode(self, supported: Tensor, spreads: Tensor, *inputs: Tensor) -> Tensor:
        """Samples x views x code width, from rows of the tables that `_inputs` makes."""
        codes = torch.stack(list(map(forward, self.encoders, inputs)), dim=1)
        return supported_codes(codes, supported)

    def _embed(self, *tables: Tensor) -> Tensor:
        return self._encode(*tables).sum(dim=1)

    def _assign(self, *tables: Tensor) -> Tensor:
        return losses.soft_assignments(self._embed(*tables), self.centers)

    def _reconstruct(
        self, codes: Tensor, supported: Tensor, spreads: Tensor, *inputs: Tensor
    ) -> Tensor:
        """Per column, so that a wide view does not outweigh a narrow one and the other losses."""
        decoded = map(forward, self.decoders, codes.unbind(1))
        errors = [
            losses.reconstruction_errors(output, view, spread) / view.shape[1]
            for output, view, spread in zip(decoded, inputs, spreads.T, strict=True)
        ]
        return supported * torch.stack(errors, dim=1)

    def _inputs(self, transfer: Transfer, gains: Array) -> tuple[list[Array], Array]:
        """The tables to train on, and the first graphs.

        The tables are which views are supported, the spread of each absent row's neighbours, and
        the filled views.
        """
        filled, graphs = transfer.completed(self._exact_search)
        squares = [
            neighbor_mean(graph, row_lengths(points)[:, None] ** 2)[:, 0] - row_lengths(view) ** 2
            for points, view, graph in zip(transfer.points, filled, graphs, strict=True)
        ]
        spreads = np.transpose(squares).clip(0) * ~transfer.present * gains**2
        inputs = [gain * view for gain, view in zip(gains, filled, strict=True)]
        supported = transfer.supported(transfer.points, transfer.present, self._exact_search)
        # In an unsupported view a sample keeps its neighbours from the first view that it has.
        rows, views = np.nonzero(~supported)
        graphs[views, rows] = graphs[transfer.present[rows].argmax(axis=1), rows]
        return [supported.astype(np.float32), spreads, *inputs], graphs

    def _learned_graphs(self, codes: Array) -> Array:
        everyone = np.ones(len(codes), bool)
        k = self.settings.n_neighbors
        views = map(unit_rows, codes.swapaxes(0, 1))
        return np.stack([nearest_others(view, everyone, k, self._exact_search) for view in views])

    def _exact_search(self, queries: Array, reference: Array, k: int) -> Array:
        """On the training device, whichever that is."""
        pool = torch.as_tensor(reference, device=self.ranks.device)

        def block(rows: slice) -> Array:
            similarities = torch.as_tensor(queries[rows], device=pool.device) @ pool.T
            return similarities.topk(k).indices.cpu().numpy()

        return in_blocks(block, len(queries), len(reference), max_threads=1)

    def _batches(self, rng: Generator) -> list[Array]:
        return batches(
            self.share.n_rows, self.settings.batch_size, self.settings.steps_per_epoch, rng
        )


def voted_centers(codes: Array, n_clusters: int, rng: Generator) -> Array:
    """The means of the clusters of the default method's vote on the codes' directions.

    Its voters cut a large cluster up, as k-means does. Average linkage does not, so it votes too.
    """
    allowed = range(n_clusters, n_clusters + 1)
    directions = unit_rows(codes - codes.mean(axis=0))
    rows = voting_rows(directions, n_clusters, rng)
    points = directions[rows]
    space = Space("the codes", points @ principal_axes(points, WIDTH, rng)[0])
    voters = space_voters([space], allowed, rng)
    flat = average_levels(1 - points @ points.T)
    for level in LINKAGE_LEVELS:
        voters.append(Voter(space.name, flat(int(level * n_clusters)) - 1))
    centers = cluster_means(codes[rows], hold_vote(voters, allowed, rng).labels)
    return centers if len(centers) == n_clusters else kmeans(codes, n_clusters, rng)


def _widths(n_columns: int, n_clusters: int, settings: Settings) -> list[int]:
    inner = max(1, round(INNER_SHARE * n_columns))
    hidden = settings.hidden_widths or (inner, inner, WIDE_LAYER)
    return [n_columns, *hidden, n_clusters + settings.spare_code_width]
