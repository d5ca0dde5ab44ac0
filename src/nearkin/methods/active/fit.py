"""ACTIVE from a data set to clusters."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from nearkin.data.dataset import Dataset
from nearkin.methods.active.learner import Learner
from nearkin.methods.active.model import Autoencoders
from nearkin.methods.active.settings import Settings
from nearkin.methods.active.transfer import Transfer
from nearkin.methods.fitted import Fitted
from nearkin.methods.training.loop import Stage, as_arrays, train
from nearkin.methods.training.ranks import Ranks
from nearkin.methods.training.session import Session
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Model, Normalize
from nearkin.numerics.kmeans import kmeans
from nearkin.numerics.rows import sample_rows, unit_rows
from nearkin.preprocessing.weighting import Overrides, prepare


def fit_active(
    dataset: Dataset, n_clusters: int, settings: Settings, session: Session, ranks: Ranks
) -> Fitted:
    rng = np.random.default_rng(session.seed)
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
    gains = np.array(
        [view.shape[1] ** 0.5 if settings.input_width else 1 for view in points], np.float32
    )
    learner = Learner(transfer, gains, n_clusters, settings, ranks, rng)
    history = train(learner, _stages(learner, settings), session, ranks)
    encoders, decoders = (tuple(map(as_arrays, n)) for n in (learner.encoders, learner.decoders))
    network = Autoencoders(gains, transfer.pooled(), encoders, decoders)
    model = Model(prepared.projections, None, (network, *[Normalize()] * settings.unit_codes))
    embedding = network.summed_codes(prepared.points, prepared.present)
    embedding = unit_rows(embedding) if settings.unit_codes else embedding
    tuned = settings.fine_tune_epochs > 0
    centers = as_arrays([learner.centers])[0] if tuned else kmeans(embedding, n_clusters, rng)
    clusters = Clusters.from_centers(embedding, centers)
    return Fitted(model, embedding, clusters, prepared.weights, history=history)


def _stages(learner: Learner, settings: Settings) -> list[Stage]:
    adam = partial(torch.optim.Adam, fused=True)
    optimizer: Callable[..., torch.optim.Optimizer] = partial(adam, lr=settings.learning_rate)
    if settings.optimizer == "sgd":
        optimizer = partial(torch.optim.SGD, lr=settings.learning_rate, momentum=0.95)
    gentle = partial(adam, lr=settings.fine_tune_learning_rate)
    return [
        Stage("stage i", settings.stage_one_epochs, optimizer, learner.stage_one),
        Stage("stage ii", settings.stage_two_epochs, optimizer, learner.stage_two),
        Stage("fine-tuning", settings.fine_tune_epochs, gentle, learner.fine_tune),
    ]
