"""The data that the page's scripts draw, search, list and colour by."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.notation import sheet_column, table_reading, unit_of, words_of
from nearkin.analysis.partitions import common_parts, group_rows
from nearkin.analysis.profiles import column_names, described_views
from nearkin.data.dataset import Array, Dataset, View, as_text
from nearkin.model.anonymity import FEWEST
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import dense, row_lengths
from nearkin.report.figures import maps
from nearkin.report.findings import Findings, display_names
from nearkin.report.privacy import Screen
from nearkin.report.style import FAINT, MOST_LETTERS, MUTED, as_levels, literals
from nearkin.report.tsne import flatten, principal_plane

_TISSUE_POINTS = 24_000  # In all sections together, so that the page stays quick.

MOST_LISTED = 200_000  # Of more samples, only those on the map are listed.
_NEAREST = 5
_MEASURES = ("degree", "centrality", "bridging")
_DIGITS = 3
_SPHERE_RADIUS = 3  # Over that of the embedding.

_SHEET_CELLS = 600_000
_MOST_CATEGORIES = 100
FEATURE_CELLS = 3_000_000
# Zeros take little room once packed, so more features fit of a view with few other values.
_SPARSE_SHARE = 0.1
_SPARSE_GAIN = 3
_WORDS_A_CLUSTER = 10  # All of a text's words would give it away.
_GAP = 255  # A feature's value takes one byte, and this one means that it was not observed.


class _Panel(NamedTuple):
    """The dots of the map, or of one section of tissue."""

    title: str
    places: Array  # Two columns for each layout.
    rows: Array
    is_tissue: bool = False


def explore(found: Findings, screen: Screen, levels: list[Any]) -> dict[str, Any]:
    model = found.model
    parts, clusters_of_parts = common_parts(found.levels)
    rows = maps.mapped_rows([found.levels[max(found.levels)], model.labels_])
    points = model.embedding_[rows]
    layouts = np.c_[flatten(points, 0), principal_plane(points)]
    panels = [*_sections(found, screen.anonymous), _Panel("Map", layouts, rows)]
    if screen.anonymous:  # The scripts then know only the parts, and no sample.
        panels = [
            _Panel(title, *maps.pooled(places, parts[own]), is_tissue)
            for title, places, own, is_tissue in panels
        ]
        parts = np.unique(parts)
    drawn = np.unique(np.concatenate([panel.rows for panel in panels]))
    listed = np.arange(len(parts)) if len(parts) <= MOST_LISTED else drawn
    data = {
        "fitted": model.n_clusters_,
        "levels": {
            count: {
                "clusters": clusters,
                "names": own["names"],
                "colors": own["key"].colors,
                "keys": own["keys"],
            }
            for own, (count, clusters) in zip(levels, clusters_of_parts.items(), strict=True)
        },
        "unassigned": {"title": "unassigned" if found.is_target.all() else "none", "color": MUTED},
        "unknownColor": FAINT,
        "nMapped": len(rows),
        "part": parts[listed],
        "rows": np.searchsorted(listed, drawn),
        "panels": [
            {
                "title": panel.title,
                "isTissue": panel.is_tissue,
                "size": maps.dot_size(len(panel.rows), panel.is_tissue),
                "dots": np.searchsorted(drawn, panel.rows),
                "axes": list(panel.places.T),
            }
            for panel in panels
        ],
        "columns": [],
        "features": [],
    }
    if not screen.anonymous:
        data["samples"] = _samples(found, screen, listed)
        fitted = islice(_fitted_columns(found.dataset, screen, drawn), _MOST_CATEGORIES)
        data["columns"] = [*_sheet_columns(screen.sheet, found.associations, drawn), *fitted]
        data |= _features(found, screen, drawn)
    return data


def _sections(found: Findings, anonymous: bool) -> Iterator[_Panel]:
    dataset = found.dataset
    if dataset.coordinates is None:
        return
    sections = {"Tissue": np.arange(len(dataset))}
    if dataset.section is not None:
        sections = {f"Section {name}": own for name, own in group_rows(dataset.section).items()}
    limit = np.clip(_TISSUE_POINTS // len(sections), 1, maps.MAX_POINTS)
    for title, rows in zip(literals(sections, MOST_LETTERS), sections.values(), strict=True):
        drawn = maps.drawn_rows([found.model.labels_[rows]], limit)
        part = f" ({len(drawn):,} of {len(rows):,})" if len(drawn) < len(rows) else ""
        places = maps.tissue_plane(dataset.coordinates[rows])[drawn]
        if len(rows) >= FEWEST or not anonymous:
            yield _Panel(title + part, places, rows[drawn], is_tissue=True)


def _samples(found: Findings, screen: Screen, rows: Array) -> dict[str, Any]:
    """What a sample's card shows."""
    model = found.model
    columns = {
        "Name": display_names(found.study),
        "Kind": found.dataset.node_kind,
        "Known label": screen.labels,
    }
    return {
        "ids": found.dataset.ids[rows].astype(str).tolist(),
        "confidence": model.confidence_[rows].round(_DIGITS),
        "nearest": list(_nearest(model.embedding_[rows], model.labels_[rows] >= 0).T),
        "words": {
            name: pd.factorize(as_text(np.asarray(own)[rows]))
            for name, own in columns.items()
            if own is not None
        },
        "measures": {
            name: own.to_numpy()[rows].round(_DIGITS)
            for name, own in found.nodes.filter(_MEASURES).items()
        },
        "views": [view.name for view in found.dataset.views],
        "present": list(found.dataset.presence()[rows].T.astype(np.uint8)),
    }


