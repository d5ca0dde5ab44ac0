"""CCGC from a graph to clusters."""

from functools import partial

import numpy as np
import torch

from nearkin.data.dataset import Dataset
from nearkin.methods.ccgc.augment import augmented
from nearkin.methods.ccgc.learner import Learner
from nearkin.methods.ccgc.model import Encoders, smooth
from nearkin.methods.ccgc.settings import Settings
from nearkin.methods.fitted import Fitted
from nearkin.methods.nodes import NodeFeatures
from nearkin.methods.training.loop import Stage, as_arrays, train
from nearkin.methods.training.ranks import Ranks, RowShare
from nearkin.methods.training.session import Session
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Diffusion, Model
from nearkin.numerics.graphs import Walk
from nearkin.numerics.kmeans import assign, kmeans, silhouette
from nearkin.numerics.linalg import Reduction
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.weighting import VIEW_WIDTH, Overrides, prepare


def fit_ccgc(
    dataset: Dataset, n_clusters: int, settings: Settings, session: Session, ranks: Ranks
) -> Fitted:
    rng = np.random.default_rng(session.seed)
    # The paper has one table of features. Several are fused as in the default method.
    as_given = settings.spare_components is None and len(dataset.views) == 1
    overrides = Overrides({view.name: settings.preparation for view in dataset.views if as_given})
    prepared = prepare(dataset, overrides, rng, None if as_given else VIEW_WIDTH)
    walk = Walk(dataset.adjacency, settings.balance)
    nodes, features = NodeFeatures.fit(
        prepared, walk.adjacency, n_clusters, True, rng, may_narrow=bool(settings.spare_components)
    )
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
    # Partitions are compared where they have a scale in common: on the encoders' input.
    judge = partial(silhouette, inputs[0])
    runs = []
    for run in range(settings.n_restarts):
        learner = Learner(share, walk.adjacency, n_clusters, settings, judge, rng)
        history = train(learner, _stages(learner, settings), session, ranks, run)
        embedding = learner.embedding()
        centers = kmeans(embedding, n_clusters, rng, restarts=4)
        runs.append((judge(assign(embedding, centers)), learner, centers, history))
    _, learner, centers, history = max(runs, key=lambda run: run[0])
    encoders = Encoders(tuple(map(as_arrays, learner.encoders)))
    hops = settings.smoothing_steps
    sent = walk.send(smoothed)
    steps = (*nodes.steps(), Diffusion(settings.balance, plain_hops=hops, sent=sent))
    model = Model(
        prepared.projections, nodes.fusion, (*steps, *filter(None, [reduction]), encoders)
    )
    embedding = encoders(reduction(smoothed) if reduction else smoothed)
    clusters = Clusters.from_centers(embedding, centers)
    weights = prepared.weights * (nodes.fusion is not None)
    return Fitted(model, embedding, clusters, weights, history=history)


def _stages(learner: Learner, settings: Settings) -> list[Stage]:
    adam = partial(torch.optim.Adam, lr=settings.learning_rate, fused=True)
    return [
        Stage("warm-up", settings.warmup_epochs, adam, learner.warm_up),
        Stage("guided", settings.guided_epochs, adam, learner.guide),
    ]
