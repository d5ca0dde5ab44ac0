"""The data that the page's scripts search, list and colour by, packed to keep the file small."""

import base64
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from nearkin.analysis.artefacts import presence_patterns
from nearkin.analysis.associations import is_measurement
from nearkin.core.graph.neighbors import nearest_others
from nearkin.core.rows import dense, row_lengths, unit_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.wording import as_text
from nearkin.report.columns import as_levels
from nearkin.report.figures import maps
from nearkin.report.findings import Findings
from nearkin.report.style import FAINT, color, literal, other_color, plain_figure
from nearkin.report.tsne import flatten

MOST_LISTED = 200_000  # Of more samples, only those on the map are listed.
FEATURE_CELLS = 3_000_000
_SHEET_CELLS = 600_000
_SPARSE_GAIN = 3  # Zeros take little room once packed, so more features of such a view fit.
_KIN = 5
_GAP = 255  # A feature's value takes one byte, and this one means that it was not observed.


@dataclass(frozen=True)
class Explorer:
    """The three packs are base64 of gzip: two of JSON, and one of features by dots, in bytes."""

    samples: str
    dots: str
    feature_values: str
    frame: dict[str, Any]  # The map without its dots.
    n_listed: int
    n_drawn: int
    n_features: int


def explore(found: Findings, confidence: Array) -> Explorer:
    model, dataset = found.model, found.study.dataset
    drawn = maps.drawn_rows(model.labels_, maps.MAX_POINTS, np.random.default_rng(0))
    listed = np.arange(len(dataset)) if len(dataset) <= MOST_LISTED else np.sort(drawn)
    flat = flatten(model.embedding_[drawn], 0)
    features, values = _features(found, drawn)
    x, y = (flat / (np.abs(flat).max() or 1)).astype(float).round(4).T
    dots = {
        "rows": np.searchsorted(listed, drawn),
        "x": x,
        "y": y,
        "size": maps.dot_size(len(drawn)),
        "numbers": maps.cluster_numbers(np.c_[x, y], model.labels_[drawn]),
        "columns": list(_columns(found, drawn)),
        "features": features,
        "otherColors": [other_color(number) for number in range(max(found.levels))],
        "unknownColor": FAINT,
    }
    return Explorer(
        samples=_pack_json(_samples(found, confidence, listed)),
        dots=_pack_json(dots),
        feature_values=_pack(values),
        frame=plain_figure([], "Map by cluster", 560, **maps.PLANE),
        n_listed=len(listed),
        n_drawn=len(drawn),
        n_features=len(features),
    )


def _samples(found: Findings, confidence: Array, rows: Array) -> dict[str, Any]:
    model, dataset, known = found.model, found.study.dataset, found.study.labels
    return {
        "ids": dataset.ids[rows].astype(str).tolist(),
        "cluster": model.labels_[rows],
        "confidence": _numbers(confidence[rows].astype(float).round(3)),
        "kin": _kin(model.embedding_[rows], ~found.blank[rows]).T,
        "levels": {str(n): own[rows] for n, own in found.levels.items() if n != model.n_clusters_},
        "label": None if known is None else as_text(known.iloc[rows]),
        "views": [view.name for view in dataset.views],
        **_patterns(dataset, rows),
        "colors": [color(number) for number in range(model.n_clusters_)],
    }


def _kin(points: Array, is_placed: Array) -> Array:
    """Each sample's nearest others in the embedding, padded with -1."""
    rows = np.flatnonzero(is_placed)
    lengths = row_lengths(points[rows])
    if len(rows) <= _KIN or np.allclose(lengths[lengths > 0], 1, atol=1e-3):
        return nearest_others(unit_rows(points), is_placed & points.any(axis=1), _KIN)
    kin = np.full((len(points), _KIN), -1)  # The quick search knows only directions.
    kin[rows] = rows[NearestNeighbors(n_neighbors=_KIN).fit(points[rows]).kneighbors()[1]]
    return kin


def _patterns(dataset: Dataset, rows: Array) -> dict[str, Array]:
    patterns = presence_patterns(dataset)[rows]
    _, examples, codes = np.unique(patterns, return_index=True, return_inverse=True)
    return {"pattern": codes, "patterns": dataset.presence()[rows[examples]].astype(int)}


def _columns(found: Findings, rows: Array) -> Iterator[dict[str, Any]]:
    """The sheet's columns, for the dots. Of a very wide sheet, those closest to the clusters."""
    closest = found.associations.sort_values("association", ascending=False)["column"]
    kept = set(list(dict.fromkeys([*closest, *found.sheet]))[: _SHEET_CELLS // len(rows)])
    for name, whole in found.sheet.items():
        if name not in kept:
            continue
        column = whole.iloc[rows]
        if is_measurement(whole):
            values = column.to_numpy(dtype=float, na_value=np.nan)
            yield {"name": name, "values": _numbers(np.char.mod("%.5g", values).astype(float))}
        else:
            levels, colors = as_levels(column)
            yield {
                "name": name,
                "codes": pd.Index(colors).get_indexer(levels),
                "levels": [literal(level, 28) for level in colors],
                "colors": list(colors.values()),
            }


def _features(found: Findings, rows: Array) -> tuple[list[list[Any]], bytes]:
    """Each feature's name, view, lowest value and step, and all their values as bytes.

    Narrow views go first, and leave what they do not need to the wider ones.
    """
    views = found.study.dataset.views
    features, blocks, room = [], [], FEATURE_CELLS // len(rows)
    for place, at in enumerate(np.argsort([view.values.shape[1] for view in views])):
        view = views[at]
        gain = _gain(view)
        columns = np.argsort(-found.contrasts[at].evidence)[: room // (len(views) - place) * gain]
        room -= len(columns) // gain
        codes, lowest, steps = _as_bytes(view, rows, columns)
        names = [view.columns[column] if view.columns else str(column) for column in columns]
        features += [[n, view.name, *scale] for n, *scale in zip(names, lowest, steps, strict=True)]
        blocks.append(codes.T.tobytes())
    return features, b"".join(blocks)


def _gain(view: View) -> int:
    values = view.values
    is_mostly_zero = isinstance(values, csr_array) and values.nnz < 0.1 * np.prod(values.shape)
    return _SPARSE_GAIN if is_mostly_zero else 1


def _as_bytes(view: View, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
    values = dense(view.values[np.ix_(rows, columns)]).astype(float)
    values[~view.present[rows]] = np.nan
    lowest, highest = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    steps = np.where(highest > lowest, (highest - lowest) / (_GAP - 1), 1)
    is_whole = (values == values.round()).all(axis=0, where=~np.isnan(values))
    steps[is_whole & (steps < 1)] = 1  # Small counts stay exact.
    codes = np.nan_to_num(((values - lowest) / steps).round(), nan=_GAP).astype(np.uint8)
    return codes, lowest, steps


def _numbers(values: Array) -> Array:
    """With None for what JSON lacks."""
    return np.where(np.isfinite(values), values, np.array(None))


def _pack_json(content: dict[str, Any]) -> str:
    return _pack(json.dumps(content, separators=(",", ":"), default=lambda a: a.tolist()).encode())


def _pack(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=3, mtime=0)).decode()
