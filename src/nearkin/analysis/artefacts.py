"""Whether the clusters follow how the data was measured, and what correcting its batches did."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.analysis.associations import SIGNIFICANT, association, fisher_test
from nearkin.analysis.languages import text_languages
from nearkin.analysis.moments import count_depth
from nearkin.analysis.partitions import cluster_sizes, distinct_rows, group_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import missing_cells, undirected
from nearkin.model.drivers import neighbor_agreement
from nearkin.numerics.graphs import neighbor_counts
from nearkin.numerics.linalg import Reduction
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import sample_rows
from nearkin.preprocessing.projection import Projection

_MOSTLY = 0.5
_FAIR_SHARE = 0.1
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BATCH_NAME = re.compile(r"(?i)batch|(^|[\W_])(plate|lane|run|flowcell)($|[\W_])")

# The effect of a batch correction is scored on so many samples and principal components.
_SCORED_ROWS = 2000
_SCORED_WIDTH = 16
_NEIGHBORS = 10
_LEEWAY = 3  # A neighbour is kept if it stays among this many times as many.
_SAMPLES_A_NEIGHBOR = 9  # A small batch gets fewer neighbours.


def batch_columns(dataset: Dataset) -> list[pd.Series]:
    """The distinct ways in which the views' samples fall into batches."""
    distinct = {own.tobytes(): own for view in dataset.views if (own := view.batch) is not None}
    return [pd.Series(batch).replace("", None) for batch in distinct.values()]


def gap_warnings(dataset: Dataset, labels: Array) -> list[str]:
    """A sentence for each cluster that is made of the samples that lack something."""
    lacking = {}
    if dataset.adjacency is not None:
        lacking["links"] = _degrees(dataset.adjacency) == 0
    for view in dataset.views:
        lacking[f"the view {view.name!r}"] = ~view.present
        lacking[f"most of the view {view.name!r}"] = missing_cells(view) > view.values.shape[1] / 2
    sizes = cluster_sizes(labels)
    others = sizes.sum() - sizes
    found = []
    for what, lacks in lacking.items():
        hits = cluster_sizes(labels[lacks], len(sizes))
        elsewhere = hits.sum() - hits
        excess = hits / np.maximum(sizes, 1) - elsewhere / np.maximum(others, 1)
        for cluster in np.flatnonzero(excess >= _MOSTLY):
            p_value = fisher_test(*np.c_[sizes, hits, others, elsewhere][cluster])
            if p_value * len(sizes) * len(lacking) < SIGNIFICANT:
                found.append(
                    f"Cluster {cluster} is made of samples that lack {what}: {hits[cluster]:,} of "
                    f"its {sizes[cluster]:,}. That gap may be all that they have in common."
                )
    return found


def _degrees(adjacency: csr_array) -> Array:
    return neighbor_counts(undirected(adjacency))


def mirror_warnings(
    dataset: Dataset, labels: Array, sheet: pd.DataFrame | None = None
) -> list[str]:
    """A sentence for each artefact of measuring that the clusters mostly follow."""
    return _mirrored(labels, _artefacts(dataset, labels, sheet)) + language_warnings(
        dataset, labels
    )


def language_warnings(dataset: Dataset, labels: Array) -> list[str]:
    """A sentence for each column of prose whose languages the clusters mostly follow."""
    artefacts = []
    for name, texts in dataset.texts.items():
        languages = text_languages(texts)
        advice = (
            f"The texts are in several languages ({', '.join(sorted(set(languages.dropna())))}), "
            "which share no words. Cluster each language apart, or use a multilingual text model "
            f"alone: --text-model {_MULTILINGUAL} --set 'view_weights={{\"{name}\": 0}}' (in "
            "Python, text_model= and view_weights=)."
        )
        artefacts.append((f"the language of {name!r}", languages, advice))
    return _mirrored(labels, artefacts)


def _mirrored(labels: Array, artefacts: Iterable[tuple[str, pd.Series, str]]) -> list[str]:
    return [
        f"The clusters mostly mirror {name} (association {strength:.2f} of 1). {advice}"
        for name, column, advice in artefacts
        if (strength := association(labels, column) or 0) >= _MOSTLY
    ]


