"""What an anonymous model or page must not hold: whatever fewer than five samples have.

A fit finds what is `rare`, since a model is saved without its data. A rare level or word keeps its
column under a placeholder, so no array changes its shape, and in new samples it reads as unseen.
"""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import row_blocks
from nearkin.data.reading import Column, Reading, TableReading, level_columns
from nearkin.ingest.convert import input_columns
from nearkin.model.imputation.reference import ColumnFacts, Reference, group_means
from nearkin.model.result import PER_SAMPLE, Rare, Result
from nearkin.model.steps import with_each
from nearkin.numerics.rows import dense
from nearkin.numerics.statistics import column_moments, column_range
from nearkin.preprocessing.projection import Projection

FEWEST = 5  # Nothing anonymous rests on fewer samples.
POOLED = 2  # So many of the reference's means, each of three samples or more, make one.
SPAN_DIGITS = 2  # A rounded number keeps so many digits of its column's span, after the first.
SHORTFALL = 0.25  # The share of a column's range by which pooled means may miss either end.


def obstacle_to_anonymity(result: Result) -> str:
    """Why it has no anonymous copy, or ""."""
    if result.obstacle:
        return result.obstacle
    if result.clusters.has_samples:
        return "it was cut so finely that its clusters are defined by single samples"
    if result.rare or result.is_pooled:
        return ""
    return "it was fitted before models counted their rare values. Fit it again"


def anonymous_copy(result: Result) -> Result:
    """Without the samples, and without what few of them have."""
    if obstacle := obstacle_to_anonymity(result):
        raise InputError(f"This model cannot be saved as anonymous: {obstacle}.")
    result = _without_samples(result)
    rare = result.rare
    if rare is None:  # It is such a copy already.
        return result

    reference = result.reference if result.is_pooled else _pooled(result.reference, rare)
    reading, reference = _without_rare_levels(result.reading, reference, rare["names"])
    given = result.clusters.leaf_names or ()
    names = tuple(without_rare_names(given, rare["labels"]))
    if names != given:
        warnings.warn(
            f"An anonymous model keeps no label that fewer than {FEWEST} samples were given, so "
            "some clusters lose their names in it. Give them other names.",
            stacklevel=3,
        )
    features = result.axis_features
    if features:
        is_rare = pd.Index(features["feature"]).isin(set().union(*rare["names"].values()))
        features = {name: column[~is_rare] for name, column in features.items()}
    ranges = tuple(map(_usual_ranges, result.novelty.ranges, reference.columns))
    return replace(
        result,
        model=with_each(result.model, Projection, partial(_blunted, rare["batches"])),
        clusters=replace(result.clusters, leaf_names=names if any(names) else None),
        novelty=replace(result.novelty, ranges=ranges),
        reference=reference,
        reading=reading,
        input_columns=input_columns(replace(reference.dataset(), reading=reading)),
        axis_features=features,
        rare=None,
        is_pooled=True,
    )


def _without_samples(result: Result) -> Result:
    """The sizes of the tree's leaves keep the numbering of cuts."""
    if not len(result.labels):
        return result
    held = {name: getattr(result, name) for name in PER_SAMPLE}
    emptied = {name: rows[:0] for name, rows in held.items() if rows is not None}
    sizes = result.count_by_leaf()
    return replace(result, **emptied, leaf_sizes=sizes, known=None, view_shares=None, previous=None)


def recognising(result: Result, dataset: Dataset, known: pd.Series | None) -> Result:
    """Given its fitted data again, it knows what is rare, and the names of the rare levels."""
    if result.is_pooled:
        given = {view.name: view for view in dataset.views}
        views = tuple(
            replace(view, columns=own.columns, categories=own.categories)
            for view in result.reference.views
            for own in [given.get(view.name, view)]
        )
        reference = replace(result.reference, views=views)
        result = replace(result, reading=dataset.reading or result.reading, reference=reference)
    return replace(result, rare=find_rare(result.predictor.aligned(dataset), known))


# What is rare


def find_rare(dataset: Dataset, known: pd.Series | None) -> Rare:
    tables = (dataset.reading or Reading()).tables
    columns = {view.name: rare_columns(view) for view in dataset.views}
    names = {
        view.name: list(
            _rare_names(view, columns[view.name], tables.get(view.name, TableReading()))
        )
        for view in dataset.views
    }
    groupings = [dataset.section, *(view.batch for view in dataset.views)]
    batches = [name for own in groupings for name in rare_values(own)]
    return Rare(columns=columns, names=names, batches=batches, labels=rare_values(known))


def rare_values(values: Any, fewest: int = FEWEST) -> list[Any]:
    counts = pd.Series(values).value_counts()
    return counts.index[counts < fewest].tolist()


def rare_columns(view: View) -> Array:
    counts = np.zeros(view.values.shape[1])
    for rows in row_blocks(view.values):
        counts += (abs(view.values[rows][view.present[rows]]) > 0).sum(axis=0)
        if counts.min(initial=FEWEST) >= FEWEST:
            break
    return counts < FEWEST


def _rare_names(view: View, is_rare: Array, table: TableReading) -> Iterator[str]:
    """A heading is no cell, unless a long table listed it."""
    features = view.columns or ()
    headings = set() if view.kind == "listed" else set(table.header or ())
    yield from (name for name in compress(features, is_rare) if name not in headings)
    for name, column in table.columns.items():
        # The one feature of a scale or a tick counts its levels from 1.
        if column.levels and column.kind != "number" and name in column.features(name):
            steps = np.ceil(dense(view.values[:, [features.index(name)]])[view.present])
            for step, level in enumerate(level_columns(name, column.levels), 1):
                if np.count_nonzero(steps == step) < FEWEST:
                    yield level


