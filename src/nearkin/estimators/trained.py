"""What the two trained estimators share: presets, devices, processes and checkpoints."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.errors import import_extra
from nearkin.estimators.base import Clusterer
from nearkin.estimators.checkpoint import checkpointed_session
from nearkin.estimators.parameters import chosen
from nearkin.methods.fitted import Fitted
from nearkin.methods.training.session import Session


class Trained(Clusterer):
    preset: str
    device: str
    callback: Callable[[Any], object] | None
    checkpoint: Path | str | None
    resume: bool
    _presets: ClassVar[Mapping[str, Any]]
    _counter: ClassVar[type[Any]]  # The default estimator, which chooses the number of clusters.

    def _trainer(self) -> Callable[..., Fitted]:
        """The method's fit function, imported late because it needs PyTorch."""
        raise NotImplementedError

    def _fit_method(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        ranks = self._ranks(alone=False)
        settings = self._settings(self.preset)
        session = Session(seed)
        if self.checkpoint is not None and ranks.rank == 0:
            given_seed = seed if isinstance(self.random_state, int | np.integer) else None
            asked = allowed.start if len(allowed) == 1 else chosen(self.n_clusters)
            recipe = repr((type(self).__name__, settings, asked, given_seed))
            session = checkpointed_session(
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
        return replace(fitted, choices=choices, count_scores=scores)

    def _fit_again(self, dataset: Dataset, allowed: range, seed: int) -> Fitted:
        """Alone, unobserved and with the fast preset, so that diagnostics take seconds."""
        ranks = self._ranks(alone=True)
        n_clusters = self._count(dataset, allowed, seed)[0]
        settings = self._settings("fast") if self.preset == "fast" else self._presets["fast"]
        return self._trainer()(dataset, n_clusters, settings, Session(seed), ranks)

    def _count(self, dataset: Dataset, allowed: range, seed: int) -> tuple[int, dict[int, float]]:
        """The default method's number of clusters, and its scores."""
        if len(allowed) == 1:
            return allowed.start, {}
        fitted = self._counter()._fit_method(dataset, allowed, seed)
        return len(fitted.clusters), fitted.count_scores

    def _settings(self, preset: str) -> Any:
        defaults = self._presets[preset]
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if hasattr(defaults, name) and value not in (None, "auto")
        }
        return replace(defaults, **given)

    def _ranks(self, alone: bool) -> Any:
        import_extra("torch", type(self).__name__)
        from nearkin.methods.training.ranks import Ranks, resolve_device

        return Ranks(resolve_device(self.device), alone)
