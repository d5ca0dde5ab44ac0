"""Stages of epochs of steps, with a history, a callback and checkpoints, in one process or several.

Training is data-parallel. In a single process, `Ranks` and `RowShare` change nothing.
"""

import atexit
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch import distributed as dist
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim import Optimizer

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.methods.training.session import Epoch, Session

EVALUATED_ROWS = 8192  # In one block.
T = TypeVar("T")

# Named losses of one step. "total" is the one that is minimised.
Losses = dict[str, Tensor]


def resolve_device(name: str) -> torch.device:
    """ "auto" is CUDA where there is one. Under torchrun each process takes its own card."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device {name!r} here. Try 'cpu'.") from error


def _join_group(device: torch.device) -> None:
    """The group serves every fit of this process, and is destroyed as the process ends."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    try:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    except ValueError as error:
        raise InputError(
            f"WORLD_SIZE asks for several processes, but they cannot meet ({error}). Start them "
            "with torchrun, or unset WORLD_SIZE."
        ) from error
    atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())


class Ranks:
    """The processes that train together: those that torchrun started, or this one alone."""

    def __init__(self, device: torch.device, alone: bool = False) -> None:
        self.device = device
        self.rank = 0
        self.size = 1
        if alone or not dist.is_available():
            return
        if not dist.is_initialized() and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            _join_group(device)
        if dist.is_initialized():
            self.rank = dist.get_rank()
            self.size = dist.get_world_size()

    def agree(self, compute: Callable[[], T]) -> T:
        """What the first process computes, so that rounding cannot make the processes differ."""
        if self.size == 1:
            return compute()
        box: list[Any] = [compute() if self.rank == 0 else None]
        dist.broadcast_object_list(box)
        return box[0]

    def send(self, values: Array) -> Tensor:
        """On the device. A blocking copy would wait for all the work that a card has queued."""
        return torch.from_numpy(values).to(self.device, non_blocking=True)

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        if self.size == 1:
            return
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        total = parameters_to_vector(gradients)  # One message is quicker than one for each.
        dist.all_reduce(total)
        vector_to_parameters(total, gradients)


