"""Following an earlier run: which of its clusters each present one descends from.

Each present sample gets the cluster that it had then, or would have had. Everything else is read
from the table that crosses those clusters with the present ones, so it holds after any edit.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, as_text
from nearkin.data.errors import InputError
from nearkin.ingest.matching import numbering
from nearkin.ingest.names import unique_names
from nearkin.model.new_groups import annotated
from nearkin.model.predictor import Links
from nearkin.model.result import LINKED_NODES, Previous, Result
from nearkin.numerics.statistics import rand_index

PART = 1 / 3  # A cluster that takes this share of an earlier one descends from it.
WHOLE = 3 / 4  # With this share of both, it continues that one, whatever else left or joined.
CHANCE = 0.1  # Two partitions with a lower adjusted Rand index have nothing to do with each other.
DESCENTS = ("continued", "split", "merged")
FATES = (*DESCENTS, "appeared", "went")  # Of clusters. The other changes are those of samples.

# Gives the present samples as the earlier model reads them. Shared ids may make that needless.
Read = Callable[[], tuple[Dataset, Links]]


def follow(result: Result, earlier: Result, read: Read) -> Result:
    """With the earlier names and colours."""
    if not len(result.ids):
        raise InputError("An anonymous model holds no samples. Follow before saving it as one.")
    labels, is_shared = _earlier_labels(result, earlier, read)
    old = earlier.clusters
    colors = old.colors()
    names = [name or f"C{color}" for name, color in zip(old.given_names(), colors, strict=True)]
    previous = Previous(
        names=unique_names(names),
        colors=colors,
        sizes=earlier.sizes,
        labels=labels,
        is_shared=is_shared,
    )
    rare = result.rare
    if rare and earlier.rare:  # An anonymous copy must not inherit a rare label either.
        rare = rare | {"labels": rare["labels"] + earlier.rare["labels"]}
    result = replace(result, previous=previous, rare=rare)
    return _inheriting(result, previous, max(old.n_colors, max(colors) + 1))


def changes(result: Result, previous: Previous) -> pd.DataFrame:
    """A row for each way from an earlier cluster to a present one. -1 is none of them."""
    sizes = previous["sizes"]
    counts, shared = np.zeros((2, len(sizes) + 1, len(result.clusters) + 1), int)
    ways = previous["labels"], result.labels
    np.add.at(counts, ways, 1)
    np.add.at(shared, ways, previous["is_shared"])
    counts[-1, -1] = 0
    kinds = _kinds_of_change(counts, sizes)
    gone = np.flatnonzero(kinds[:, -1] == "went")
    counts[gone, -1] = (sizes[gone] - counts[gone, :-1].sum(axis=1)).clip(0)
    old, new = np.nonzero(counts | np.isin(kinds, ["appeared", "went"]))
    table = _side(previous["names"], sizes, old).add_prefix("previous_")
    table = table.join(_side(result.clusters.names(), result.sizes, new))
    return table.assign(change=kinds[old, new], samples=counts[old, new], shared=shared[old, new])


def _side(names: Sequence[str], sizes: Array, clusters: Array) -> pd.DataFrame:
    table = pd.DataFrame(
        {"cluster": [*range(len(names)), -1], "name": [*names, ""], "size": [*sizes, 0]}
    )
    return table.take(clusters).reset_index(drop=True)


def _kinds_of_change(counts: Array, sizes: Array) -> Array:
    """`counts` is earlier by present clusters, with a last row and column for those in none."""
    flows = counts[:-1, :-1]
    given = flows.sum(axis=1, keepdims=True)
    # The few strays of a cluster that has all but gone must not pass for the whole of it.
    expected = sizes[:, None] * flows.sum() / sizes.sum()
    is_majority = 2 * flows > counts[:, :-1].sum(axis=0)
    descends = is_majority | (flows > PART * np.maximum(given, expected))
    n_parents = descends.sum(axis=0)
    n_heirs = descends.sum(axis=1)
    is_whole = flows >= WHOLE * np.maximum(given, flows.sum(axis=0))
    kinds = np.select(
        [~descends, is_whole, n_parents > 1, n_heirs[:, None] > 1],
        ["moved", "continued", "merged", "split"],
        "continued",
    )
    kinds = np.c_[kinds, np.where(n_heirs, "unassigned", "went")]
    return np.vstack([kinds, [*np.where(n_parents, "joined", "appeared"), ""]])


def _inheriting(result: Result, previous: Previous, n_colors: int) -> Result:
    """A cluster's own name comes first. An earlier colour goes to the largest of its heirs."""
    table = changes(result, previous).sort_values("samples", ascending=False)
    descents = table[table["change"].isin(DESCENTS)].set_index("previous_name")
    palette = dict(zip(previous["names"], previous["colors"], strict=True))
    names = result.clusters.given_names()
    unused = count(n_colors)
    colors = []
    for cluster, own in enumerate(names):
        parents = descents["change"][descents["cluster"] == cluster]
        main = parents.first_valid_index()
        color = palette.pop(main) if main in palette else next(unused)
        colors.append(color)
        is_kept = parents.get(main) == "continued" and main not in names
        wanted = " + ".join(sorted(parents.index)) or f"C{color}"
        derived = unique_names([*{*names, *previous["names"]}, wanted])[-1]
        names[cluster] = own or (main if is_kept else derived)
    return replace(result, clusters=result.clusters.named(names).colored(colors, next(unused)))