def _artefacts(
    dataset: Dataset, labels: Array, sheet: pd.DataFrame | None
) -> Iterator[tuple[str, pd.Series, str]]:
    """Each one's name, its value for each sample, and the advice if the clusters follow it."""
    patterns, _ = distinct_rows(dataset.presence())
    advice = "Check that they hold among the samples that have every view."
    yield "which views are missing", pd.Series(patterns, dtype="category"), advice
    batches = batch_columns(dataset)
    for batch in batches:
        # If one batch holds a fair share of every cluster, no batch effect made them.
        shares = pd.crosstab(batch[labels >= 0], labels[labels >= 0], normalize="columns")
        if not (shares.min(axis=1) >= _FAIR_SHARE).any():
            advice = "They may reflect how the samples were processed, not what they are."
            yield "the batch", batch, advice
    for view in dataset.views:
        if (gaps := missing_cells(view)).any():
            advice = "Check that they hold on the columns that nearly every sample has."
            yield f"the empty cells of {view.name!r}", pd.Series(gaps).where(view.present), advice
        if (depth := count_depth(view)) is not None:
            advice = "They may reflect how much was counted, not what was counted."
            yield f"the count depth of {view.name!r}", pd.Series(depth).where(view.present), advice
    if dataset.adjacency is not None and dataset.coordinates is None:
        advice = "They separate nodes by how many links they have, and may not be communities."
        yield "the nodes' degree", pd.Series(_degrees(dataset.adjacency)), advice
    if sheet is not None and not batches:
        advice = "If it holds batches, correct for them with --batch (in Python, batch=)."
        for name, column in sheet.items():
            if _BATCH_NAME.search(str(name)):
                yield f"the column {name!r}", column.astype("category"), advice


@dataclass(frozen=True)
class BatchEffect:
    """One view before and after its batches were corrected. All figures run from 0 to 1.

    Attributes
    ----------
    mixing_before, mixing : float
        The share of a sample's nearest neighbours that come from other batches, over that share
        among random samples. Batches that hold different types rightly stay below 1.
    structure_kept : float
        The share of a sample's 10 nearest in its own batch that are among its 30 nearest there
        after the correction, beyond chance. Small batches use fewer neighbours.
    """

    mixing_before: float
    mixing: float
    structure_kept: float

    def __str__(self) -> str:
        return (
            f"Batch mixing went from {self.mixing_before:.2f} to {self.mixing:.2f} of 1, and "
            f"{self.structure_kept:.0%} of the neighbourhoods within batches were kept."
        )


def batch_effects(model: Any, dataset: Dataset) -> dict[str, BatchEffect]:
    """The effect of the correction on each view that `model` was fitted on with several batches."""
    effects = {}
    for view in dataset.views:
        if view.batch is not None:
            projection = model.result_.model.projections[model.view_names_.index(view.name)]
            if len(projection.batches) > 1:
                effects[view.name] = _effect(projection, view)
    return effects


def _effect(projection: Projection, view: View) -> BatchEffect:
    rng = np.random.default_rng(0)
    view = view.take(sample_rows(np.flatnonzero(view.present), _SCORED_ROWS, rng))
    plain = replace(view, batch=None)
    uncorrected = Projection.fit(plain, _SCORED_WIDTH, projection.scaling.preparation, rng)(plain)
    with warnings.catch_warnings(action="ignore"):  # They were given when the model was used.
        corrected = projection(view)
    before, after = (Reduction.fit(p, _SCORED_WIDTH, rng)(p) for p in (uncorrected, corrected))
    batch = pd.factorize(np.asarray(view.batch))[0]
    mixing_before, mixing = (1 - neighbor_agreement(points, batch) for points in (before, after))
    return BatchEffect(mixing_before, mixing, _kept(before, after, batch))


def _kept(before: Array, after: Array, batch: Array) -> float:
    shares: list[float] = []
    for rows in group_rows(batch).values():
        if k := min(_NEIGHBORS, len(rows) // _SAMPLES_A_NEIGHBOR):
            everyone = np.ones(len(rows), bool)
            near = nearest_others(before[rows], everyone, k)
            still_near = nearest_others(after[rows], everyone, _LEEWAY * k)
            chance = _LEEWAY * k / (len(rows) - 1)
            pairs = map(np.isin, near, still_near)
            shares += [(is_kept.mean() - chance) / (1 - chance) for is_kept in pairs]
    return max(0.0, fmean(shares)) if shares else 1.0
