"""The other levels of a fitted estimator's tree."""

from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.model.model import Model
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError


class Levels:
    """Assigns an estimator's samples, at its own level or at another."""

    embedding_: Array
    labels_: Array
    choices_: dict[str, Any]
    _model: Model
    _clusters: Clusters

    @property
    def levels_(self) -> list[int]:
        """Up to 8 numbers of clusters, from coarse to fine. ``n_clusters_`` is one of them."""
        check_is_fitted(self)
        return self._clusters.tree.levels_with(len(self._clusters))

    def cut(self, n_clusters: int) -> Self:
        """Return this model at another level of its tree, without fitting again.

        Fewer clusters are unions of the fitted ones, and more are parts of them. All the cuts of
        one model nest in each other.

        Parameters
        ----------
        n_clusters : int
            Any number up to that of the distinct samples. It need not be in ``levels_``.

        Returns
        -------
        estimator
            A fitted copy that predicts and saves. It shares its arrays with this one. On a
            graph, its ``modularity_`` and ``conductance_`` are None.

        Raises
        ------
        ValueError
            If there are fewer distinct samples.
        """
        check_is_fitted(self)
        clusters = self._clusters
        if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= len(self.embedding_):
            raise InputError(
                f"cut takes a whole number from 1 to {len(self.embedding_)}, not {n_clusters!r}."
            )
        other = copy(self)
        if (n_clusters := int(n_clusters)) == len(self._clusters):
            return other
        if n_clusters > clusters.tree.n_leaves:
            clusters = clusters.with_more_leaves(self._positions, 2 * n_clusters)
        if n_clusters > clusters.tree.n_leaves:
            raise InputError(
                f"The model tells only {clusters.tree.n_leaves} kinds of sample apart, so it "
                f"cannot be cut into {n_clusters} clusters. Ask for fewer."
            )
        other._clusters = clusters.cut(n_clusters)
        other._assign(renumber=True)
        other.choices_ = self.choices_ | {"n_clusters": n_clusters}
        changed = {"n_clusters": n_clusters, "n_clusters_": n_clusters, "n_clusters_scores_": {}}
        changed |= dict.fromkeys({"modularity_", "conductance_"} & set(vars(self)))
        vars(other).update(changed)
        return other

    @property
    def _positions(self) -> Array:
        return self.embedding_ if self._wide_positions is None else self._wide_positions

    def _keep(self, positions: Array) -> None:
        """Hold these samples' positions, only once if they are the embedding."""
        self.embedding_ = self._model.embedding(positions)
        self._wide_positions: Array | None = positions if self._model.output else None

    def _labels_by_level(self) -> dict[int, Array]:
        """``cut(n).labels_`` for each level, in one pass over the samples."""
        tree, found = self._clusters.tree, {}
        finest = self._clusters.cut(min(self.levels_[-1], tree.n_leaves))
        leaves = np.unique(finest.groups, return_index=True)[1][finest.labels(self._positions)]
        for level in self.levels_:
            labels = tree.groups(level)[leaves]
            found[level] = np.argsort(_by_size(labels, level))[labels]
        return found | {len(self._clusters): self.labels_}

    def _assign(self, renumber: bool = False) -> None:
        """Set the labels and confidences, perhaps numbering the clusters by falling size."""
        self.labels_, self.confidence_ = self._clusters.likeliest(self._positions)
        if renumber:
            order = _by_size(self.labels_, len(self._clusters))
            self._clusters = self._clusters.renumbered(order)
            self.labels_ = np.argsort(order)[self.labels_]


def _by_size(labels: Array, n_clusters: int) -> Array:
    return np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
