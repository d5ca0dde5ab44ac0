"""The dots of the page's map, and of each section of tissue."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.report.figures import maps
from nearkin.report.privacy import GROUP
from nearkin.report.style import literal
from nearkin.report.tsne import flatten, principal_plane

_TISSUE_POINTS = 24_000  # In all sections together, so that the page stays quick.


@dataclass(frozen=True)
class Panel:
    title: str
    rows: Array
    layouts: list[Array]  # Each is those rows by 2.
    size: float
    is_tissue: bool = False


def make_panels(dataset: Dataset, embedding: Array, labels: Array) -> list[Panel]:
    """The sections, and last the map. Of a tissue, it shows samples that the sections show too."""
    sections = list(_sections(dataset, labels))
    rows = np.concatenate([own.rows for own in sections] or [np.arange(len(labels))])
    rows = rows[labels[rows] >= 0]  # Without evidence, a sample has no place among the others.
    rows = np.sort(rows[maps.drawn_rows(labels[rows], maps.MAX_POINTS, np.random.default_rng(0))])
    layouts = [flatten(embedding[rows], 0), principal_plane(embedding[rows])]
    return [*sections, Panel("Map", rows, layouts, maps.dot_size(len(rows)))]


def pooled(panel: Panel, parts: Array) -> Panel:
    """A dot for each few neighbours of one part, at their mean. Its row only tells the part."""
    places = panel.layouts[0]
    own = parts[panel.rows]
    groups = [
        g for dots in pd.Series(own).groupby(own).indices.values() for g in _split(places, dots)
    ]
    layouts = [
        np.array([layout[group].mean(axis=0) for group in groups]).reshape(-1, 2)
        for layout in panel.layouts
    ]
    rows = panel.rows[[group[0] for group in groups]]
    return Panel(panel.title, rows, layouts, 2 * panel.size, panel.is_tissue)


def _split(places: Array, dots: Array) -> Iterator[Array]:
    if len(dots) >= 2 * GROUP:
        along = places[dots, np.ptp(places[dots], axis=0).argmax()]
        for half in np.split(dots[np.argsort(along)], [len(dots) // (2 * GROUP) * GROUP]):
            yield from _split(places, half)
    elif len(dots) >= GROUP:
        yield dots


def _sections(dataset: Dataset, labels: Array) -> Iterator[Panel]:
    if dataset.coordinates is None:
        return
    names = np.zeros(len(dataset)) if dataset.section is None else dataset.section
    sections = pd.Series(labels).groupby(names).indices
    limit = max(min(maps.MAX_POINTS, _TISSUE_POINTS // len(sections)), 1)
    for name, rows in sections.items():
        title = "Tissue" if dataset.section is None else f"Section {literal(name, 24)}"
        if len(rows) > limit:
            title += f" ({limit:,} of {len(rows):,})"
        drawn = np.sort(maps.drawn_rows(labels[rows], limit, np.random.default_rng(0)))
        places = maps.tissue_plane(dataset.coordinates[rows])[drawn]
        yield Panel(title, rows[drawn], [places], maps.spot_size(len(drawn)), is_tissue=True)
