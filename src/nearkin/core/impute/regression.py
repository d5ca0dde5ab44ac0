"""Names that the methods import until they have moved."""

from typing import Any

import numpy as np

from nearkin.core.impute.reference import Reference as Reference
from nearkin.core.preprocessing.scaling import column_moments
from nearkin.core.rows import dense
from nearkin.data.dataset import Array, View

regress_view: Any = None


def batch_means(known: View, view: View) -> Array:
    """For each row of `view`, the column means of its batch in `known`, or of all of `known`."""
    means = np.tile(column_moments(known.values)[0], (len(view.present), 1))
    if known.batch is not None and view.batch is not None:
        for batch in np.intersect1d(known.batch, view.batch):
            cells = dense(known.values[known.batch == batch])
            seen = ~np.isnan(cells).all(axis=0)
            means[np.ix_(view.batch == batch, seen)] = column_moments(cells)[0][seen]
    return means


def residuals_of(known: View, view: View) -> Array:
    return np.nan_to_num(dense(view.values) - batch_means(known, view))