class RowShare:
    """Tables over the same rows, of which this process keeps every `size`-th on its device."""

    def __init__(self, tables: Sequence[Array], ranks: Ranks) -> None:
        self.ranks = ranks
        self.n_rows = len(tables[0])
        self.tables = [
            torch.tensor(table[ranks.rank :: ranks.size], device=ranks.device) for table in tables
        ]

    def map(self, function: Callable[..., Tensor], rows: Array, *given: Tensor) -> Tensor:
        """`function(*given, *tables)` for these rows, whole in every process.

        `given` has a row for each of `rows`. Each process computes its own rows, and the gradient
        reaches only those, so the processes' gradients sum to the whole. For that to hold,
        parameters must be used nowhere but in such a `function`.
        """
        mine = np.flatnonzero(rows % self.ranks.size == self.ranks.rank)
        local = self.ranks.send(rows[mine] // self.ranks.size)
        tables = (table.index_select(0, local) for table in self.tables)
        if self.ranks.size == 1:
            return function(*given, *tables)
        places = self.ranks.send(mine)
        part = function(*(values[places] for values in given), *tables)
        spread = part.new_zeros((len(rows), *part.shape[1:])).index_copy(0, places, part)
        whole = spread.detach().clone()
        dist.all_reduce(whole)
        return whole.index_copy(0, places, part)

    @torch.no_grad()
    def evaluate(self, function: Callable[..., Tensor]) -> Array:
        """`function` for all rows, in blocks."""
        blocks = np.array_split(np.arange(self.n_rows), self.n_rows // EVALUATED_ROWS + 1)
        return np.concatenate([self.map(function, rows).cpu().numpy() for rows in blocks])


@dataclass(frozen=True)
class Stage:
    name: str
    epochs: int
    optimizer: Callable[[list[Tensor]], Optimizer]
    # Takes the epoch's number within the stage, from 0, and yields the losses of each step.
    steps: Callable[[int, Generator], Iterator[Losses]]
    rate_shares: Sequence[float] = ()  # Of the optimiser's learning rate, by epoch, if it varies.


def train(
    learner: Any, stages: Sequence[Stage], session: Session, ranks: Ranks, run: int = 0
) -> dict[str, list[float]]:
    """Train `learner.parameters`. What else changes in training is in the dict `learner.state`.

    Each epoch draws from its own generator, so a resumed run repeats an unbroken one exactly.
    """
    schedule = [(stage, epoch) for stage in stages for epoch in range(stage.epochs)]
    # Stages that name the same optimiser share its moments.
    optimizers = {stage.optimizer: stage.optimizer(learner.parameters) for stage in stages}
    history: dict[str, list[float]] = {}
    if saved := ranks.agree(lambda: session.runs.get(run)):
        history = _restore(saved, learner, optimizers.values())
    snapshot = partial(_snapshot, learner, optimizers.values(), history)

    for number in range(len(history.get("total", ())), len(schedule)):
        stage, epoch = schedule[number]
        steps = stage.steps(epoch, default_rng([session.seed, run, number]))
        optimizer = optimizers[stage.optimizer]
        if stage.rate_shares:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * stage.rate_shares[epoch]
        losses = _descend(steps, optimizer, learner.parameters, ranks)
        for name in dict.fromkeys([*history, *losses]):
            history.setdefault(name, [0.0] * number).append(losses.get(name, 0.0))
        if ranks.rank == 0:
            session.keep(run, snapshot, last=number + 1 == len(schedule))
        if session.callback:
            session.callback(Epoch(number + 1, len(schedule), stage.name, losses, run, learner))
    return history


def batches(n_rows: int, size: int, n_steps: int | None, rng: Generator) -> list[Array]:
    """One pass over the rows, or `n_steps` batches however many rows there are."""
    if n_steps is None:
        return np.array_split(rng.permutation(n_rows), ceil(n_rows / size))
    return [rng.choice(n_rows, min(size, n_rows), replace=False) for _ in range(n_steps)]


def take_rows(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a gradient that sums repeated rows in the same order in every run.

    By `torch.use_deterministic_algorithms`, indexing keeps no order on a CPU, and `index_select`
    none on CUDA.
    """
    return values[rows] if values.is_cuda else values.index_select(0, rows)


def forked(rng: Generator) -> Generator:
    """A generator for work that only one process does, so that `rng` stays alike in all."""
    return default_rng(rng.integers(2**31))


def new_network(widths: Sequence[int], ranks: Ranks, rng: Generator) -> list[Tensor]:
    """Layers for `forward`, uniform within one over the root of their input width."""
    layers = (
        rng.uniform(-1, 1, shape) / np.sqrt(n_in)
        for n_in, n_out in pairwise(widths)
        for shape in ((n_in, n_out), n_out)
    )
    return [
        torch.tensor(layer, dtype=torch.float32, device=ranks.device, requires_grad=True)
        for layer in layers
    ]


def as_arrays(tensors: Iterable[Tensor]) -> tuple[Array, ...]:
    return tuple(tensor.detach().cpu().numpy().copy() for tensor in tensors)


def _descend(
    steps: Iterator[Losses],
    optimizer: Optimizer,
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
    learner: Any, optimizers: Iterable[Optimizer], history: dict[str, list[float]]
) -> dict[str, Any]:
    moments = [
        {
            index: dict(zip(state, as_arrays(state.values()), strict=True))
            for index, state in optimizer.state_dict()["state"].items()
        }
        for optimizer in optimizers
    ]
    return {
        "parameters": as_arrays(learner.parameters),
        "moments": moments,
        "state": learner.state,
        "history": history,
    }


@torch.no_grad()
def _restore(
    saved: dict[str, Any], learner: Any, optimizers: Iterable[Optimizer]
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
