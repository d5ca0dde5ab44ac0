"""What a data set needs before any method can fill the clusters that are asked for."""

import warnings
from dataclasses import replace

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError
from nearkin.data.matrices import undirected
from nearkin.methods.fitted import Fitted
from nearkin.preprocessing.overlap import check_overlap


def check_count(n_samples: int, n_clusters: int) -> None:
    if n_samples < max(2, n_clusters):
        raise InputError(
            f"There are too few samples (n_samples={n_samples}) for "
            f"{max(2, n_clusters)} clusters. Ask for fewer clusters, or add samples."
        )


def check_fittable(dataset: Dataset, n_clusters: int) -> None:
    check_count(len(dataset), n_clusters)
    for view in dataset.views:
        if not view.present.any():
            raise InputError(f"View {view.name!r} has no observed value. Leave it out.")
    if not dataset.views and not undirected(dataset.adjacency).nnz:
        raise InputError(
            "The graph has neither edges nor features, so nothing tells its nodes apart."
        )
    check_overlap(dataset)


def without_empty_clusters(fitted: Fitted) -> Fitted:
    """Too few distinct samples leave clusters without a leaf. They go, and the user is told."""
    clusters = fitted.clusters
    filled, groups = np.unique(clusters.groups, return_inverse=True)
    if len(filled) == len(clusters):
        return fitted
    note = (
        f"{len(clusters)} clusters were asked for, but too few samples differ from each other, "
        f"so the result has {len(filled)}."
    )
    warnings.warn(note, UserWarning, stacklevel=4)
    choices = fitted.choices | {"notes": [*fitted.choices.get("notes", ()), note]}
    clusters = replace(clusters, groups=groups, n_clusters=len(filled))
    return replace(fitted, clusters=clusters, choices=choices)
