"""Data-parallel training. In a single process every function here changes nothing."""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch import distributed as dist

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError

T = TypeVar("T")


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

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        gradients = [p.grad for p in parameters if p.grad is not None]
        if self.size > 1:
            dist.all_reduce(total := torch.cat([gradient.flatten() for gradient in gradients]))
            for gradient, part in zip(
                gradients, total.split([g.numel() for g in gradients]), strict=True
            ):
                gradient.copy_(part.view_as(gradient))


class RowShare:
    """Tables over the same rows, of which this process keeps every `size`-th on its device."""

    def __init__(self, tables: Sequence[Array], ranks: Ranks) -> None:
        self.ranks = ranks
        self.n_rows = len(tables[0])
        self.tables = [
            torch.tensor(table[ranks.rank :: ranks.size], device=ranks.device) for table in tables
        ]

    def map(self, function: Callable[..., Tensor], rows: Array) -> Tensor:
        """`function(*tables)` for these rows, whole in every process, though each did its own.

        The gradient reaches only this process's rows, so the processes' gradients sum to the
        whole. For that to hold, parameters must be used nowhere but in `function`.
        """
        mine = np.flatnonzero(rows % self.ranks.size == self.ranks.rank)
        local = torch.as_tensor(rows[mine] // self.ranks.size, device=self.ranks.device)
        part = function(*(table[local] for table in self.tables))
        if self.ranks.size == 1:
            return part
        places = torch.as_tensor(mine, device=part.device)
        spread = part.new_zeros((len(rows), *part.shape[1:])).index_copy(0, places, part)
        dist.all_reduce(whole := spread.detach().clone())
        return whole.index_copy(0, places, part)

    @torch.no_grad()
    def evaluate(self, function: Callable[..., Tensor]) -> Array:
        """`function` for all rows, in blocks."""
        blocks = np.array_split(np.arange(self.n_rows), self.n_rows // 8192 + 1)
        return np.concatenate([self.map(function, rows).cpu().numpy() for rows in blocks])
