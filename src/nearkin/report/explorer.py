"""The data that the page's scripts draw, search, list and colour by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.partitions import common_parts, distinct_rows, group_rows
from nearkin.analysis.profiles import column_names, described_views
from nearkin.data.dataset import Array, View, as_text
from nearkin.model.anonymity import FEWEST
from nearkin.numerics.kmeans import small_groups
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import dense, row_lengths
from nearkin.report.descriptions import Level
from nearkin.report.figures import maps
from nearkin.report.privacy import Cleared
from nearkin.report.style import (
    FAINT,
    MUTED,
    TICK_LETTERS,
    TITLE_LETTERS,
    Plot,
    as_levels,
    color,
    literal,
)
from nearkin.report.tsne import flatten, principal_plane

_TISSUE_POINTS = 24_000  # In all sections together, so that the page stays quick.
_PANEL_HEIGHT = 560

MOST_LISTED = 200_000  # Of more samples, only those on the map are listed.
_NEAREST = 5
_CONFIDENCE_DIGITS = 3
_SPHERE_RADIUS = 3  # Over that of the embedding.

_SHEET_CELLS = 600_000
FEATURE_CELLS = 3_000_000
# Zeros take little room once packed, so more features fit of a view with few other values.
_SPARSE_SHARE = 0.1
_SPARSE_GAIN = 3
_WORDS_A_CLUSTER = 10  # All of a text's words would give it away.
_GAP = 255  # A feature's value takes one byte, and this one means that it was not observed.


@dataclass(frozen=True)
class Explorer:
    data: dict[str, Any]  # What the scripts read.
    frames: list[Plot]  # The sections and the map, without their dots.
    n_drawn: int
    n_listed: int


@dataclass(frozen=True)
class _Panel:
    """The dots of the map, or of one section of tissue."""

    title: str
    rows: Array
    layouts: list[Array]  # Each is those rows by 2.
    is_tissue: bool = False

    def pooled(self, parts: Array) -> "_Panel":
        """A dot for each few neighbours of one part, at their mean, with that part as its row."""
        groups = small_groups(self.layouts[0], FEWEST, parts[self.rows])
        groups = groups[groups.sum(axis=1) >= FEWEST]
        layouts = [groups @ layout / groups.sum(axis=1)[:, None] for layout in self.layouts]
        rows = parts[self.rows][groups.indices[groups.indptr[:-1]]]
        return replace(self, rows=rows, layouts=layouts)

    def data(self, dots: Array) -> dict[str, Any]:
        """`dots` numbers these among all the dots of the page."""
        return {
            "title": self.title,
            "isTissue": self.is_tissue,
            "size": maps.dot_size(len(dots), self.is_tissue),
            "dots": dots,
            "layouts": [{"x": x, "y": y} for x, y in map(np.transpose, self.layouts)],
        }


def explore(found: Cleared, levels: list[Level]) -> Explorer:
    parts, clusters_of_parts = common_parts(found.levels)
    panels = _panels(found)
    frames = [maps.plane([], panel.title, _PANEL_HEIGHT, panel.is_tissue) for panel in panels]
    n_drawn = len(panels[-1].rows)
    if found.anonymous:  # The scripts then know only the parts, and no sample.
        panels = [panel.pooled(parts) for panel in panels]
        parts = np.unique(parts)
    drawn = np.unique(np.concatenate([panel.rows for panel in panels]))
    listed = np.arange(len(parts)) if len(parts) <= MOST_LISTED else drawn
    keys = found.model.result_.keys_by_level()
    data: dict[str, Any] = {
        "fitted": found.model.n_clusters_,
        "levels": {
            own.count: {
                "clusters": clusters_of_parts[own.count],
                "names": own.names,
                "keys": keys[own.count],
            }
            for own in levels
        },
        "colors": list(map(color, range(max(found.levels)))),
        "unassignedColor": MUTED,
        "unknownColor": FAINT,
        "part": parts[listed],
        "rows": np.searchsorted(listed, drawn),
        "panels": [panel.data(np.searchsorted(drawn, panel.rows)) for panel in panels],
        "columns": [],
        "features": [],
    }
    if not found.anonymous:
        columns = list(_columns(found, drawn))
        data.update(_features(found, drawn), samples=_samples(found, listed), columns=columns)
    return Explorer(data, frames, n_drawn, len(listed))


def _panels(found: Cleared) -> list[_Panel]:
    """The sections, and last the map. Of a tissue, it shows samples that the sections show too."""
    dataset = found.dataset
    labels = found.model.labels_
    panels = []
    if dataset.coordinates is not None:
        sections = group_rows(
            np.zeros(len(dataset)) if dataset.section is None else dataset.section
        )
        limit = np.clip(_TISSUE_POINTS // len(sections), 1, maps.MAX_POINTS)
        for name, rows in sections.items():
            if found.anonymous and len(rows) < FEWEST:
                continue
            title = (
                "Tissue" if dataset.section is None else f"Section {literal(name, TICK_LETTERS)}"
            )
            if len(rows) > limit:
                title += f" ({limit:,} of {len(rows):,})"
            drawn = maps.drawn_rows(labels[rows], limit)
            places = maps.tissue_plane(dataset.coordinates[rows])[drawn]
            panels.append(_Panel(title, rows[drawn], [places], is_tissue=True))
    rows = np.concatenate([panel.rows for panel in panels] or [np.arange(len(labels))])
    rows = rows[labels[rows] >= 0]  # Without evidence, a sample has no place among the others.
    rows = rows[maps.drawn_rows(labels[rows], maps.MAX_POINTS)]
    points = found.model.embedding_[rows]
    layouts = [flatten(points, 0), principal_plane(points)]
    return [*panels, _Panel("Map", rows, layouts)]


def _samples(found: Cleared, rows: Array) -> dict[str, Any]:
    model = found.model
    label = None
    if found.study.labels is not None:
        codes, words = pd.factorize(as_text(found.study.labels.iloc[rows]))
        label = {"codes": codes, "words": words.tolist()}
    pattern, patterns = distinct_rows(found.dataset.presence()[rows])
    return {
        "ids": found.dataset.ids[rows].astype(str).tolist(),
        "confidence": model.confidence_[rows].round(_CONFIDENCE_DIGITS),
        "nearest": list(_nearest(model.embedding_[rows], model.labels_[rows] >= 0).T),
        "label": label,
        "views": [view.name for view in found.dataset.views],
        "pattern": pattern,
        "patterns": patterns.astype(int).tolist(),
    }


def _nearest(points: Array, is_placed: Array) -> Array:
    """Each sample's nearest others in the embedding, padded with -1."""
    # The quick search knows only directions. On a wide sphere, those follow the distances.
    centred = np.where(is_placed[:, None], points - points[is_placed].mean(axis=0), 0)
    flat = centred / (_SPHERE_RADIUS * row_lengths(centred).max() or 1)
    lifted = np.c_[flat, np.sqrt(1 - row_lengths(flat) ** 2)]
    return nearest_others(lifted.astype(np.float32), is_placed, _NEAREST)


