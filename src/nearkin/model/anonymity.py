"""What an anonymous model or page must not hold: whatever fewer than five samples have.

A fit finds what is `rare`, since a model is saved without its data. A rare level or word keeps its
column under a placeholder, so no array changes its shape, and in new samples it reads as unseen.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import is_dataclass, replace
from itertools import compress
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import row_blocks
from nearkin.data.reading import Column, Reading, TableReading, level_columns
from nearkin.model.imputation.reference import ColumnFacts, Reference, column_range
from nearkin.numerics.kmeans import small_groups
from nearkin.numerics.rows import dense
from nearkin.numerics.statistics import column_moments
from nearkin.preprocessing.projection import Projection

FEWEST = 5  # Nothing anonymous rests on fewer samples.
POOLED = 2  # So many of the reference's means, each of three samples or more, make one.
SPAN_DIGITS = 2  # A rounded number keeps so many digits of its column's span, after the first.


class Rare(TypedDict):
    """What too few of the fitted samples have."""

    columns: dict[str, Array]  # By view, True where too few have a value other than 0.
    steps: list[str]  # As "column=level", those of scales and ticks, which are one feature each.
    listed: list[str]  # The views whose columns are named by the cells of a file.
    batches: list[str]  # And sections.
    labels: list[str]


def find_rare(dataset: Dataset, known: pd.Series | None) -> Rare:
    groupings = [dataset.section, *(view.batch for view in dataset.views)]
    return Rare(
        columns={view.name: rare_columns(view) for view in dataset.views},
        steps=list(_rare_steps(dataset)),
        listed=[view.name for view in dataset.views if view.kind == "listed"],
        batches=[name for own in groupings for name in rare_values(own)],
        labels=rare_values(known),
    )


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


def _rare_steps(dataset: Dataset) -> Iterator[str]:
    """Such a feature counts its levels from 1."""
    tables = dataset.reading.tables if dataset.reading else {}
    for view in dataset.views:
        for name, column in tables.get(view.name, TableReading()).columns.items():
            if column.levels and column.kind != "number" and name in column.features(name):
                cells = dense(view.values[:, [(view.columns or ()).index(name)]])[view.present]
                for step, level in enumerate(level_columns(name, column.levels), 1):
                    if np.count_nonzero(np.ceil(cells) == step) < FEWEST:
                        yield level


def without_rare_names(names: Iterable[str], labels: Collection[str]) -> list[str]:
    """With "" for a cluster's name that is one of these labels, or is made from one by edits."""
    either = "|".join(map(re.escape, labels))
    made_from = re.compile(rf"(^| \+ )({either})(\.\d+)*($| \+ )")
    return ["" if made_from.search(name) else name for name in names]


# Words


def without_rare_levels(
    reading: Reading, reference: Reference, rare: Rare
) -> tuple[Reading, Reference]:
    """Both with placeholders for the names of rare features that are cells of the data."""
    features = {
        view.name: {*compress(view.columns, rare["columns"][view.name]), *rare["steps"]}
        for view in reference.views
        if view.columns
    }
    renamed: dict[str, dict[str, str]] = {name: {} for name in features}

    def hidden(view: str, levels: Iterable[str], names: Iterable[str]) -> tuple[str, ...]:
        """`names` are those of the levels' features."""
        shown = []
        for level, name in zip(levels, names, strict=True):
            if name in features.get(view, ()):
                shown.append(f"(rare {len(renamed[view])})")
                renamed[view][name] = name.removesuffix(level) + shown[-1]
            else:
                shown.append(level)
        return tuple(shown)

    def cleared(table: str, name: str, column: Column) -> Column:
        levels = () if column.kind == "number" else column.levels  # Those only spare a warning.
        names = levels if column.view else level_columns(name, levels)
        return replace(
            column,
            reason="",  # It may quote cells.
            levels=hidden(column.view or table, levels, names),
            floor=column.floor and float(f"{column.floor:.0e}"),
        )

    tables = {}
    for name, table in reading.tables.items():
        columns = {own: cleared(name, own, column) for own, column in table.columns.items()}
        header = table.header
        if header and name in rare["listed"]:
            header = hidden(name, header, header)
        tables[name] = replace(table, header=header, columns=columns)
    views = []
    for view in reference.views:
        new = renamed.get(view.name, {})
        names = view.columns and tuple(new.get(name, name) for name in view.columns)
        categories = {name: tables[view.name].column(name).levels for name in view.categories}
        views.append(replace(view, columns=names, categories=categories))
    return replace(reading, tables=tables), replace(reference, views=tuple(views))


