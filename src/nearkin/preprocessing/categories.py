"""Categories beside numbers. One-hot, a category would count once for each of its levels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, View
from nearkin.data.reading import level_columns
from nearkin.numerics.linalg import column_moments
from nearkin.preprocessing.scaling import Scaling

SHARE = 0.5  # Its two ends lie as far apart as any number's, so it gets less than a number has.


def levels_of(view: View) -> dict[str, Array]:
    """By category, the columns of its levels."""
    names = pd.Index(view.columns or ())
    return {
        name: names.get_indexer(level_columns(name, own)) for name, own in view.categories.items()
    }


def fields_of(view: View) -> dict[str, Array]:
    """The columns of each of the user's fields: one for a number, more for levels or answers."""
    names = view.columns or [f"column {at} of {view.name}" for at in range(view.values.shape[1])]
    fields = pd.Series([name.rpartition("=")[0] or name for name in names])
    for name, columns in levels_of(view).items():  # A level may itself hold the sign.
        fields[columns] = name
    return fields.groupby(fields, sort=False).indices


def category_columns(view: View) -> Array:
    """Which columns are levels of a category."""
    return np.isin(np.arange(view.values.shape[1]), np.hstack([[], *levels_of(view).values()]))


def even_categories(scaling: Scaling, view: View) -> Scaling:
    """With the levels of a category on one scale, and no category above a typical number."""
    is_category = category_columns(view)
    if not is_category.any() or scaling.preparation in ("words", "counts", "raw"):
        return scaling
    weights = np.where(is_category, scaling.weights > 0, scaling.weights)
    variances = column_moments(replace(scaling, weights=weights)(view.values[view.present]))[1]
    numbers = variances[~is_category & (variances > 0)]
    typical = SHARE * numbers.mean() if len(numbers) else 1.0
    for columns in levels_of(view).values():
        # A category that nearly always has one level stays quiet.
        weights[columns] *= np.sqrt(typical / max(variances[columns].sum(), 0.5))
    return replace(scaling, weights=weights)
