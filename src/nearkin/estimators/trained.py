"""What the two trained estimators share: presets, devices, processes and checkpoints."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError, import_extra
from nearkin.estimators.base import Clusterer
from nearkin.estimators.fitting import default_method
from nearkin.estimators.parameters import chosen
from nearkin.methods.fitted import Fitted
from nearkin.methods.training.session import Session
from nearkin.persistence.archive import read_archive, write_archive


class Trained(Clusterer):
    preset: str
    device: str
    callback: Callable[[Any], object] | None
    checkpoint: Path | str | None
    resume: bool
    _presets: ClassVar[Mapping[str, Any]]

    def _trainer(self) -> Callable[..., Fitted]:
        """The method's fit function, imported late because it needs PyTorch."""
        raise NotImplementedError

    def _method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        ranks = self._ranks(alone=False)
        settings = self._settings(self.preset)
        session = Session(seed)
        if self.checkpoint is not None and ranks.rank == 0:
            given_seed = seed if isinstance(self.random_state, int | np.integer) else None
            asked = allowed.start if len(allowed) == 1 else chosen(self.n_clusters)
            recipe = f"({type(self).__name__!r}, {settings}, {asked!r}, {given_seed!r})"
            session = _checkpointed_session(
                Path(self.checkpoint), self.resume, dataset, recipe, seed
            )
        session = replace(session, seed=ranks.agree(lambda: session.seed), callback=self.callback)
        n_clusters, scores = ranks.agree(lambda: self._count(dataset, allowed, session.seed))
        fitted = self._trainer()(dataset, n_clusters, settings, session, ranks)
        choices = {
            "settings": asdict(settings),
            "device": str(ranks.device),
            "processes": ranks.size,
        }
        return replace(fitted, choices=fitted.choices | choices, count_scores=scores)

    def _method_again(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        """Alone, unobserved and with the fast preset, so that diagnostics take seconds."""
        ranks = self._ranks(alone=True)
        n_clusters = self._count(dataset, allowed, seed)[0]
        settings = self._settings("fast") if self.preset == "fast" else self._presets["fast"]
        return self._trainer()(dataset, n_clusters, settings, Session(seed), ranks)

    def _count(self, dataset: Dataset, allowed: range, seed: int) -> tuple[int, dict[int, float]]:
        """The default method's number of clusters, and its scores."""
        if len(allowed) == 1:
            return allowed.start, {}
        fitted = default_method(dataset, allowed, seed)
        return len(fitted.clusters), fitted.count_scores

    def _settings(self, preset: str) -> Any:
        defaults = self._presets[preset]
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if name in vars(defaults) and value not in (None, "auto")
        }
        return replace(defaults, **given)

    def _ranks(self, alone: bool) -> Any:
        import_extra("torch", type(self).__name__)
        from nearkin.methods.training.loop import Ranks, resolve_device

        return Ranks(resolve_device(self.device), alone)


def _checkpointed_session(
    path: Path, resume: bool, dataset: Dataset, recipe: str, seed: int
) -> Session:
    """`recipe` spells out every setting. On resuming, the checkpoint's seed replaces `seed`."""
    fingerprint = _fingerprint(dataset, recipe)
    runs = {}
    if resume and path.exists():
        saved = read_archive(path, "checkpoint")
        if saved["fingerprint"] != fingerprint:
            raise InputError(
                f"{path} is the checkpoint of a run with other data or settings. Repeat that "
                "run exactly, or start afresh without resuming."
            )
        seed = saved["seed"]
        runs = saved["runs"]

    def write(runs: dict[int, Any]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_archive(path, "checkpoint", {"fingerprint": fingerprint, "seed": seed, "runs": runs})

    return Session(seed, write=write, runs=runs)


def _fingerprint(dataset: Dataset, recipe: str) -> str:
    digest = hashlib.sha256(recipe.encode() + dataset.presence().tobytes())
    if dataset.directed or dataset.target_kind:
        digest.update(bytes(dataset.directed) + dataset.is_target.tobytes())
    batches = (view.batch for view in dataset.views)
    tables = (view.values for view in dataset.views)
    for matrix in (*batches, dataset.adjacency, *tables, *dataset.relations.values()):
        if isinstance(matrix, sparse.csr_array):
            for part in (matrix.data, matrix.indices, matrix.indptr):
                digest.update(part.tobytes())
        elif matrix is not None:
            digest.update(np.ascontiguousarray(matrix).data)
    return digest.hexdigest()
