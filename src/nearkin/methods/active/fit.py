"""ACTIVE from a data set to clusters: its autoencoders in training, and their three stages."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.nn.functional import normalize
from torch.optim import SGD, Adam

from nearkin.data.dataset import Array, Dataset
from nearkin.methods.active import losses
from nearkin.methods.active.model import Autoencoders, Settings, supported_codes
from nearkin.methods.active.transfer import Transfer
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
    train,
)
from nearkin.methods.training.session import Session
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Model, Normalize
from nearkin.numerics.graphs import neighbor_mean
from nearkin.numerics.kmeans import kmeans
from nearkin.numerics.linalg import forward
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import in_blocks, row_lengths, sample_rows, unit_rows
from nearkin.preprocessing.weighting import Overrides, prepare

# These are the paper's.
MOMENTUM = 0.95
INNER_SHARE = 0.8  # The first two hidden layers' width, against the view's.
WIDE_LAYER = 1500


def fit_active(
    dataset: Dataset, n_clusters: int, settings: Settings, session: Session, ranks: Ranks
) -> Fitted:
    rng = default_rng(session.seed)
    names = [view.name for view in dataset.views]
    overrides = Overrides(dict.fromkeys(names, settings.preparation), dict.fromkeys(names, 1.0))
    prepared = prepare(dataset, overrides, rng, settings.input_width)
    rows = sample_rows(len(dataset), settings.training_rows or len(dataset), rng)
    points = tuple(view[rows] for view in prepared.points)
    transfer = Transfer.fit(
        points,
        prepared.present[rows],
        settings.n_neighbors,
        settings.refill_neighbors,
        settings.support_reach,
    )
    # Points of length 1 are widened, so that their columns have a variance of about 1.
    gains = np.sqrt([view.shape[1] if settings.input_width else 1 for view in points])
    gains = gains.astype(np.float32)
    learner = Learner(transfer, gains, n_clusters, settings, ranks, rng)
    history = train(learner, learner.stages(), session, ranks)
    encoders = tuple(map(as_arrays, learner.encoders))
    decoders = tuple(map(as_arrays, learner.decoders))
    network = Autoencoders(gains, transfer.pooled(), encoders, decoders)
    steps = (network, Normalize()) if settings.unit_codes else (network,)
    model = Model(prepared.projections, None, steps)
    embedding = network.summed_codes(prepared.points, prepared.present)
    embedding = unit_rows(embedding) if settings.unit_codes else embedding
    if settings.fine_tune_epochs:
        (centers,) = as_arrays([learner.centers])
    else:
        centers = kmeans(embedding, n_clusters, rng)
    clusters = Clusters.from_centers(embedding, centers)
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
        return [
            Stage("stage i", settings.stage_one_epochs, optimizer, self.stage_one),
            Stage("stage ii", settings.stage_two_epochs, optimizer, self.stage_two),
            Stage("fine-tuning", settings.fine_tune_epochs, gentle, self.fine_tune),
        ]

    def stage_one(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        for rows in self._batches(rng):
            yield self.losses(rows, self._draw(rows, rng))

    def stage_two(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        if epoch % self.settings.rebuild_every == 0:
            codes = self.share.evaluate(self._encode)
            self.state["graphs"] = self.ranks.agree(lambda: self._learned_graphs(codes))
        return self.stage_one(epoch, rng)

    def fine_tune(self, epoch: int, rng: Generator) -> Iterator[Losses]:
        if epoch == 0:
            embedding = self.embedding()
            own_rng = forked(rng)
            centers = self.ranks.agree(lambda: kmeans(embedding, self.n_clusters, own_rng))
            self.centers.data.copy_(torch.from_numpy(centers))
        targets = losses.sharpened(torch.from_numpy(self.share.evaluate(self._assign)))
        for rows in self._batches(rng):
            assignments = self.share.map(self._assign, rows)
            loss = losses.clustering_loss(assignments, targets[rows].to(assignments.device))
            yield {"total": loss, "clustering": loss}

    def losses(self, rows: Array, neighbors: Array) -> Losses:
        """Equation 1 for the samples `rows`. Their `neighbors` are views x K x samples."""
        needed, places = np.unique(np.append(rows, neighbors), return_inverse=True)
        codes = self.share.map(self._encode, needed)
        codes = codes.index_select(0, torch.as_tensor(places, device=codes.device))
        own = codes[: len(rows)]
        neighbor_codes = codes[len(rows) :].unflatten(0, neighbors.shape)
        in_own_view = losses.in_own_view(neighbor_codes)
        parts = {
            "reconstruction": self.share.map(self._reconstruct, rows).mean(),
            "contrast": losses.contrast_loss(
                own.transpose(0, 1), in_own_view, self.settings.temperature
            ),
            "consistency": losses.consistency_loss(neighbor_codes),
        }
        weighted = [getattr(self.settings, f"{name}_weight") * loss for name, loss in parts.items()]
        return {"total": torch.stack(weighted).sum(), **parts}

    def embedding(self) -> Array:
        return self.share.evaluate(self._embed)

    def graphs(self) -> list[Array]:
        return list(self.state["graphs"])

    def _encode(self, supported: Tensor, spreads: Tensor, *inputs: Tensor) -> Tensor:
        """Samples x views x code width, from rows of the tables that `_inputs` makes."""
        codes = torch.stack(list(map(forward, self.encoders, inputs)), dim=1)
        return supported_codes(codes, supported)

    def _embed(self, *tables: Tensor) -> Tensor:
        summed = self._encode(*tables).sum(dim=1)
        return normalize(summed) if self.settings.unit_codes else summed

    def _assign(self, *tables: Tensor) -> Tensor:
        return losses.soft_assignments(self._embed(*tables), self.centers)

    def _reconstruct(self, supported: Tensor, spreads: Tensor, *inputs: Tensor) -> Tensor:
        """Per column, so that a wide view does not outweigh a narrow one and the other losses."""
        errors = [
            losses.reconstruction_errors(forward(decoder, forward(encoder, view)), view, spread)
            / view.shape[1]
            for encoder, decoder, view, spread in zip(
                self.encoders, self.decoders, inputs, spreads.T, strict=True
            )
        ]
        return torch.stack(errors, dim=1)

    def _inputs(self, transfer: Transfer, gains: Array) -> tuple[list[Array], Array]:
        """The tables to train on, and the first graphs.

        The tables are which views are supported, the spread of each absent row's neighbours, and
        the filled views.
        """
        filled, graphs = transfer.fill(transfer.points, transfer.present, self._exact_search)
        spreads = []
        for points, present, view, graph in zip(
            transfer.points, transfer.present.T, filled, graphs, strict=True
        ):
            squares = neighbor_mean(graph, row_lengths(points)[:, None] ** 2)[:, 0]
            spreads.append((squares - row_lengths(view) ** 2).clip(0))
            graph[present, : transfer.k] = self._neighbors(points, present)[present]
        inputs = [gain * view for gain, view in zip(gains, filled, strict=True)]
        supported = transfer.supported(transfer.points, transfer.present, self._exact_search)
        # In an unsupported view a sample keeps its neighbours from the first view that it has.
        stacked = np.stack(graphs)
        rows, views = np.nonzero(~supported)
        stacked[views, rows] = stacked[transfer.present[rows].argmax(axis=1), rows]
        tables = [supported.astype(np.float32), np.stack(spreads, axis=1) * gains**2, *inputs]
        return tables, stacked

    def _learned_graphs(self, codes: Array) -> Array:
        everyone = np.ones(len(codes), bool)
        if self.settings.rebuild_from_sum:
            return np.stack([self._neighbors(codes.sum(axis=1), everyone)] * codes.shape[1])
        return np.stack([self._neighbors(view, everyone) for view in codes.swapaxes(0, 1)])

    def _neighbors(self, points: Array, present: Array) -> Array:
        k = self.settings.n_neighbors
        return nearest_others(unit_rows(points), present, k, self._exact_search)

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

    def _draw(self, rows: Array, rng: Generator) -> Array:
        """Views x K x samples: neighbours in turn from a random start, or the sample itself.

        A longer walk goes on through the graphs of random views.
        """
        graphs = self.state["graphs"]
        counts = (graphs[:, rows] >= 0).sum(axis=-1).clip(1)[:, None]
        turns = np.arange(self.settings.drawn_neighbors or self.settings.n_neighbors)[:, None]
        views = np.arange(len(graphs))[:, None, None]
        drawn = graphs[views, rows, (rng.integers(counts) + turns) % counts]
        drawn = np.where(drawn >= 0, drawn, rows)
        for _ in range(self.settings.walk_steps - 1):
            views = rng.integers(len(graphs), size=drawn.shape)
            slots = rng.integers((graphs[views, drawn] >= 0).sum(axis=-1).clip(1))
            onward = graphs[views, drawn, slots]
            drawn = np.where(onward >= 0, onward, drawn)
        return drawn


def _widths(n_columns: int, n_clusters: int, settings: Settings) -> list[int]:
    inner = max(1, round(INNER_SHARE * n_columns))
    hidden = settings.hidden_widths or (inner, inner, WIDE_LAYER)
    return [n_columns, *hidden, n_clusters + settings.spare_code_width]
