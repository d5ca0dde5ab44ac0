"""What a fit leaves: one immutable object, which predicts, and gives edited copies of itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self, TypedDict

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import InputError, listing
from nearkin.data.reading import Reading
from nearkin.ingest.blocks import is_lazy
from nearkin.model.assignment import ASSIGNED
from nearkin.model.clusters import Clusters
from nearkin.model.imputation.reference import Reference
from nearkin.model.novelty import Novelty
from nearkin.model.predictor import Links, Placed, Predictor
from nearkin.model.steps import Model

LINKED_NODES = "a graph's model needs the fitted nodes, to which new nodes are linked"
PER_SAMPLE = ("ids", "embedding", "wide_positions", "observed", "reasons", "labels", "confidence")


class Rare(TypedDict):
    """What too few of the fitted samples have for an anonymous copy to keep it."""

    columns: dict[str, Array]  # By view, True where too few have a value other than 0.
    # By view, the features that are named by cells, and as "column=level" the steps of scales.
    names: dict[str, list[str]]
    batches: list[str]  # And sections.
    labels: list[str]


class Previous(TypedDict):
    """An earlier run's clusters, and the one of them that each present sample belongs to."""

    names: list[str]
    colors: list[int]
    sizes: Array
    labels: Array  # -1 for a sample that is new to that run.
    is_shared: Array  # Whether that run had the sample itself. Otherwise its label is predicted.


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A model, its clusters, and the samples that it holds, which are at first the fitted ones."""

    model: Model
    clusters: Clusters
    novelty: Novelty
    reference: Reference
    reading: Reading
    input_columns: list[str | None]  # As they were given. None is one without a name.
    choices: dict[str, Any]
    count_scores: dict[int, float]
    history: dict[str, list[float]]

    # A row for each sample. An anonymous result has none.
    ids: Array
    embedding: Array
    wide_positions: Array | None  # None where the positions are the embedding.
    observed: Array  # The share of a sample's values that were not guessed.
    reasons: Array  # Why it is unassigned, or `ASSIGNED`.
    labels: Array
    confidence: Array

    view_shares: Array | None = None  # Samples by views.
    axis_features: dict[str, Array] | None = None  # The columns of a table.
    modularity: float | None = None
    conductance: Array | None = None
    known: dict[str, Array] | None = None  # Each known label, its row, and the favoured class.
    voted: dict[str, Any] | None = None  # The stability of these very clusters, from their vote.
    leaf_sizes: Array | None = None  # In an anonymous result, in place of the samples.
    tissue_neighbors: int = 0  # In a tissue, how many of the nearest each sample is joined to.
    heeds_gaps: bool = True  # Whether guessed values lower the confidence.
    obstacle: str = ""  # Why the model cannot do without something of each sample.
    rare: Rare | None = None  # What an anonymous copy leaves out, if that is known.
    is_pooled: bool = False  # Whether the reference is already that of an anonymous copy.
    previous: Previous | None = None  # The run that this one follows.

    @property
    def positions(self) -> Array:
        return self.embedding if self.wide_positions is None else self.wide_positions

    @property
    def sizes(self) -> Array:
        """Of the clusters."""
        if len(self.labels):
            return np.bincount(self.labels[self.labels >= 0], minlength=len(self.clusters))
        return np.bincount(self.clusters.groups, self.leaf_sizes, len(self.clusters)).astype(int)

    @property
    def levels(self) -> list[int]:
        return self.clusters.tree.levels_with(len(self.clusters))

    @property
    def predictor(self) -> Predictor:
        return Predictor(
            self.model,
            self.clusters,
            self.novelty,
            list(self.reference.views),
            np.array([view["weight"] for view in self.choices["views"].values()], bool),
            self.heeds_gaps,
            self.tissue_neighbors,
        )

    # Any samples

    def novelty_ranks(self, dataset: Dataset, links: Links = None) -> Array:
        confidence = self.confidence[:0] if is_lazy(dataset) else self.confidence
        return self.predictor.answer(partial(self.predictor.ranks, confidence), dataset, links)

    def for_new(self, dataset: Dataset, links: Links = None) -> tuple[Self, Array]:
        """A result that holds these samples in place of its own, and their novelty."""
        placed = self.predictor.place(dataset, links)
        result = replace(self, known=None)._holding(dataset, placed)
        confidence = placed.doubted(result.confidence, len(self.clusters)) * (result.labels >= 0)
        result = replace(result, confidence=confidence)
        return result, self.predictor.ranks(self.confidence, placed)

    # The fitted samples

    def fitted_on(self, dataset: Dataset, placed: Placed) -> Self:
        """Holding these samples, none of which is unlike the fitted ones."""
        novelty = self.novelty.accepting(placed.measures)
        return replace(self, novelty=novelty)._holding(dataset, placed)._by_size()

    def without_empty_clusters(self, fewest: int) -> Self:
        """Each joins its nearest in the tree. If it allows, others are divided to keep `fewest`."""
        if self.sizes.all():
            return self
        has_samples = self.count_by_leaf() > 0
        count = int(np.clip(np.count_nonzero(self.sizes), fewest, has_samples.sum() or 1))
        clusters = replace(self.clusters, tree=self.clusters.tree.pruned(has_samples))
        choices = self.choices | {"n_clusters": count}
        result = replace(self, clusters=clusters.cut(count), choices=choices)
        return result._assigned()._by_size()

    def count_by_leaf(self) -> Array:
        """The assigned samples in each leaf of the tree."""
        finest = self.clusters.cut(self.clusters.tree.n_leaves)
        return np.bincount(finest.labels(self.positions[self.labels >= 0]), minlength=len(finest))

    def placing_again(self, dataset: Dataset) -> Self:
        """Holding its fitted samples as it places them now, under the same numbers."""
        result = replace(self, known=None).fitted_on(dataset, self.predictor.place(dataset))
        return result.renumbered(self.clusters)

    def extended(self, dataset: Dataset) -> Self:
        """From a fit on a sample of the data set to all its rows."""
        if len(dataset) == len(self.labels):
            return self
        placed = self.predictor.place(dataset)
        known = self.known
        if known is not None:  # The labelled samples keep their places.
            rows = dataset.ids.get_indexer(self.ids[known["row"]])
            placed = placed._replace(positions=np.array(placed.positions))
            placed.positions[rows] = self.positions[known["row"]]
            known = known | {"row": rows}
        return replace(self, known=known, voted=None).fitted_on(dataset, placed)

    def labels_by_level(self) -> dict[int, Array]:
        return {level: labels for level, (_, labels) in self._by_level.items()}

    def clusters_by_level(self) -> dict[int, Clusters]:
        return {level: clusters for level, (clusters, _) in self._by_level.items()}

    @cached_property
    def _by_level(self) -> dict[int, tuple[Clusters, Array]]:
        """The clusters and the labels of ``cut`` at each level, in one pass over the samples."""
        own = self.clusters
        is_assigned = self.reasons == ASSIGNED
        finest = own.cut(min(self.levels[-1], own.tree.n_leaves))
        leaves = np.unique(finest.groups, return_index=True)[1][finest.labels(self.positions)]
        found = {}
        for level in self.levels:
            clusters = own.cut(level)
            clusters = clusters.by_size(
                np.bincount(clusters.groups[leaves[is_assigned]], None, level)
            )
            found[level] = clusters, np.where(is_assigned, clusters.groups[leaves], -1)
        return found | {len(own): (own, self.labels)}

    # Editing

    def number(self, cluster: Any) -> int:
        """The cluster that a user means by this name or number."""
        names = self.clusters.names()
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

    def cut(self, n_clusters: int) -> Self:
        clusters = self.clusters
        most = len(self.labels) or clusters.tree.n_leaves
        if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= most:
            raise InputError(f"cut takes a whole number from 1 to {most}, not {n_clusters!r}.")
        n_clusters = int(n_clusters)
        if n_clusters == len(clusters):
            return self
        if n_clusters > clusters.tree.n_leaves:
            assigned = self.positions[self.reasons == ASSIGNED]
            clusters = clusters.with_more_leaves(assigned, 2 * n_clusters)
        if n_clusters > clusters.tree.n_leaves:
            raise InputError(
                f"The model tells only {clusters.tree.n_leaves} kinds of sample apart, so it "
                f"cannot be cut into {n_clusters} clusters. Ask for fewer."
            )
        return self.regrouped(clusters.cut(n_clusters), f"cut at {n_clusters} clusters")

    def merge(self, clusters: Iterable[Any]) -> Self:
        given = [clusters] if isinstance(clusters, str | Integral) else clusters
        numbers = sorted(set(map(self.number, given)))
        if len(numbers) < 2:
            raise InputError(f"merge takes a list of two or more clusters, not {clusters!r}.")
        edit = f"merged the clusters {', '.join(map(str, numbers))}"
        return self.regrouped(self.clusters.merged(numbers), edit)

    def rename(self, names: Mapping[Any, str | None]) -> Self:
        own = self.clusters.given_names()
        for cluster, name in dict(names).items():
            if str(name).isspace():
                raise InputError(f"The new name of cluster {cluster!r} is empty. None clears it.")
            own[self.number(cluster)] = "" if pd.isna(name) else str(name).strip()
        result = replace(self, clusters=self.clusters.named(own))
        for name in dict.fromkeys(filter(None, own)):
            alike = result.clusters.with_name(name)
            if len(alike) > 1:
                result = result.merge(alike)
        return result._noting(f"named {len(names)} of the clusters")

    def regrouped(self, clusters: Clusters, edit: str) -> Self:
        """With other clusters, numbered by size, and without what was said of the present ones."""
        result = replace(
            self, clusters=clusters, count_scores={}, modularity=None, conductance=None, voted=None
        )
        return result._assigned()._by_size()._noting(edit)

    def renumbered(self, clusters: Clusters) -> Self:
        """With its own clusters, but under the numbers that they have in `clusters`."""
        numbers = np.zeros(len(clusters), int)
        numbers[self.clusters.groups] = clusters.groups
        voted = self.voted
        if voted:
            stability = np.array(voted["cluster_stability"])[numbers.argsort()]
            voted = voted | {"cluster_stability": stability.tolist()}
        labels = np.where(self.labels < 0, -1, numbers[self.labels])
        return replace(self, clusters=clusters, labels=labels, voted=voted)

    def at(self, positions: Array) -> Self:
        """With its samples at these positions, which are held once if they are the embedding."""
        wide_positions = positions if self.model.output else None
        embedding = self.model.embedding(positions)
        return replace(self, embedding=embedding, wide_positions=wide_positions)

    def _holding(self, dataset: Dataset, placed: Placed) -> Self:
        reasons = self.predictor.reasons(placed)
        if self.known is not None:
            reasons[self.known["row"]] = ASSIGNED
        ids = dataset.ids.to_numpy()
        result = replace(
            self,
            ids=ids,
            observed=placed.observed,
            reasons=reasons,
            view_shares=None,
            previous=None,
        )
        return result.at(placed.positions)._assigned()

    def _assigned(self) -> Self:
        is_assigned = self.reasons == ASSIGNED
        labels, confidence = self.clusters.likeliest(self.positions, self.observed)
        labels = np.where(is_assigned, labels, -1)
        return replace(self, labels=labels, confidence=confidence * is_assigned)

    def _by_size(self) -> Self:
        return self.renumbered(self.clusters.by_size(self.sizes))

    def _noting(self, edit: str) -> Self:
        edits = [*self.choices.get("edits", ()), edit]
        changed = {"n_clusters": len(self.clusters), "edits": edits}
        return replace(self, choices=self.choices | changed)
