"""The data that the page's scripts search, list and colour by.

Its words are plain JSON, so that a search of the file finds them. Only numbers are packed.
"""

import base64
import gzip
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from nearkin.analysis.artefacts import presence_patterns
from nearkin.analysis.associations import is_measurement
from nearkin.analysis.labels import common_parts
from nearkin.analysis.profiles import column_names, described_views
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.wording import as_text
from nearkin.numerics.neighbors import EXACT_POINTS, nearest_others
from nearkin.numerics.rows import dense, row_lengths
from nearkin.report.columns import as_levels
from nearkin.report.figures import maps
from nearkin.report.html import script_json
from nearkin.report.levels import Level
from nearkin.report.panels import Panel, make_panels, pooled
from nearkin.report.privacy import Cleared
from nearkin.report.style import FAINT, MUTED, Plot, color, figure, literal

MOST_LISTED = 200_000  # Of more samples, only those on the map are listed.
FEATURE_CELLS = 3_000_000
_SHEET_CELLS = 600_000
_SPARSE_GAIN = 3  # Zeros take little room once packed, so more features of such a view fit.
_NEAREST = 5
_GAP = 255  # A feature's value takes one byte, and this one means that it was not observed.


@dataclass(frozen=True)
class Explorer:
    json: str
    frames: list[Plot]  # The sections and the map, without their dots.
    n_drawn: int
    n_listed: int = 0
    columns: list[str] = field(default_factory=list)  # Those of the sample sheet that it holds.
    features: dict[str, list[str]] = field(default_factory=dict)  # Likewise, by view.


def explore(cleared: Cleared, levels: list[Level]) -> Explorer:
    found = cleared.found
    model = found.model
    dataset = found.study.dataset
    parts, examples = common_parts(found.levels.values())
    panels = make_panels(dataset, model.embedding_, model.labels_)
    frames = [
        figure([], p.title, 560, **(maps.TO_SCALE if p.is_tissue else maps.PLANE)) for p in panels
    ]
    data: dict[str, Any] = {
        "fitted": model.n_clusters_,
        "levels": {
            own.count: {"clusters": found.levels[own.count][examples], "names": own.names}
            for own in levels
        },
        "colors": [color(number) for number in range(max(found.levels))],
        "unassignedColor": MUTED,
        "unknownColor": FAINT,
    }
    n_drawn = len(panels[-1].rows)
    if cleared.anonymous:
        panels = [pooled(panel, parts) for panel in panels]
        rows = np.concatenate([panel.rows for panel in panels])
        dots = np.split(np.arange(len(rows)), np.cumsum([len(p.rows) for p in panels])[:-1])
        data |= {"part": parts[rows], "rows": np.arange(len(rows)), "columns": [], "features": []}
        data["panels"] = list(map(_panel, panels, dots))
        return Explorer(script_json(data, _pack), frames, n_drawn)
    drawn = np.unique(np.concatenate([panel.rows for panel in panels]))
    listed = np.arange(len(dataset)) if len(dataset) <= MOST_LISTED else drawn
    columns, (features, values) = list(_columns(cleared, drawn)), _features(cleared, drawn)
    data |= {
        "part": parts[listed],
        "samples": _samples(cleared, listed),
        "rows": np.searchsorted(listed, drawn),
        "panels": [_panel(panel, np.searchsorted(drawn, panel.rows)) for panel in panels],
        "columns": columns,
        "features": features,
        "featureValues": values,
    }
    by_view: dict[str, list[str]] = {}
    for name, view, *_ in features:
        by_view.setdefault(view, []).append(name)
    names = [column["name"] for column in columns]
    return Explorer(script_json(data, _pack), frames, n_drawn, len(listed), names, by_view)


def _panel(panel: Panel, dots: Array) -> dict[str, Any]:
    layouts = [
        (own / (np.abs(own).max(initial=0) or 1) * 1e4).round().astype(int) for own in panel.layouts
    ]
    return {
        "title": panel.title,
        "isTissue": panel.is_tissue,
        "size": panel.size,
        "dots": dots,
        "layouts": [{"x": own[:, 0], "y": own[:, 1]} for own in layouts],
    }


def _samples(cleared: Cleared, rows: Array) -> dict[str, Any]:
    model = cleared.found.model
    study = cleared.found.study
    label = None
    if study.labels is not None:
        codes, words = pd.factorize(as_text(study.labels.iloc[rows]))
        label = {"codes": codes, "words": words.tolist()}
    return {
        "ids": study.dataset.ids[rows].astype(str).tolist(),
        "confidence": model.confidence_[rows].round(3),
        "nearest": list(_nearest(model.embedding_[rows], model.labels_[rows] >= 0).T),
        "label": label,
        "views": [view.name for view in study.dataset.views],
        **_patterns(study.dataset, rows),
    }


