"""Writing a fitted estimator to a file, and opening it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import nearkin
from nearkin.data.errors import InputError
from nearkin.persistence.models import read_model, write_model

if TYPE_CHECKING:
    from nearkin.estimators.base import Clusterer

# They belong to one run on one machine, and not to the model.
UNSAVED = ("callback", "checkpoint", "resume")
PER_SAMPLE = (
    "labels_",
    "confidence_",
    "embedding_",
    "sample_ids_",
    "_reasons",
    "_observed",
    "_wide_positions",
)


def save(estimator: Any, path: Path | str, anonymous: bool) -> None:
    given = estimator.get_params()
    parameters = {name: value for name, value in given.items() if name not in UNSAVED}
    if hasattr(estimator.random_state, "bytes"):  # A generator has moved on since the fit.
        parameters["random_state"] = None
    attributes = {name: value for name, value in vars(estimator).items() if name not in given}
    if anonymous:
        attributes |= _without_samples(estimator)
    own = next(c for c in type(estimator).__mro__ if c.__module__.startswith("nearkin."))
    write_model(path, own.__name__, parameters, attributes)


def obstacle_to_anonymity(estimator: Any) -> str | None:
    """Why this model cannot do without something of each sample."""
    if estimator._takes_links:
        return "a graph's model needs the fitted nodes, to which new nodes are linked"
    if estimator._novelty is None:
        return "a model of release 0.1 predicts from its training rows. Fit it again"
    if estimator._clusters.has_samples:
        return "it was cut so finely that its clusters are defined by single samples"
    return None


def _without_samples(estimator: Any) -> dict[str, Any]:
    """The attributes that change. The sizes of the tree's leaves keep the numbering of cuts."""
    if obstacle := obstacle_to_anonymity(estimator):
        raise InputError(f"This model cannot be saved as anonymous: {obstacle}.")
    if not len(estimator.labels_):
        return {}
    n_leaves = estimator._clusters.tree.n_leaves
    leaves = estimator._clusters.cut(n_leaves).labels(estimator._assigned_positions())
    held = {name: getattr(estimator, name) for name in PER_SAMPLE}
    return {name: values[:0].copy() for name, values in held.items() if values is not None} | {
        "_leaf_sizes": np.bincount(leaves, minlength=n_leaves),
        "_known": None,
        "view_shares_": None,
    }


def load(path: Path | str) -> "Clusterer":
    """Open a model that ``save`` wrote, in this or an earlier release.

    Nothing in the file is executed. The model predicts as it did when it was saved, and ACTIVE and
    CCGC do so without PyTorch.

    Parameters
    ----------
    path : str or pathlib.Path
        The model's file.

    Returns
    -------
    estimator
        The fitted estimator, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, or of a newer format.

    Examples
    --------
    >>> import nearkin
    >>> from nearkin.evaluation import make_planted_views
    >>> views, _ = make_planted_views(90, 3, random_state=0)
    >>> nearkin.MultiViewClustering(3, random_state=0).fit(views).save("study.nearkin")
    >>> nearkin.load("study.nearkin").n_clusters_
    3
    """
    public = {name: getattr(nearkin, name) for name in nearkin.__all__}
    return read_model(path, {name: cls for name, cls in public.items() if isinstance(cls, type)})
