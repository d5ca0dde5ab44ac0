"""Warnings that the clusters follow how the data was measured, and not what was measured."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from nearkin.analysis.associations import association
from nearkin.analysis.labels import cluster_sizes
from nearkin.analysis.profiles import count_depth
from nearkin.analysis.significance import SIGNIFICANT, fisher_test
from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import missing_cells

MOSTLY = 0.5
_FAIR_SHARE = 0.1
_BATCH_NAME = re.compile(r"(?i)batch|(^|[\W_])(plate|lane|run|flowcell)($|[\W_])")


def unlinked_nodes(dataset: Dataset) -> Array:
    """True for each node that has no link to another. Without a graph there are none."""
    if (links := dataset.adjacency) is None:
        return np.zeros(len(dataset), bool)
    ones = np.ones(len(dataset))
    return ones @ links + links @ ones <= 2 * links.diagonal()


def gap_clusters(dataset: Dataset, labels: Array) -> list[tuple[int, str, int]]:
    """Each cluster that is made of the samples that lack something: the thing, and how many do."""
    lacking = {f"the view {view.name!r}": ~view.present for view in dataset.views}
    for view in dataset.views:
        lacking[f"most of the view {view.name!r}"] = missing_cells(view) > view.values.shape[1] / 2
    lacking["links"] = unlinked_nodes(dataset)
    sizes = cluster_sizes(labels)
    found = []
    others = sizes.sum() - sizes
    for what, lacks in lacking.items():
        hits = cluster_sizes(labels[lacks], len(sizes))
        elsewhere = hits.sum() - hits
        excess = hits / np.maximum(sizes, 1) - elsewhere / np.maximum(others, 1)
        for cluster in np.flatnonzero(excess >= MOSTLY).tolist():
            p_value = fisher_test(*(part[cluster] for part in (hits, sizes, elsewhere, others)))
            if p_value * len(sizes) * len(lacking) < SIGNIFICANT:
                found.append((cluster, what, int(hits[cluster])))
    return sorted(found)


def gap_warnings(dataset: Dataset, labels: Array) -> list[str]:
    sizes = cluster_sizes(labels)
    return [
        f"Cluster {cluster} is made of samples that lack {what}: {count:,} of its "
        f"{sizes[cluster]:,}. That gap may be all that they have in common."
        for cluster, what, count in gap_clusters(dataset, labels)
    ]


def mirror_warnings(
    dataset: Dataset, labels: Array, sheet: pd.DataFrame | None = None
) -> list[str]:
    """A sentence for each artefact of measuring that the clusters mostly follow."""
    return [
        f"The clusters mostly mirror {name} (association {strength:.2f} of 1). {advice}"
        for name, column, advice in chain(_artefacts(dataset, labels), _uncorrected(dataset, sheet))
        if (strength := association(labels, column) or 0) >= MOSTLY
    ]


def presence_patterns(dataset: Dataset) -> Array:
    """A number per sample, the same for the samples that have the same views."""
    patterns = np.zeros(len(dataset), dtype=int)
    for view in dataset.views:
        patterns = pd.factorize(2 * patterns + view.present)[0]
    return patterns


def _artefacts(dataset: Dataset, labels: Array) -> Iterator[tuple[str, pd.Series, str]]:
    advice = "Check that they hold among the samples that have every view."
    yield "which views are missing", pd.Series(presence_patterns(dataset), dtype="category"), advice
    batches: list[Array] = []
    for view in dataset.views:
        if view.batch is not None and not any(np.array_equal(view.batch, b) for b in batches):
            batches.append(view.batch)
            advice = "They may reflect how the samples were processed, not what they are."
            batch = pd.Series(view.batch).where(view.batch != "")
            if not _has_all_clusters(batch, labels):
                yield "the batch", batch, advice
        if (gaps := missing_cells(view)).any():
            advice = "Check that they hold on the columns that nearly every sample has."
            yield f"the empty cells of {view.name!r}", pd.Series(gaps).where(view.present), advice
        if (depth := count_depth(view)) is not None:
            advice = "They may reflect how much was counted, not what was counted."
            yield f"the count depth of {view.name!r}", pd.Series(depth).where(view.present), advice
    if dataset.adjacency is not None and dataset.coordinates is None:
        links = dataset.adjacency.astype(bool)
        advice = "They separate nodes by how many links they have, and may not be communities."
        yield "the nodes' degree", pd.Series((links + links.T).sum(axis=1)), advice


def _has_all_clusters(batch: pd.Series, labels: Array) -> bool:
    """Whether one batch holds a fair share of every cluster, so that no batch effect made them."""
    shares = pd.crosstab(batch[labels >= 0], labels[labels >= 0], normalize="columns")
    return bool((shares.min(axis=1) >= _FAIR_SHARE).any())


def _uncorrected(
    dataset: Dataset, sheet: pd.DataFrame | None
) -> Iterator[tuple[str, pd.Series, str]]:
    """The sheet's columns that are named like batches, if the fit was given none."""
    if sheet is not None and all(view.batch is None for view in dataset.views):
        advice = "If it holds batches, correct for them with --batch (in Python, batch=)."
        for name, column in sheet.items():
            if _BATCH_NAME.search(str(name)):
                yield f"the column {name!r}", column.astype("category"), advice