def _columns(found: Cleared, rows: Array) -> Iterator[dict[str, Any]]:
    """The sheet's columns, for the dots. Of a very wide sheet, those closest to the clusters."""
    associations = found.associations.set_index("column")["association"].astype(float)
    closest = associations.reindex(found.sheet).nlargest(_SHEET_CELLS // len(rows))
    for name, column in found.sheet.items():
        if name not in closest:
            continue
        if is_measurement(column):
            values = column.iloc[rows].astype(float)
            yield {"name": name, "values": np.char.mod("%.4g", values).astype(float)}
        else:
            codes, colors = as_levels(column.iloc[rows])
            levels = [literal(level, TITLE_LETTERS) for level in colors]
            yield {"name": name, "codes": codes, "levels": levels, "colors": list(colors.values())}


def _features(found: Cleared, rows: Array) -> dict[str, Any]:
    """Each feature's name, view, lowest value and step, and all their values as bytes.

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
        columns = columns[~np.isin(columns, list(found.hidden[view.name]))]
        # The size of a sparse matrix is that of its entries.
        is_mostly_zero = view.values.size < _SPARSE_SHARE * np.prod(view.values.shape)
        gain = _SPARSE_GAIN if is_mostly_zero else 1
        columns = columns[: room // (len(views) - n_done) * gain]
        room -= len(columns) // gain
        codes, lowest, steps = _as_bytes(view, rows, columns)
        features += zip(
            column_names(view, columns), repeat(view.name), lowest.tolist(), steps.tolist()
        )
        blocks.append(codes.T.ravel())
    return {"features": features, "featureValues": np.concatenate(blocks)}


def _as_bytes(view: View, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
    """The codes as rows by columns, and each column's lowest value and step."""
    is_sparse = isinstance(view.values, csr_array)
    block = view.values[rows][:, columns] if is_sparse else view.values[np.ix_(rows, columns)]
    values = dense(block).astype(float)
    values[~view.present[rows]] = np.nan
    lowest, highest = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    steps = np.where(highest > lowest, (highest - lowest) / (_GAP - 1), 1)
    is_whole = ~(values > np.floor(values)).any(axis=0)
    steps[is_whole & (steps < 1)] = 1  # Small counts stay exact.
    return np.fmin(np.rint((values - lowest) / steps), _GAP).astype(np.uint8), lowest, steps
