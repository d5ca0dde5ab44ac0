"""Stages of epochs of steps, with a history, a callback and checkpoints."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.methods.training.ranks import Ranks
from nearkin.methods.training.session import Epoch, Session

# Named losses of one step. "total" is the one that is minimised.
Losses = dict[str, Tensor]


@dataclass(frozen=True)
class Stage:
    name: str
    epochs: int
    optimizer: Callable[[list[Tensor]], torch.optim.Optimizer]
    # Takes the epoch's number within the stage, from 0, and yields the losses of each step.
    steps: Callable[[int, np.random.Generator], Iterator[Losses]]


def train(
    learner: Any, stages: Sequence[Stage], session: Session, ranks: Ranks, run: int = 0
) -> dict[str, list[float]]:
    """Train `learner.parameters`. What else changes in training is in the dict `learner.state`.

    Each epoch draws from its own generator, so a resumed run repeats an unbroken one exactly.
    """
    schedule = [(stage, epoch) for stage in stages for epoch in range(stage.epochs)]
    optimizers = {stage.optimizer: stage.optimizer(learner.parameters) for stage in stages}
    history: dict[str, list[float]] = {}
    if saved := ranks.agree(lambda: session.restore(run)):
        history = _restore(saved, learner, list(optimizers.values()))

    def snapshot() -> dict[str, Any]:
        return _snapshot(learner, list(optimizers.values()), history)

    for number in range(len(history.get("total", ())), len(schedule)):
        stage, epoch = schedule[number]
        steps = stage.steps(epoch, np.random.default_rng([session.seed, run, number]))
        losses = _descend(steps, optimizers[stage.optimizer], learner.parameters, ranks)
        for name in dict.fromkeys([*history, *losses]):
            history.setdefault(name, [0.0] * number).append(losses.get(name, 0.0))
        if ranks.rank == 0:
            session.keep(run, snapshot, last=number + 1 == len(schedule))
        if session.callback:
            session.callback(Epoch(number + 1, len(schedule), stage.name, losses, run, learner))
    return history


def batches(n_rows: int, size: int, n_steps: int | None, rng: np.random.Generator) -> list[Array]:
    """One pass over the rows, or `n_steps` batches however many rows there are."""
    if n_steps is None:
        return np.array_split(rng.permutation(n_rows), -(-n_rows // size))
    return [rng.choice(n_rows, min(size, n_rows), replace=False) for _ in range(n_steps)]


def as_parameters(arrays: Sequence[Array], ranks: Ranks) -> list[Tensor]:
    return [torch.tensor(array, device=ranks.device, requires_grad=True) for array in arrays]


def as_arrays(tensors: Sequence[Tensor]) -> tuple[Array, ...]:
    return tuple(tensor.detach().cpu().numpy().copy() for tensor in tensors)


def _descend(
    steps: Iterator[Losses],
    optimizer: torch.optim.Optimizer,
    parameters: list[Tensor],
    ranks: Ranks,
) -> dict[str, float]:
    records = defaultdict(list)
    for losses in steps:
        optimizer.zero_grad()
        losses["total"].backward()
        ranks.sum_gradients(parameters)
        optimizer.step()
        for name, loss in losses.items():
            records[name].append(loss.detach())
    means = {name: torch.stack(values).mean().item() for name, values in records.items()}
    if not np.isfinite(means["total"]):
        raise InputError("Training diverged: the loss is not finite. Lower learning_rate.")
    return means


def _snapshot(
    learner: Any, optimizers: list[torch.optim.Optimizer], history: dict[str, list[float]]
) -> dict[str, Any]:
    moments = [
        {
            index: dict(zip(state, as_arrays(list(state.values())), strict=True))
            for index, state in optimizer.state_dict()["state"].items()
        }
        for optimizer in optimizers
    ]
    parameters = as_arrays(learner.parameters)
    return {
        "parameters": parameters,
        "moments": moments,
        "state": learner.state,
        "history": history,
    }


@torch.no_grad()
def _restore(
    saved: dict[str, Any], learner: Any, optimizers: list[torch.optim.Optimizer]
) -> dict[str, list[float]]:
    for parameter, values in zip(learner.parameters, saved["parameters"], strict=True):
        parameter.copy_(torch.tensor(values))
    for optimizer, moments in zip(optimizers, saved["moments"], strict=True):
        state = {
            index: {name: torch.tensor(values) for name, values in parts.items()}
            for index, parts in moments.items()
        }
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    learner.state = saved["state"]
    return saved["history"]