def _earlier_labels(result: Result, earlier: Result, read: Read) -> tuple[Array, Array]:
    """Each sample's earlier cluster, and whether it was found by its id."""
    ids = as_text(result.ids)
    rows = pd.Index(as_text(earlier.ids)).get_indexer(ids)
    is_shared = (rows >= 0) & _has_ids(result) & _has_ids(earlier)
    by_id = np.where(is_shared, np.append(earlier.labels, -1)[rows], -1)
    agrees = not is_shared.any() or _are_related(by_id[is_shared], result.labels[is_shared])
    # In a graph that has grown, the nodes that were there show where the new ones belong.
    has_grown = _is_graph(result) and is_shared.sum() > PART * min(len(ids), len(earlier.ids))
    if agrees and (has_grown or is_shared.all()):
        return by_id, is_shared
    try:
        answers = _predicted(earlier, *read())
        if _is_graph(result) and answers.max() < 0:
            raise InputError("Edges alone do not place nodes of another graph.")
    except InputError as error:
        if is_shared.any():
            return by_id, is_shared
        raise InputError(
            "The two runs share no ids (row numbers are none). Give both the same ids, or give "
            "data that the earlier model can place: in Python, pass it to follow as to fit. As it "
            f"is, that model says: {error}"
        ) from error
    if not np.array_equal(ids, as_text(answers.index)):
        raise InputError("These are not the samples that the model was fitted on, in that order.")
    predicted = answers.to_numpy()
    if not agrees and _are_related(predicted, result.labels):
        warnings.warn(
            "The ids that both runs have seem to name different samples, so the clusters are "
            "matched by what the earlier model predicts.",
            stacklevel=4,
        )
        is_shared[:] = False
    return np.where(is_shared, by_id, predicted), is_shared


def _predicted(earlier: Result, dataset: Dataset, links: Links) -> pd.Series:
    """The earlier model's cluster for each id. It ignores batches if it was fitted without any."""
    if not earlier.model.has_batches:
        dataset = replace(dataset, views=tuple(replace(view, batch=None) for view in dataset.views))
    return annotated(earlier, dataset, links)[1]["cluster"]


def _are_related(first: Array, second: Array) -> bool:
    return rand_index(first + 1, second + 1) >= CHANCE


def _has_ids(result: Result) -> bool:
    """As opposed to row numbers: ours, or those that R and pandas write without a heading."""
    ids = pd.Index(result.ids)
    if any(table.id_column for table in result.reading.tables.values()):
        return True
    if ids.dtype.kind == "i":
        return not ids.equals(pd.RangeIndex(len(ids)))
    return _is_graph(result) or numbering(ids, len(ids)) is None


def _is_graph(result: Result) -> bool:
    return result.obstacle == LINKED_NODES