def _nearest(points: Array, is_placed: Array) -> Array:
    """Each sample's nearest others in the embedding, padded with -1."""
    # The quick search knows only directions. On a wide sphere, those follow the distances.
    centred = np.where(is_placed[:, None], points - points[is_placed].mean(axis=0), 0)
    flat = centred / (_SPHERE_RADIUS * row_lengths(centred).max() or 1)
    lifted = np.c_[flat, np.sqrt(1 - row_lengths(flat) ** 2)]
    return nearest_others(lifted.astype(np.float32), is_placed, _NEAREST)


def _sheet_columns(
    sheet: dict[str, pd.Series], tests: pd.DataFrame, rows: Array
) -> Iterator[dict[str, Any]]:
    """Of a very wide sheet, those closest to the clusters."""
    associations = tests.set_index("column")["association"].astype(float)
    closest = associations.reindex(sheet).nlargest(_SHEET_CELLS // len(rows))
    for name, column in sheet.items():
        if name in closest and is_measurement(column):
            values = np.char.mod("%.4g", column.iloc[rows].astype(float)).astype(float)
            yield {
                "name": name,
                "view": "",
                "values": values,
                "unit": unit_of(sheet_column(column)),
            }
        elif name in closest:
            yield _category(name, "", column.iloc[rows])


def _fitted_columns(dataset: Dataset, screen: Screen, rows: Array) -> Iterator[dict[str, Any]]:
    """Those of the views that hold words: categories, steps of scales, ticks, true and false."""
    for view in dataset.views:
        positions = {name: at for at, name in enumerate(view.columns or ())}
        for name, column in table_reading(dataset, view).columns.items():
            words = words_of(column) or dict(enumerate(view.categories.get(name, ())))
            own = [positions[each] for each in column.features(name) if each in positions]
            if words and own and name not in screen.withheld:
                values = _values(view, rows, own)
                steps = values @ np.arange(len(own)) if name in view.categories else values[:, 0]
                yield _category(name, view.name, pd.Series(steps).map(words))


def _category(name: str, view: str, column: pd.Series) -> dict[str, Any]:
    codes, colors = as_levels(column)
    return {
        "name": name,
        "view": view,
        "codes": codes,
        "levels": literals(colors),
        "colors": [*colors.values()],
    }


def _features(found: Findings, screen: Screen, rows: Array) -> dict[str, Any]:
    """Each feature's name, view, lowest value, step and unit, and all their values as bytes.

    Narrow views go first, and leave what they do not need to the wider ones.
    """
    views = described_views(found.dataset)
    features: list[Any] = []
    blocks = [np.zeros(0, np.uint8)]
    room = FEATURE_CELLS // len(rows)
    for n_done, at in enumerate(np.argsort([view.values.shape[1] for view in views])):
        view = views[at]
        contrast = found.contrasts[found.model.n_clusters_][at]
        is_marker = np.isin(np.arange(view.values.shape[1]), contrast.columns)
        columns = np.lexsort((-contrast.evidence, ~is_marker))
        if view.kind == "words":
            passing = [contrast.passing(n, _WORDS_A_CLUSTER) for n in range(len(contrast.effect))]
            columns = np.unique(contrast.columns[np.concatenate(passing)])
        names = column_names(view)
        columns = columns[~names[columns].isin(screen.hidden[view.name])]
        # The size of a sparse matrix is that of its entries.
        is_mostly_zero = view.values.size < _SPARSE_SHARE * np.prod(view.values.shape)
        gain = _SPARSE_GAIN if is_mostly_zero else 1
        columns = columns[: room // (len(views) - n_done) * gain]
        room -= len(columns) // gain
        codes, *scales = _as_bytes(_values(view, rows, columns))
        for name, lowest, step in zip(names[columns], *scales, strict=True):
            features.append((name, view.name, lowest, step, unit_of(contrast.reading.column(name))))
        blocks.append(codes.T.ravel())
    return {"features": features, "featureValues": np.concatenate(blocks)}


def _values(view: View, rows: Array, columns: Any) -> Array:
    is_sparse = isinstance(view.values, csr_array)
    block = view.values[rows][:, columns] if is_sparse else view.values[np.ix_(rows, columns)]
    return np.where(view.present[rows, None], dense(block).astype(float), np.nan)


def _as_bytes(values: Array) -> tuple[Array, list[float], list[float]]:
    """The codes, and each column's lowest value and step."""
    lowest, highest = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    steps = np.where(highest > lowest, (highest - lowest) / (_GAP - 1), 1)
    is_whole = ~(values > np.floor(values)).any(axis=0)
    steps[is_whole & (steps < 1)] = 1  # Small counts stay exact.
    codes = np.fmin(np.rint((values - lowest) / steps), _GAP).astype(np.uint8)
    return codes, lowest.tolist(), steps.tolist()
