"""CCGC from a graph to clusters."""

from functools import partial

import numpy as np
import torch

from nearkin.core.clusters import assign, kmeans
from nearkin.core.components import Reduction
from nearkin.core.imputation import Memory
from nearkin.core.measures import scatter
from nearkin.core.nodes import NodeFeatures
from nearkin.core.preparing import VIEW_WIDTH, Overrides, prepare
from nearkin.core.rows import sample_rows
from nearkin.core.smoothing import Walk
from nearkin.data.dataset import Dataset
from nearkin.methods.ccgc.augment import augmented
from nearkin.methods.ccgc.model import CcgcModel, smooth
from nearkin.methods.ccgc.settings import Settings
from nearkin.methods.ccgc.trainee import Trainee
from nearkin.methods.fitted import Fitted
from nearkin.methods.training.loop import Stage, as_arrays, train
from nearkin.methods.training.ranks import Ranks, RowShare
from nearkin.methods.training.session import Session


def fit_ccgc(
    dataset: Dataset, n_clusters: int, settings: Settings, session: Session, ranks: Ranks
) -> Fitted:
    rng = np.random.default_rng(session.seed)
    # The paper has one table of features. Several are fused as in the default method.
    as_given = settings.spare_components is None and len(dataset.views) == 1
    overrides = Overrides({view.name: settings.preparation for view in dataset.views if as_given})
    prepared = prepare(dataset, overrides, rng, None if as_given else VIEW_WIDTH)
    walk = Walk(dataset.adjacency, settings.balance)
    nodes, features = NodeFeatures.fit(prepared, walk.adjacency, n_clusters, True, rng)
    smoothed = smooth(features, walk, settings.smoothing_steps)
    rows = sample_rows(len(smoothed), settings.training_rows or len(smoothed), rng)
    inputs = [smoothed[rows]]
    if settings.augmentation:
        inputs.append(
            augmented(settings.augmentation, features, walk, settings.smoothing_steps, rng)[rows]
        )
    reduction = None
    if settings.spare_components:
        reduction = Reduction.fit(inputs[0], settings.spare_components + n_clusters, rng)
        inputs = list(map(reduction, inputs))
    share = RowShare(ranks.agree(lambda: inputs), ranks)
    runs = []
    for run in range(settings.n_restarts):
        trainee = Trainee(share, walk.adjacency, n_clusters, settings, rng)
        history = train(trainee, _stages(trainee, settings), session, ranks, run)
        embedding = trainee.embedding()
        centers = kmeans(embedding, n_clusters, rng, restarts=4)
        # Restarts are compared where they have a scale in common: on the encoders' input.
        runs.append((scatter(inputs[0], assign(embedding, centers)), trainee, centers, history))
    _, trainee, centers, history = min(runs, key=lambda run: run[0])
    encoders = tuple(map(as_arrays, trainee.encoders))
    model = CcgcModel(
        prepared.projections,
        nodes,
        settings.smoothing_steps,
        settings.balance,
        walk.send(smoothed),
        reduction,
        encoders,
    )
    weights = prepared.weights * (nodes.fusion is not None)
    memory = Memory.of(dataset, rng, walk.adjacency, prepared.points)
    return Fitted(model, model.encode(smoothed), centers, weights, memory, history=history)


def _stages(trainee: Trainee, settings: Settings) -> list[Stage]:
    adam = partial(torch.optim.Adam, lr=settings.learning_rate, fused=True)
    return [
        Stage("warm-up", settings.warmup_epochs, adam, trainee.warm_up),
        Stage("guided", settings.guided_epochs, adam, trainee.guide),
    ]
