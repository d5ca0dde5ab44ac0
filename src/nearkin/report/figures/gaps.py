"""Figures of what is missing, and of how well it was filled in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from nearkin.analysis.artefacts import presence_patterns
from nearkin.data.dataset import Dataset
from nearkin.ingest.convert import as_dataset
from nearkin.report.style import ACCENT, FAINT, MUTED, Plot, figure, named_ticks, titled

_MOST_PATTERNS = 10


def plot_missing(views: Any, *, present: Any = None) -> go.Figure:
    """Plot how many samples have each of the ten commonest combinations of views.

    Parameters
    ----------
    views : matrix, or list or dict of views
        The data, as it was passed to ``fit``.
    present : array-like of shape (n_samples, n_views), optional
        False where a sample lacks a view.

    Returns
    -------
    plotly.graph_objects.Figure
        A row for each combination: a filled dot for each view in it, and a bar of its samples.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.report import plot_missing
    >>> views = {"rna": np.ones((3, 2)), "protein": np.array([[1.0], [np.nan], [2.0]])}
    >>> plot_missing(views).data[1].x.tolist()
    [2, 1]
    """
    return go.Figure(missing_figure(as_dataset(views, present=present)))


def missing_figure(dataset: Dataset) -> Plot:
    patterns = presence_patterns(dataset)
    _, examples, counts = np.unique(patterns, return_index=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    has = dataset.presence()[examples[common]].T
    x, y = np.indices(has.shape).reshape(2, -1)
    dots = {"size": 14 if len(has) <= 10 else 8, "color": np.where(has.ravel(), ACCENT, FAINT)}
    bars = {"orientation": "h", "texttemplate": "%{x:,}", "width": 0.7, "xaxis": "x2"}
    bars |= {"textposition": "outside", "cliponaxis": False}
    traces = [
        {"x": x, "y": y, "mode": "markers", "marker": dots, "hoverinfo": "skip"},
        {
            "type": "bar",
            "x": counts[common],
            "marker": {"color": ACCENT},
            "hoverinfo": "skip",
            **bars,
        },
    ]
    names = named_ticks(view.name for view in dataset.views) | {"tickangle": -90}
    return figure(
        traces,
        "Which samples have which views",
        140 + 28 * len(common) + 7 * max(min(len(view.name), 24) for view in dataset.views),
        showlegend=False,
        xaxis=names | {"range": [-0.5, len(has) - 0.5], "domain": [0, 0.55]},
        xaxis2={
            "title": {"text": "samples"},
            "domain": [0.58, 1],
            "range": [0, 1.3 * counts.max()],
        },
        yaxis={"visible": False, "range": [len(common) - 0.5, -0.5]},
    )


def plot_imputation(errors: Mapping[str, Mapping[str, float | None]]) -> go.Figure:
    """Plot the imputation's error on values that were known but hidden.

    Parameters
    ----------
    errors : dict
        What a model's ``imputation_error`` returns.

    Returns
    -------
    plotly.graph_objects.Figure
        Two bars for each view. Below the dotted line is better than filling with the mean.

    Examples
    --------
    >>> from nearkin.report import plot_imputation
    >>> [bars.name for bars in plot_imputation({"rna": {"rows": 0.7, "cells": 0.6}}).data]
    ['whole rows', 'single values']
    """
    return go.Figure(imputation_figure(errors))


def imputation_figure(errors: Mapping[str, Mapping[str, float | None]]) -> Plot:
    bars = [
        {
            "type": "bar",
            "y": [error[kind] for error in errors.values()],
            "name": name,
            "marker": {"color": shade},
            "texttemplate": "%{y:.2f}",
            "hoverinfo": "y",
        }
        for kind, name, shade in (
            ("rows", "whole rows", "#5a9bdc"),
            ("cells", "single values", MUTED),
        )
    ]
    level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1}
    layout: dict[str, Any] = {"xaxis": named_ticks(errors), "yaxis": titled("relative error")}
    shapes = [level | {"line": {"color": MUTED, "dash": "dot"}}]
    return figure(bars, "Error of the imputation", shapes=shapes, **layout)
