"""A fitted estimator's samples in its clusters, and the other levels of its tree."""

from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.model.clusters import Clusters
from nearkin.model.steps import Model
from nearkin.model.unassigned import ASSIGNED, REASONS


class Levels:
    """Assigns an estimator's samples, at its own level or at another."""

    embedding_: Array
    labels_: Array
    choices_: dict[str, Any]
    _model: Model
    _clusters: Clusters
    _reasons: Array  # Why each sample is unassigned, or `ASSIGNED`.
    _observed: Array | None = None  # Each sample's share of values. None takes all for observed.
    _leaf_sizes: Array | None = None  # In an anonymous model, in place of the samples.
    _voted: dict[str, Any] | None = None  # The stability of these very clusters, from their vote.

    @property
    def levels_(self) -> list[int]:
        """Up to 8 numbers of clusters, from coarse to fine. ``n_clusters_`` is one of them."""
        check_is_fitted(self)
        return self._clusters.tree.levels_with(len(self._clusters))

    @property
    def cluster_names_(self) -> list[str]:
        """Each cluster's name, or its number as text."""
        check_is_fitted(self)
        return self._clusters.names()

    @property
    def unassigned_(self) -> dict[str, Array]:
        """For each reason why samples have the cluster -1, their rows."""
        check_is_fitted(self)
        found = {text: np.flatnonzero(self._reasons == code) for code, text in REASONS.items()}
        return {text: rows for text, rows in found.items() if len(rows)}

    def cut(self, n_clusters: int) -> Self:
        """Return this model at another level of its tree, without fitting again.

        Fewer clusters are unions of the present ones, and more are parts of them. All the cuts of
        one model nest in each other, and names follow their clusters.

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
        most = len(self.labels_) or self._clusters.tree.n_leaves
        if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= most:
            raise InputError(f"cut takes a whole number from 1 to {most}, not {n_clusters!r}.")
        if (n_clusters := int(n_clusters)) == len(clusters):
            return copy(self)
        if n_clusters > clusters.tree.n_leaves:
            clusters = clusters.with_more_leaves(self._assigned_positions(), 2 * n_clusters)
        if n_clusters > clusters.tree.n_leaves:
            raise InputError(
                f"The model tells only {clusters.tree.n_leaves} kinds of sample apart, so it "
                f"cannot be cut into {n_clusters} clusters. Ask for fewer."
            )
        return copy(self)._regroup(clusters.cut(n_clusters), f"cut at {n_clusters} clusters")

    def _regroup(self, clusters: Clusters, edit: str) -> Self:
        """Take these clusters in place of its own."""
        self._clusters = clusters
        count = len(clusters)
        self._assign(renumber=True)
        edits = [*self.choices_.get("edits", ()), edit]
        self.choices_ = self.choices_ | {"n_clusters": count, "edits": edits}
        changed = {"n_clusters": count, "n_clusters_": count, "n_clusters_scores_": {}}
        vars(self).update(changed | dict.fromkeys({"modularity_", "conductance_"} & {*vars(self)}))
        return self

    @property
    def _positions(self) -> Array:
        return self.embedding_ if self._wide_positions is None else self._wide_positions

    def _assigned_positions(self) -> Array:
        return self._positions[self._reasons == ASSIGNED]

    def _keep(self, positions: Array) -> None:
        """Hold these samples' positions, only once if they are the embedding."""
        self.embedding_ = self._model.embedding(positions)
        self._wide_positions: Array | None = positions if self._model.output else None

    def _labels_by_level(self) -> dict[int, Array]:
        """``cut(n).labels_`` for each level."""
        return {level: labels for level, (_, labels) in self._by_level().items()}

    def _names_by_level(self) -> dict[int, list[str]]:
        """``cut(n).cluster_names_`` for each level."""
        if self._clusters.leaf_names is None:
            return {level: list(map(str, range(level))) for level in self.levels_}
        return {level: clusters.names() for level, (clusters, _) in self._by_level().items()}

    def _by_level(self) -> dict[int, tuple[Clusters, Array]]:
        """Each level's clusters and labels, in one pass over the samples."""
        own = self._clusters
        is_assigned = self._reasons == ASSIGNED
        found = {}
        finest = own.cut(min(self.levels_[-1], own.tree.n_leaves))
        leaves = np.unique(finest.groups, return_index=True)[1][finest.labels(self._positions)]
        for level in self.levels_:
            clusters = own.cut(level)
            clusters = clusters.by_size(clusters.groups[leaves[is_assigned]])
            found[level] = clusters, np.where(is_assigned, clusters.groups[leaves], -1)
        return found | {len(own): (own, self.labels_)}

    def _assign(self, renumber: bool = False) -> None:
        """Set the labels and confidences, perhaps numbering the clusters by falling size."""
        clusters = self._clusters
        is_assigned = self._reasons == ASSIGNED
        labels, confidence = clusters.likeliest(self._positions, self._observed)
        if renumber:
            self._voted = None
            if len(labels):
                self._clusters = clusters.by_size(labels[is_assigned])
            else:
                self._clusters = clusters.by_size(clusters.groups, self._leaf_sizes)
            numbers = np.zeros(len(clusters), int)
            numbers[clusters.groups] = self._clusters.groups
            labels = numbers[labels]
        self.labels_ = np.where(is_assigned, labels, -1)
        self.confidence_ = confidence * is_assigned