def without_rare_names(names: Iterable[str], labels: Collection[str]) -> list[str]:
    """With "" for a cluster's name that is one of these labels, or is made from one by edits."""
    either = "|".join(map(re.escape, labels))
    made_from = re.compile(rf"(^| \+ )({either})(\.\d+)*($| \+ )")
    return ["" if made_from.search(name) else name for name in names]


# Words


def _without_rare_levels(
    reading: Reading, reference: Reference, rare: Mapping[str, list[str]]
) -> tuple[Reading, Reference]:
    """Both with placeholders for the `rare` names of each view."""
    numbers = {(view, name): at for view, own in rare.items() for at, name in enumerate(own)}
    renamed = {}

    def hidden(view: str, level: str, prefix: str = "") -> str:
        """The level's feature has that prefix."""
        feature = view, prefix + level
        if feature not in numbers:
            return level
        placeholder = f"(rare {numbers[feature]})"
        renamed[feature] = prefix + placeholder
        return placeholder

    def cleared(table: str, name: str, column: Column) -> Column:
        levels = () if column.kind == "number" else column.levels  # Those only spare a warning.
        prefix = "" if column.view else f"{name}="
        return replace(
            column,
            reason="",  # It may quote cells.
            levels=tuple(hidden(column.view or table, level, prefix) for level in levels),
            floor=column.floor and float(f"{column.floor:.0e}"),
        )

    tables = {}
    for name, table in reading.tables.items():
        columns = {own: cleared(name, own, column) for own, column in table.columns.items()}
        header = table.header and tuple(hidden(name, own) for own in table.header)
        tables[name] = replace(table, header=header, columns=columns)
    views = []
    for view in reference.views:
        names = view.columns and tuple(renamed.get((view.name, own), own) for own in view.columns)
        categories = {name: tables[view.name].column(name).levels for name in view.categories}
        views.append(replace(view, columns=names, categories=categories))
    text_model = reading.text_model
    if text_model and Path(text_model).is_absolute():  # The folders above it may tell whose it is.
        text_model = Path(text_model).name
    reading = replace(reading, tables=tables, text_model=text_model)
    return reading, replace(reference, views=tuple(views))


def _blunted(batches: Collection[str], projection: Projection) -> Projection:
    """With rounded limits, and without these batches, which are then placed as new ones."""
    scaling = projection.scaling
    low, high = _rounded(np.array([scaling.low, scaling.high]))
    names = [f"(rare {at})" if own in batches else own for at, own in enumerate(projection.batches)]
    means = projection.means.copy()
    means[:-1][np.isin(projection.batches, list(batches))] = means[-1]

    def kept(by_batch: dict[str, Any]) -> dict[str, Any]:
        return {name: own for name, own in by_batch.items() if name not in batches}

    drifts = projection.drifts
    return replace(
        projection,
        scaling=replace(scaling, low=low, high=high),
        batches=tuple(names),
        means=means,
        drifts=drifts and replace(drifts, by_batch=kept(drifts.by_batch)),
        doubts=kept(projection.doubts),
    )


# Numbers


def _pooled(reference: Reference, rare: Rare) -> Reference:
    """With means of six samples or more, from which alone each column's range is taken."""
    views = tuple(_drawn_in(view, rare["columns"][view.name]) for view in reference.views)
    sample = replace(reference.dataset(), views=views)
    pooled = group_means(
        sample, reference.points, reference.surroundings, reference.settings, POOLED
    )
    views, columns = zip(*map(_rounded_means, pooled.views, reference.columns), strict=True)
    return replace(pooled, views=views, columns=columns)


def _usual_ranges(ranges: Array | None, facts: ColumnFacts) -> Array | None:
    """Those of `Novelty` from pooled means. A column whose means fall short of its range has none.

    Those of a gene do, since they take in the zeros that its range leaves out.
    """
    if ranges is None:
        return None
    outward = np.array([[-1], [1]])
    wide = facts.ends + outward * np.sqrt(facts.spreads)
    shortfall = (outward * (ranges - wide)).max(axis=0)
    return np.where(shortfall <= SHORTFALL * np.ptp(ranges, axis=0), wide, np.nan)


def _drawn_in(view: View, is_rare: Array) -> View:
    """A rare column becomes 0. An outlier is drawn in, or its mean would still show it."""
    values = view.values
    if isinstance(values, csr_array):
        return replace(view, values=csr_array(values * ~is_rare))
    if view.present.sum() > 2 * FEWEST:
        low, high = np.sort(values[view.present], axis=0)[[FEWEST - 1, -FEWEST]]
        reach = np.where(high > low, high - low, np.inf)
        values = values.clip(low - reach, high + reach)
    return replace(view, values=np.where(is_rare, 0, values))


def _rounded_means(view: View, facts: ColumnFacts) -> tuple[View, ColumnFacts]:
    """The view, and the facts as far as it bears them out."""
    if isinstance(view.values, np.ndarray):
        view = replace(view, values=_rounded(view.values))
    values = view.values[view.present]
    ends = np.nan_to_num(column_range(values))
    spans = np.ptp(ends, axis=0)
    return view, replace(
        facts,
        means=np.nan_to_num(column_moments(values)[0]),
        spreads=np.minimum(facts.spreads, spans**2),
        gains=facts.gains * (spans > 0),
        ends=ends,
    )


def _rounded(values: Array) -> Array:
    """So that no number is a cell, or twice one, by way of a tie."""
    spans = np.ptp(column_range(values), axis=0)
    is_rounded = np.isfinite(spans) & (spans > 0)
    steps = 10.0 ** (np.floor(np.log10(np.where(is_rounded, spans, 1))) - SPAN_DIGITS)
    return np.where(is_rounded, np.round(values / steps) * steps, values).astype(values.dtype)
