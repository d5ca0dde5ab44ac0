"""The report from Python: the user's data and sample sheet, matched to a fitted model."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.outcome import read_outcome
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.estimators.spatial import SpatialClustering
from nearkin.ingest.containers import as_pandas
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.frames import is_numbering
from nearkin.ingest.samples import by_id
from nearkin.ingest.tissue import with_positions
from nearkin.preprocessing.confounding import warn_of_confounding
from nearkin.report.findings import examine
from nearkin.report.page import write_findings


def write_report(
    path: Path | str,
    model: Any,
    X: Any,
    *,
    present: Any = None,
    adjacency: Any = None,
    batch: Any = None,
    coordinates: Any = None,
    section: Any = None,
    metadata: pd.DataFrame | None = None,
    labels: Any = None,
    time_column: str | None = None,
    event_column: str | None = None,
    anonymous: bool = False,
) -> None:
    """Write the report of a fitted model, as one HTML file that works offline.

    The page lists what it holds of each sample: the id, and columns of the data and of the sample
    sheet. Names, addresses, dates and id-like numbers are left out.

    Parameters
    ----------
    path : str or pathlib.Path
        The file to write.
    model : fitted estimator
        Any of nearkin's.
    X : matrix, views, graph or None
        The data, as it was passed to ``fit``.
    present : array-like of shape (n_samples, n_views), optional
        As it was passed to ``fit``.
    adjacency : matrix or graph, optional
        As it was passed to ``fit``.
    batch : array-like, dict or str, optional
        As it was passed to ``fit``.
    coordinates : array-like or str, optional
        As it was passed to the ``fit`` of :class:`nearkin.SpatialClustering`.
    section : array-like or str, optional
        As it was passed to that ``fit``.
    metadata : data frame, optional
        A sample sheet, joined by id if it has ids and else by position.
    labels : array-like, optional
        Known classes, joined in the same way, to score and to compare with the clusters.
    time_column : str, optional
        The sheet's column of follow-up times, for survival curves.
    event_column : str, optional
        The sheet's column of events, as :func:`nearkin.analysis.compare_survival` reads them.
    anonymous : bool, default=False
        Whether to leave out every id, and every value of a single sample.

    Examples
    --------
    >>> import nearkin
    >>> views, truth = nearkin.evaluation.make_planted_views(60, 3, random_state=0)
    >>> model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    >>> nearkin.report.write_report("report.html", model, views, labels=truth)
    """
    reading = model._fitted_reading()
    dataset = as_dataset(X, present=present, adjacency=adjacency, batch=batch, reading=reading)
    if isinstance(model, SpatialClustering) or coordinates is not None:
        dataset = with_positions(dataset, X, coordinates, section)
    if not np.array_equal(dataset.ids.astype(str), pd.Index(model.sample_ids_).astype(str)):
        raise InputError("These are not the samples that the model was fitted on, in that order.")
    study = Study(dataset)
    if metadata is not None:
        sheet = pd.DataFrame(as_pandas(metadata))
        study = replace(study, metadata=_per_sample(sheet, dataset, "metadata"))
    if labels is not None:
        study = replace(study, labels=_per_sample(pd.Series(labels), dataset, "labels"))
    outcome = None
    if time_column is not None or event_column is not None:
        outcome = read_outcome(study.metadata, time_column, event_column)
    found = examine(model, study, outcome=outcome)
    doubts = _confounding(model, dataset) if found.batches else []
    write_findings(path, found, warnings=doubts, anonymous=anonymous)


def _confounding(model: Any, dataset: Dataset) -> list[str]:
    """What the fit warned of its batches, which a reader of the page never saw."""
    doubts = [projection.doubts for projection in model._model.projections]
    with warnings.catch_warnings(record=True, action="always") as given:
        warn_of_confounding(dataset.views, doubts, model.labels_)
    return [str(warning.message) for warning in given]


def _per_sample(table: Any, dataset: Dataset, place: str) -> Any:
    if is_numbering(table.index) and is_numbering(dataset.ids) and len(table) != len(dataset):
        raise InputError(
            f"{place} must have ids, or a row for each of the {len(dataset):,} samples."
        )
    joined = by_id(table, dataset.ids, place)
    if joined.isna().all(axis=None):
        raise InputError(f"{place} matches no sample, neither by id nor by position.")
    return joined
