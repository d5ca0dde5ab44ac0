"""The labels that a user gives for a few samples, and what the data says of them."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, as_text
from nearkin.data.errors import InputError, listing
from nearkin.ingest.containers import by_id, is_anndata, is_mudata
from nearkin.methods.fitted import Fitted
from nearkin.model.assignment import ASSIGNED, has_values, lacking_evidence

MOST_CLASSES = 500
AS_WRITTEN = "as_written"  # In the `attrs` of a file's column, where only a gap is no label.


def read_known(known: Any, X: Any, ids: pd.Index, allowed: range) -> pd.Series | None:
    """The labels as text, by the ids of the samples that have one."""
    if known is None:
        return None
    if isinstance(known, str) and (is_anndata(X) or is_mudata(X)):
        if known not in X.obs:
            raise InputError(f"known={known!r} is not in .obs, which has {listing(X.obs, 20)}.")
        known = X.obs[known]
    known = pd.Series(known) if isinstance(known, Mapping) else known
    joined = by_id(known, ids, "known")
    if np.shape(joined) != (len(ids),):
        raise InputError(
            f"known must be a Series or a dict by id, or have an entry for each of the {len(ids)} "
            f"samples, with None or NaN where there is no label. It has shape {np.shape(joined)}."
        )
    labels = pd.Series(as_text(joined), ids, object).dropna().astype(str).str.strip()
    if isinstance(known, pd.Series) and pd.notna(joined).sum() < known.count():
        strangers = listing(known.dropna().index.difference(ids, sort=False))
        if not len(labels):
            raise InputError(f"known has the ids {strangers}, but the samples are {listing(ids)}.")
        warnings.warn(f"known has labels for ids that no sample has: {strangers}.", stacklevel=3)
    # -1 is scikit-learn's mark for no label, and a list turns NaN beside text into "nan".
    gaps = [""] if AS_WRITTEN in getattr(known, "attrs", ()) else ["", "-1", "nan"]
    if not len(labels := labels[~labels.isin(gaps)]):
        raise InputError("known holds no label. Give some, or leave it out.")
    if labels.nunique() > MOST_CLASSES:
        raise InputError(
            f"known has {labels.nunique():,} classes, and the limit is {MOST_CLASSES}. Check that "
            "it holds classes, and not ids or measurements."
        )
    if labels.nunique() > allowed[-1]:
        raise InputError(
            f"The known labels have {labels.nunique()} classes, which do not fit in {allowed[-1]} "
            "clusters. Ask for that many or more, or leave the number automatic."
        )
    return labels


def guided(
    fitted: Fitted, dataset: Dataset, known: pd.Series, allowed: range
) -> tuple[Fitted, dict[str, Array]]:
    """The fit with the classes as its clusters, and each label's row and favoured class."""
    from nearkin.methods.guide.fit import guide  # Slow to import.
    from nearkin.methods.guide.spreading import Labels

    classes, names = pd.factorize(known, sort=True)
    labels = Labels(dataset.ids.get_indexer(known.index), classes, len(names))
    described = has_values(fitted.model.projections, dataset, fitted.view_weights > 0)
    usable = lacking_evidence(described, dataset) == ASSIGNED
    if len(blank := names.difference(known[usable[labels.rows]])):
        raise InputError(
            f"No sample that is known as {listing(blank)} has values or links that count, so "
            "nothing can be learned of that class. Label other samples."
        )
    fitted, favored = guide(fitted, dataset, labels, usable, allowed)
    clusters = fitted.clusters.named([*names, *[""] * (len(fitted.clusters) - len(names))])
    if allowed.start > clusters.tree.n_leaves:
        raise InputError(f"These samples are too few for {allowed.start} clusters. Ask for fewer.")
    if allowed.start > len(clusters):
        clusters = clusters.cut(allowed.start)
    texts = names.to_numpy(object)
    table = {"row": labels.rows, "label": texts[classes], "favored": texts[favored]}
    return replace(fitted, clusters=clusters), table