def _nearest(points: Array, is_placed: Array) -> Array:
    """Each sample's nearest others in the embedding, padded with -1."""
    rows = np.flatnonzero(is_placed)
    found = np.full((len(points), _NEAREST), -1)
    if len(rows) > 2 * EXACT_POINTS:
        # The quick search knows only directions. On a wide sphere, those follow the distances.
        centred = points - points[rows].mean(axis=0)
        flat = centred / (3 * row_lengths(centred[rows]).max() or 1)
        lifted = np.c_[flat, np.sqrt((1 - row_lengths(flat) ** 2).clip(0))].astype(np.float32)
        return nearest_others(lifted, is_placed, _NEAREST)
    if k := min(_NEAREST, len(rows) - 1):
        search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points[rows])
        found[rows, :k] = rows[search.kneighbors(return_distance=False)]
    return found


def _patterns(dataset: Dataset, rows: Array) -> dict[str, Any]:
    patterns = presence_patterns(dataset)[rows]
    _, examples, codes = np.unique(patterns, return_index=True, return_inverse=True)
    return {"pattern": codes, "patterns": dataset.presence()[rows[examples]].astype(int).tolist()}


def _columns(cleared: Cleared, rows: Array) -> Iterator[dict[str, Any]]:
    """The sheet's columns, for the dots. Of a very wide sheet, those closest to the clusters."""
    sheet = cleared.found.sheet
    closest = cleared.found.associations.sort_values("association", ascending=False)["column"]
    ranked = [name for name in dict.fromkeys([*closest, *sheet]) if name in sheet]
    kept = set(ranked[: _SHEET_CELLS // len(rows)])
    for name, whole in sheet.items():
        if name not in kept:
            continue
        column = whole.iloc[rows]
        if is_measurement(whole):
            values = column.to_numpy(dtype=float, na_value=np.nan)
            yield {"name": name, "values": np.char.mod("%.4g", values).astype(float)}
        else:
            levels, colors = as_levels(column)
            yield {
                "name": name,
                "codes": pd.Index(colors).get_indexer(levels),
                "levels": [literal(level, 28) for level in colors],
                "colors": list(colors.values()),
            }


def _features(cleared: Cleared, rows: Array) -> tuple[list[list[Any]], Array]:
    """Each feature's name, view, lowest value and step, and all their values as bytes.

    Narrow views go first, and leave what they do not need to the wider ones.
    """
    found = cleared.found
    views = described_views(found.study.dataset)
    contrasts = found.contrasts[found.model.n_clusters_]
    features = []
    blocks = [np.zeros(0, np.uint8)]
    room = FEATURE_CELLS // len(rows)
    for place, at in enumerate(np.argsort([view.values.shape[1] for view in views])):
        view = views[at]
        gain = _gain(views[at])
        marking = np.isin(np.arange(view.values.shape[1]), contrasts[at].columns)
        columns = np.lexsort((-contrasts[at].evidence, ~marking))
        if view.kind == "words":  # All of a text's words would give it away.
            passing = [contrasts[at].passing(n, 10) for n in range(len(contrasts[at].effect))]
            columns = np.unique(contrasts[at].columns[np.concatenate(passing)])
        columns = columns[~np.isin(columns, cleared.hidden[view.name])]
        columns = columns[: room // (len(views) - place) * gain]
        room -= len(columns) // gain
        codes, lowest, steps = _as_bytes(view, rows, columns)
        scales = zip(column_names(view, columns), lowest.tolist(), steps.tolist(), strict=True)
        features += [[name, view.name, *scale] for name, *scale in scales]
        blocks.append(codes.T.ravel())
    return features, np.concatenate(blocks)


def _gain(view: View) -> int:
    values = view.values
    is_mostly_zero = isinstance(values, csr_array) and values.nnz < 0.1 * np.prod(values.shape)
    return _SPARSE_GAIN if is_mostly_zero else 1


def _as_bytes(view: View, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
    is_sparse = isinstance(view.values, csr_array)
    block = view.values[rows][:, columns] if is_sparse else view.values[np.ix_(rows, columns)]
    values = dense(block).astype(np.result_type(block.dtype, np.float32), copy=False)
    values[~view.present[rows]] = np.nan
    lowest, highest = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    steps = np.where(highest > lowest, (highest - lowest) / (_GAP - 1), 1)
    is_whole = ~(values > np.floor(values)).any(axis=0)
    steps[is_whole & (steps < 1)] = 1  # Small counts stay exact.
    values -= lowest
    values /= steps
    return np.fmin(np.rint(values, out=values), _GAP, out=values).astype(np.uint8), lowest, steps


def _pack(array: Array) -> dict[str, str]:
    """As base64 of gzip, with the name of the typed array that reads it."""
    kind, layout = ("Float32", "<f4") if array.dtype.kind == "f" else ("Int32", "<i4")
    if array.dtype == np.uint8:
        kind = "Uint8"
        layout = "u1"
    packed = gzip.compress(array.astype(layout).tobytes(), compresslevel=1, mtime=0)
    return {"type": f"{kind}Array", "packed": base64.b64encode(packed).decode()}