def blunted(value: Any, batches: Collection[str]) -> Any:
    """A model, or any part of one, with rounded limits and without these batches."""
    if isinstance(value, Projection):
        return _blunted_projection(value, batches)
    if isinstance(value, tuple):
        return tuple(blunted(item, batches) for item in value)
    if is_dataclass(value):
        parts = {name: getattr(value, name) for name in value.__dataclass_fields__}
        return type(value)(**{name: blunted(part, batches) for name, part in parts.items()})  # type: ignore[misc]
    return value


def _blunted_projection(projection: Projection, batches: Collection[str]) -> Projection:
    """A batch that is left out is placed as a new one."""
    scaling = projection.scaling
    low, high = _rounded(np.array([scaling.low, scaling.high]), scaling.high - scaling.low)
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


def pooled(reference: Reference, rare: Rare) -> Reference:
    """With means of six samples or more, from which alone each column's range is taken."""
    present = reference.dataset().presence()
    batches = (view.batch for view in reference.views if view.batch is not None)
    strata = pd.Series(0, range(len(present))).groupby([*present.T, *batches]).ngroup().to_numpy()
    strata = np.where(np.bincount(strata)[strata] < POOLED, -1, strata)
    groups = small_groups(np.hstack(reference.points), POOLED, strata)
    views = []
    points = []
    columns = []
    for view, own, facts in zip(reference.views, reference.points, reference.columns, strict=True):
        counts = groups @ view.present
        is_kept = counts >= POOLED
        weights = csr_array(groups * (is_kept / counts.clip(1))[:, None])[:, view.present]
        values = _means(weights, view.values[view.present], rare["columns"][view.name])
        batch = view.batch
        if batch is not None:
            members = (set(batch[rows]) for rows in np.split(groups.indices, groups.indptr[1:-1]))
            batch = np.array([each.pop() if len(each) == 1 else "" for each in members], str)
            batch[np.isin(batch, rare["batches"])] = ""
        views.append(replace(view, values=values, present=is_kept, batch=batch))
        points.append((weights @ own[view.present]).astype(own.dtype))
        columns.append(_facts(facts, values[is_kept]))
    return replace(reference, views=tuple(views), points=tuple(points), columns=tuple(columns))


def usual_ranges(ranges: Array | None, facts: ColumnFacts) -> Array | None:
    """Those of `Novelty` from pooled means. A column whose means fall far short has none."""
    if ranges is None:
        return None
    reach = np.ptp(facts.ends, axis=0)
    wide = facts.ends + np.outer([-1, 1], np.sqrt(facts.spreads))
    return np.where((ranges[0] > wide[0] - reach) & (ranges[1] < wide[1] + reach), wide, np.nan)


def _means(weights: csr_array, values: Any, is_rare: Array) -> Any:
    """A rare column becomes 0. An outlier is first drawn in, or its mean would still show it."""
    if isinstance(values, csr_array):
        return csr_array(weights @ values * ~is_rare, dtype=values.dtype)
    if len(values) > 2 * FEWEST:
        low, high = np.sort(values, axis=0)[[FEWEST - 1, -FEWEST]]
        reach = np.where(high > low, high - low, np.inf)
        values = values.clip(low - reach, high + reach)
    means = weights @ np.where(is_rare, 0, values)
    return _rounded(means, np.ptp(means, axis=0)).astype(values.dtype)


def _facts(facts: ColumnFacts, values: Any) -> ColumnFacts:
    ends = np.nan_to_num(column_range(values))
    spans = np.ptp(ends, axis=0)
    return replace(
        facts,
        means=np.nan_to_num(column_moments(values)[0]),
        spreads=np.minimum(facts.spreads, spans**2),
        gains=facts.gains * (spans > 0),
        ends=ends,
    )


def _rounded(values: Array, spans: Array) -> Array:
    """So that no number is a cell, or twice one, by way of a tie."""
    is_rounded = np.isfinite(spans) & (spans > 0)
    steps = 10.0 ** (np.floor(np.log10(np.where(is_rounded, spans, 1))) - SPAN_DIGITS)
    return np.where(is_rounded, np.round(values / steps) * steps, values)
