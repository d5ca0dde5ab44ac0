"""The other levels of a fitted estimator's tree."""

from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkin.core.cluster.assignment import Clusters
from nearkin.core.cluster.tree import Tree
from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError


class Levels:
    """Assigns an estimator's samples, at its own level or at another."""

    embedding_: Array
    choices_: dict[str, Any]
    _clusters: Clusters

    @property
    def levels_(self) -> list[int]:
        """Up to 8 numbers of clusters, from coarse to fine. ``n_clusters_`` is one of them."""
        levels, own = self._tree().levels, len(self._clusters)
        nearest = min(levels, key=lambda level: abs(np.log(level / own)))
        return sorted({*levels, own} - ({nearest} - {own}))

    def cut(self, n_clusters: int) -> Self:
        """Return this model at another level of its tree, without fitting again.

        Fewer clusters are unions of the fitted ones, and more are parts of them. The cuts of one
        model nest in each other up to some 200 clusters; beyond that, only in the fitted clusters.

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
        tree, clusters = self._tree(), replace(self._clusters, groups=None, numbering=None)
        if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= len(self.embedding_):
            raise InputError(
                f"cut takes a whole number from 1 to {len(self.embedding_)}, not {n_clusters!r}."
            )
        other = copy(self)
        if (n_clusters := int(n_clusters)) == len(self._clusters):
            return other
        if n_clusters != len(clusters):
            if n_clusters > len(tree.leaves):
                tree = clusters.grow(self.embedding_, n_clusters)
            if n_clusters > len(tree.leaves):
                raise InputError(
                    f"The model tells only {len(tree.leaves)} kinds of sample apart, so it cannot "
                    f"be cut into {n_clusters} clusters. Ask for fewer."
                )
            clusters = replace(clusters, tree=tree, groups=tree.groups(n_clusters))
        other._clusters = clusters
        other._assign(renumber=True)
        other.choices_ = self.choices_ | {"n_clusters": n_clusters}
        changed = {"n_clusters": n_clusters, "n_clusters_": n_clusters, "n_clusters_scores_": {}}
        changed |= dict.fromkeys({"modularity_", "conductance_"} & set(vars(self)))
        vars(other).update(changed)
        return other

    def _tree(self) -> Tree:
        check_is_fitted(self)
        if (tree := self._clusters.tree) is None:  # Format 1 has none.
            tree = self._clusters.grow(self.embedding_)
            self._clusters = replace(self._clusters, tree=tree)
        return tree

    def _labels_by_level(self) -> dict[int, Array]:
        """``cut(n).labels_`` for each level, in one pass over the samples."""
        tree, fitted = self._tree(), replace(self._clusters, groups=None, numbering=None)
        leaves = replace(fitted, groups=np.arange(len(tree.leaves))).labels(self.embedding_)
        found = {}
        for level in self.levels_:
            labels = (tree.parents if level == len(fitted) else tree.groups(level))[leaves]
            found[level] = np.argsort(_by_size(labels, level))[labels]
        return found | {len(self._clusters): self.labels_}

    def _assign(self, renumber: bool = False) -> None:
        """Set the labels and confidences, perhaps numbering the clusters by falling size."""

        def likeliest(rows: slice) -> Array:
            probabilities = self._clusters.probabilities(self.embedding_[rows])
            return np.c_[probabilities.argmax(axis=1), probabilities.max(axis=1)]

        found = in_blocks(likeliest, *self.embedding_.shape)
        self.labels_: Array = found[:, 0].astype(int)
        self.confidence_ = found[:, 1].copy()
        if renumber:
            order = _by_size(self.labels_, len(self._clusters))
            self._clusters = self._clusters.renumbered(order)
            self.labels_ = np.argsort(order)[self.labels_]


def _by_size(labels: Array, n_clusters: int) -> Array:
    return np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
