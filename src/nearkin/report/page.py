"""report.html: what goes on the page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.convert import as_dataset, by_id
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.data.frames import is_numbering
from nearkin.estimators.diagnostics import STABLE
from nearkin.report import figures
from nearkin.report.findings import Findings, examine
from nearkin.report.html import write_page
from nearkin.report.maps import MAX_POINTS, plot_map

_LEAST_CERTAIN = 10
_LISTED_IDS = 200
_SHEET_FIGURES = 12


def write_report(
    path: Path | str,
    model: Any,
    X: Any,
    *,
    present: Any = None,
    adjacency: Any = None,
    batch: Any = None,
    metadata: pd.DataFrame | None = None,
    labels: Any = None,
) -> None:
    """Write the report of a fitted model. Pass the data as it was passed to `fit`.

    `metadata` is a sample sheet and `labels` are known classes, both by id or by position.
    """
    dataset = as_dataset(X, present=present, adjacency=adjacency, batch=batch)
    if not np.array_equal(dataset.ids.astype(str), pd.Index(model.sample_ids_).astype(str)):
        raise InputError("These are not the samples that the model was fitted on, in that order.")
    study = Study(
        dataset,
        None if metadata is None else _per_sample(pd.DataFrame(metadata), dataset, "metadata"),
        None if labels is None else _per_sample(pd.Series(labels), dataset, "labels"),
    )
    write_findings(path, examine(model, study))


def write_findings(
    path: Path | str,
    found: Findings,
    sources: Sequence[Path | str] = (),
    warnings: Sequence[str] = (),
    command: Sequence[str] = (),
) -> None:
    model, study = found.model, found.study
    dataset, labels, confidence = study.dataset, model.labels_, model.confidence_
    sizes = np.bincount(labels, minlength=model.n_clusters_)
    ranked = sorted(
        (
            (n, None if pd.isna(a) else a)
            for n, a in found.associations.set_index("column")["association"].items()
        ),
        key=lambda item: (item[1] is None, -(item[1] or 0)),
    )
    doubtful = np.argsort(confidence, kind="stable")[:_LEAST_CERTAIN]
    write_page(
        path,
        "report.html",
        found=found,
        model=model,
        dataset=dataset,
        figures=figures,
        sources=[Path(source).name for source in sources],
        method=type(model).__name__,
        warnings=list(dict.fromkeys([*found.warnings, *warnings])),
        map=plot_map(
            model.embedding_, labels, ids=dataset.ids, confidence=confidence, known=study.labels
        ),
        n_mapped=min(len(dataset), MAX_POINTS),
        sizes=sizes,
        unstable=np.flatnonzero(np.less(found.diagnostics.cluster_stability, STABLE)),
        mean_confidence=np.bincount(labels, confidence, len(sizes)) / np.maximum(sizes, 1),
        absent={view.name: dataset.ids[~view.present] for view in dataset.views},
        listed_ids=_LISTED_IDS,
        share_complete=np.all([view.present for view in dataset.views], axis=0).mean(),
        share_within=_share_within(dataset, labels),
        doubtful=doubtful,
        columns=ranked,
        fitted_columns={
            name for view in dataset.views for name in (*(view.columns or ()), *view.categories)
        },
        plotted_columns=[
            name for name, strength in ranked[:_SHEET_FIGURES] if strength is not None
        ],
        choices=json.dumps(model.choices_, indent=2, ensure_ascii=False),
    )


def _per_sample(table: Any, dataset: Dataset, place: str) -> Any:
    if is_numbering(table.index) and is_numbering(dataset.ids) and len(table) != len(dataset):
        raise InputError(
            f"{place} must have ids, or a row for each of the {len(dataset):,} samples."
        )
    joined = by_id(table, dataset.ids, place)
    if joined.isna().all(axis=None):
        raise InputError(f"{place} matches no sample, neither by id nor by position.")
    return joined


def _share_within(dataset: Dataset, labels: Any) -> tuple[float, float] | None:
    """The share of the links' weight that stays in a cluster, and that of links made at random."""
    if dataset.adjacency is None or not dataset.adjacency.count_nonzero():
        return None
    weights = figures.link_weights(dataset.adjacency, labels)
    shares = weights / weights.sum()
    return shares.trace(), np.sum(shares.sum(axis=1) ** 2)
