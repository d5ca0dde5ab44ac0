"""report.html: what its templates are given."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from nearkin.analysis.artefacts import gap_clusters
from nearkin.analysis.significance import FEW, SIGNIFICANT
from nearkin.data.dataset import Array, Dataset
from nearkin.estimators.diagnostics import STABLE
from nearkin.report.columns import cross_table
from nearkin.report.explorer import explore
from nearkin.report.figures import clusters, features, gaps, graphs, maps, sheet
from nearkin.report.findings import Findings
from nearkin.report.html import write_page
from nearkin.report.provenance import Paths, call_text, methods_paragraph, seed_of
from nearkin.report.style import literal

_LEAST_CERTAIN = 10
_CROSSED_LEVELS = 60
_MARKED_VIEWS = 3
_TISSUE_POINTS = 24_000  # In all sections together, so that the page stays quick.


def write_findings(
    path: Path | str,
    found: Findings,
    sources: Sequence[Path | str] = (),
    warnings: Sequence[str] = (),
    command: Sequence[str] = (),
) -> None:
    """`command` holds the program's arguments. No folder of theirs or of `sources` is shown."""
    model, study = found.model, found.study
    dataset, labels = study.dataset, model.labels_
    paths = Paths.of(sources, command)
    confidence = np.where(found.blank, np.nan, model.confidence_)
    write_page(
        path,
        "report.html",
        found=found,
        model=model,
        dataset=dataset,
        method=type(model).__name__,
        unit=found.unit,
        sources=[Path(source).name for source in sources],
        warnings=[paths.hide(text) for text in dict.fromkeys([*found.warnings, *warnings])],
        notes=[paths.hide(text) for text in study.notes],
        command=paths.command_text(command) if command else call_text(model),
        seed=seed_of(model),
        methods=methods_paragraph(found),
        choices=json.dumps(model.choices_, indent=2, ensure_ascii=False, default=str),
        explorer=explore(found, confidence),
        draw={
            "clusters": clusters,
            "features": features,
            "gaps": gaps,
            "graphs": graphs,
            "sheet": sheet,
        },
        tissue=list(_tissue(dataset, labels)),
        clusters=list(_clusters(found, confidence)),
        doubtful=np.argsort(confidence, kind="stable")[:_LEAST_CERTAIN],
        confidence=confidence,
        absent={view.name: dataset.ids[~view.present] for view in dataset.views},
        share_complete=dataset.presence().all(axis=1).mean(),
        columns=_ranked(found.associations),
        fitted_columns=_fitted_columns(found),
        losses={name: loss for name, loss in model.history_.items() if name != "total"},
        crossed=dict(_cross_tables(found)),
        significant=SIGNIFICANT,
        few=FEW,
    )


def _clusters(found: Findings, confidence: Array) -> Iterator[dict[str, Any]]:
    """A row of the table of clusters for each."""
    labels = found.model.labels_
    gapped = gap_clusters(found.study.dataset, labels)
    groups = pd.Series(confidence).groupby(labels)
    sizes, means = groups.size(), groups.mean()
    for number, stability in enumerate(found.diagnostics.cluster_stability):
        tags = [f"lacks {what}" for cluster, what, _ in gapped if cluster == number]
        yield {
            "number": number,
            "size": sizes.get(number, 0),
            # Nodes without links are all alike, and that is no reason for confidence.
            "confidence": None if "lacks links" in tags else means.get(number),
            "stability": stability,
            "tags": ["unstable"] * (stability < STABLE and found.model.n_clusters_ > 1) + tags,
            "markers": _best_markers(found, number) if number in sizes else [],
        }


def _best_markers(found: Findings, cluster: int) -> list[tuple[Any, Array]]:
    """The raised features that pass their test, in the views that have the strongest."""
    views = []
    for each in found.contrasts:
        best = each.strongest(cluster, 6 if len(found.contrasts) == 1 else 4)
        if len(passed := best[each.p_adjusted[cluster, best] < SIGNIFICANT]):
            views.append((each, passed))
    views.sort(key=lambda view: -view[0].effect[cluster, view[1][0]])
    return views[:_MARKED_VIEWS]


def _ranked(associations: pd.DataFrame) -> list[Any]:
    """The columns that pass their test come first, then the closest."""
    table = associations.assign(passes=associations["p_adjusted"] < SIGNIFICANT)
    table = table.sort_values(["passes", "association"], ascending=False)
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _fitted_columns(found: Findings) -> set[str]:
    views = found.study.dataset.views
    return {
        n for view in views for n in (*(view.columns or ()), *view.categories) if n in found.sheet
    }


def _cross_tables(found: Findings) -> Iterator[tuple[str, pd.DataFrame]]:
    """The clusters against the known labels, and against the batches."""
    columns = {}
    if found.scores:
        columns["labels"] = found.study.labels
    batches = [view.batch for view in found.study.dataset.views if view.batch is not None]
    if batches:
        columns["batches"] = pd.Series(batches[0]).where(batches[0] != "")
    for name, column in columns.items():
        yield name, cross_table(found.model.labels_, column, _CROSSED_LEVELS)[0]


def _tissue(dataset: Dataset, labels: Array) -> Iterator[go.Figure]:
    if dataset.coordinates is None:
        return
    names = np.zeros(len(dataset)) if dataset.section is None else dataset.section
    sections = pd.Series(labels).groupby(names).indices
    limit = min(maps.MAX_POINTS, _TISSUE_POINTS // len(sections))
    for name, rows in sections.items():
        title = "Domains" if dataset.section is None else f"Section {literal(name, 24)}"
        if len(rows) > limit:
            title += f", {limit:,} of {len(rows):,}"
        parts = dataset.coordinates[rows], labels[rows], dataset.ids[rows]
        yield maps.tissue_figure(*parts, title, limit)
