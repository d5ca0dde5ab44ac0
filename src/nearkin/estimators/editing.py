"""Correcting a result: clusters are split, merged and named, and other samples stay put."""

import warnings
from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.estimators.levels import Levels
from nearkin.estimators.parameters import allowed_counts, check_parameters
from nearkin.estimators.splitting import Parts, parts_by_edges, parts_by_views
from nearkin.model.steps import Part


class Editing(Levels):
    sample_ids_: Array

    def _fitted_data(self, X: Any, arguments: Mapping[str, Any]) -> Dataset:
        """The data as `fit` takes it, in the fitted views and columns."""
        raise NotImplementedError

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Return this model with names for some clusters.

        Parameters
        ----------
        names : dict
            The new name of each cluster, which is given by its number or its present name.
            Clusters that end with one name are merged.

        Returns
        -------
        estimator
            A fitted copy. ``cluster_names_[number]`` is a cluster's name.
        """
        check_is_fitted(self)
        own = self._clusters.given_names()
        for cluster, name in dict(names).items():
            if pd.isna(name) or not str(name).strip():
                raise InputError(f"The new name of cluster {cluster!r} is empty.")
            own[self._number(cluster)] = str(name).strip()
        other = copy(self)
        other._clusters = self._clusters.named(own)
        for name in dict.fromkeys(filter(None, own)):
            if len(alike := other._clusters.with_name(name)) > 1:
                other = other.merge(alike)
        edits = [*other.choices_.get("edits", ()), f"named {len(names)} of the clusters"]
        other.choices_ = other.choices_ | {"edits": edits}
        return other

    def merge(self, clusters: Iterable[Any]) -> Self:
        """Return this model with some clusters joined. Every other sample stays with its cluster.

        Parameters
        ----------
        clusters : list
            Two or more clusters, by number or by name.

        Returns
        -------
        estimator
            A fitted copy, whose clusters are numbered afresh by size. Names follow their clusters.
        """
        check_is_fitted(self)
        given = [clusters] if isinstance(clusters, str | Integral) else list(clusters)
        if len(numbers := sorted({self._number(cluster) for cluster in given})) < 2:
            raise InputError(f"merge takes a list of two or more clusters, not {clusters!r}.")
        edit = f"merged the clusters {', '.join(map(str, numbers))}"
        return copy(self)._regroup(self._clusters.merged(numbers), edit)

    def split(
        self,
        cluster: int | str,
        X: Any = None,
        *,
        n_clusters: int | tuple[int, int] | str = "auto",
        **arguments: Any,
    ) -> Self:
        """Return this model with one cluster divided, by a new fit to its samples alone.

        Every other sample stays with its cluster.

        Parameters
        ----------
        cluster : int or str
            The cluster's number or name.
        X : optional
            The fitted data, as in ``fit``. With it the cluster's columns are scaled and reduced
            anew, or its own edges are looked at, which finds differences that were too small to
            count in the whole. Without it, and for batches and tissue, the embedding is used.
        n_clusters : int, (int, int) or "auto", default="auto"
            The number of parts, or its range. If "auto" finds no groups, it warns and makes two.
        **arguments
            The other data of ``fit``, such as ``adjacency``, ``present`` or ``batch``.

        Returns
        -------
        estimator
            A fitted copy, whose clusters are numbered afresh by size. The parts of a cluster named
            "T" are named "T.1", "T.2" and so on.
        """
        check_is_fitted(self)
        check_parameters({"n_clusters": n_clusters})
        number = self._number(cluster)
        allowed = allowed_counts(n_clusters)
        least = allowed.start if len(allowed) == 1 else max(allowed.start, 2)
        if not len(self.labels_):
            raise InputError(
                "An anonymous model has no samples to split. Split the model before it is saved, "
                "or use nearkin edit on its output folder."
            )
        members = np.flatnonzero(self.labels_ == number)
        if not 2 <= least <= len(members):
            raise InputError(
                f"Cluster {number} has {len(members)} samples, and cannot be split in {least}."
            )
        if not np.ptp(self._positions[members], axis=0).any():
            raise InputError(f"The samples of cluster {number} are all alike, and cannot be split.")
        dataset = self._fitted_data(X, arguments) if X is not None or arguments else None
        parts = self._parts(members, dataset, allowed)
        if len(allowed) > 1 and len(parts.clusters) < 2:
            message = f"Cluster {number} shows no distinct groups. It is cut in two all the same."
            warnings.warn(message, UserWarning, stacklevel=2)
            parts = self._parts(members, dataset, allowed_counts(2))
        other = copy(self)
        width = self._positions.shape[1]
        other._model = self._model.extended(parts.step, width)
        other._keep(np.hstack([self._positions, parts.positions], dtype=self._positions.dtype))
        clusters = self._clusters.split(number, parts.clusters, width * (not parts.reads_all))
        other._regroup(clusters, f"split cluster {number} into {len(parts.clusters)}")
        if len(np.unique(other.labels_[members])) < 2:
            raise InputError(f"The samples of cluster {number} cannot be told apart.")
        other._clusters = other._clusters.named(other._clusters.given_names())
        return other

    def _parts(self, members: Array, dataset: Dataset | None, allowed: range) -> Parts:
        seed = self.choices_.get("seed", 0)
        views = self.choices_["views"]
        if dataset is not None and dataset.coordinates is None:
            if dataset.adjacency is not None and self.choices_.get("graph_trust", 1):
                return parts_by_edges(dataset, views, self._positions, members, allowed, seed)
            if not any(projection.batches for projection in self._model.projections):
                return parts_by_views(dataset, views, members, allowed, seed)
        points = Part.as_dataset(self.embedding_)
        parts = parts_by_views(points, {"points": {"preparation": "raw"}}, members, allowed, seed)
        return parts.of_embedding(self._model.output)

    def _number(self, cluster: Any) -> int:
        names = self.cluster_names_
        if isinstance(cluster, str) and cluster in names:
            return names.index(cluster)
        is_number = isinstance(cluster, Integral) or str(cluster).isdecimal()
        if is_number and 0 <= int(cluster) < len(names):
            return int(cluster)
        named = [name for number, name in enumerate(names) if name != str(number)]
        raise InputError(
            f"There is no cluster {cluster!r}. The clusters are 0 to {len(names) - 1}"
            + (f", with the names {listing(named, 20)}." if named else ".")
        )
