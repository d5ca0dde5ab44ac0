"""The containers that every reader makes and every estimator takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from nearkin.data.edge_blocks import subgraph
from nearkin.data.reading import Reading

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Array | csr_array


@dataclass(frozen=True)
class View:
    """One table over all the samples of a data set.

    `values` is samples by columns: dense, with NaN for a missing cell, or CSR. It may be the
    caller's own or memory-mapped array, so it is never written to. Rows where `present` is
    False mean nothing, whatever they hold. Only `ingest.blocks` reads the `LazyRows` that stand
    in for a Dask array.
    """

    name: str
    values: Matrix
    present: Array
    columns: tuple[str, ...] | None = None
    # The levels of each category column, which `columns` holds one-hot as "column=level".
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The batch in which each sample was measured, as text.
    batch: Array | None = None
    # "listed" names only the features that occur, so any other is zero. "words" counts those of a
    # column of prose, whose `texts` it holds, and "vectors" are a text model's.
    kind: Literal["table", "listed", "words", "vectors"] = "table"
    texts: Array | None = None
    table: str = ""  # The name under which the user gave its table.
    # That table's own ids, in its own order, if it has any, and its place for messages.
    ids: pd.Index | None = None
    place: str = ""
    lacking: Array | None = None  # For new samples, True for each fitted column that was not given.

    @property
    def absent_share(self) -> float:
        """The share of the fitted columns that were not given."""
        return 0 if self.lacking is None else self.lacking.mean()

    def take(self, rows: Array | slice) -> Self:
        return replace(self, **_rows_of(self, rows, "values", "present", "batch", "texts"))


@dataclass(frozen=True)
class Dataset:
    """All that a fit may see. `ids` is a RangeIndex where the samples have no names.

    `adjacency` holds the edges that draw nodes together, from row to column. Where there are
    several `relations`, or negative weights, it is the sum of their positive edges; otherwise
    `relations` is empty. `directed` says whether the input declares a direction, and `node_kind`
    names each node's kind, as text. In a tissue,
    `coordinates` is samples by 2 or 3, and `section` names each sample's section, as text.
    `reading` holds what was decided while reading: a model stores it, so that
    new samples are read as the fitted ones were.
    """

    ids: pd.Index
    views: tuple[View, ...]
    adjacency: csr_array | None = None
    coordinates: Array | None = None
    section: Array | None = None
    reading: Reading | None = None
    relations: Mapping[str, csr_array] = field(default_factory=dict)
    directed: bool = False
    node_kind: Array | None = None
    target_kind: str | None = None  # Only nodes of this kind are clustered.
    # By relation, new nodes' edges to the fitted ones and from them, each new by fitted.
    links: Mapping[str, tuple[csr_array, csr_array]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def texts(self) -> dict[str, Array]:
        """By view of words, the samples' own texts."""
        return {view.name: view.texts for view in self.views if view.texts is not None}

    @property
    def is_target(self) -> Array:
        """Which samples are to be clustered."""
        if self.node_kind is None or self.target_kind is None:
            return np.ones(len(self), bool)
        return self.node_kind == self.target_kind

    @property
    def contacts(self) -> csr_array:
        """Every edge, without its sign."""
        return sum(map(abs, self.relations.values())) if self.relations else self.adjacency

    @cached_property
    def named_relations(self) -> dict[str, csr_array]:
        """Those that were given, or else, with a target, one for each pair of kinds."""
        if self.relations or self.node_kind is None or self.target_kind is None:
            return dict(self.relations) or {"edges": self.adjacency}
        codes, kinds = pd.factorize(self.node_kind.astype(str), sort=True)
        edges = coo_array(self.adjacency)
        pairs = pd.DataFrame(np.sort(codes[np.transpose(edges.coords)])).groupby([0, 1]).indices
        return {
            "-".join(kinds[list(pair)]): csr_array(
                (edges.data[own], (edges.row[own], edges.col[own])), edges.shape
            )
            for pair, own in pairs.items()
        }

    def presence(self) -> Array:
        """Samples by views: True where the sample has the view."""
        present = np.array([view.present for view in self.views], bool)
        return present.reshape(len(self.views), len(self)).T

    def take(self, rows: Array | slice) -> Self:
        return replace(
            self,
            views=tuple(view.take(rows) for view in self.views),
            adjacency=None if self.adjacency is None else subgraph(self.adjacency, rows),
            relations={name: subgraph(edges, rows) for name, edges in self.relations.items()},
            **_rows_of(self, rows, "ids", "coordinates", "section", "node_kind"),
        )


@dataclass(frozen=True)
class Study:
    """A data set with what is known about its samples, which no fit may see.

    `metadata` and `labels` have a row per sample, in the order of `dataset.ids`, with NA where
    nothing is known. `notes` tell the user what was left out or assumed while reading.
    `tables` has, by name, each file's frame as it was parsed, indexed by id.
    """

    dataset: Dataset
    metadata: pd.DataFrame | None = None
    labels: pd.Series | None = None
    notes: tuple[str, ...] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, repr=False)
class FileData(Dataset):
    """What `nearkin.read` returns. `as_dataset` hands a fit only the fields of a `Dataset`."""

    labels: pd.Series | None
    metadata: pd.DataFrame | None
    notes: tuple[str, ...]
    read_again: Callable[[Reading], Study]  # The same files, by the decisions of a fit.

    def __repr__(self) -> str:
        widths = {view.name: view.values.shape[1] for view in self.views}
        graph = "" if self.adjacency is None else ", with a graph"
        return f"<{len(self):,} samples in the views {widths}{graph}>"


def _rows_of(holder: Any, rows: Array | slice, *names: str) -> dict[str, Any]:
    """These rows of each of the named fields that is not None."""
    return {name: own[rows] for name in names if (own := getattr(holder, name)) is not None}


def as_text(values: Any) -> Array:
    """Text, with None for a missing value. 1.0 is "1": a gap turns whole numbers into floats."""
    codes, distinct = pd.factorize(pd.Series(values))
    words = [
        str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
        for value in distinct.tolist()
    ]
    return np.array([*words, None], dtype=object)[codes]
