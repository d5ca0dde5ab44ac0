"""Scores of a clustering against known classes, and of an imputation against known values."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.numerics.kmeans import compact
from nearkin.numerics.statistics import contingency, mutual_share, rand_index

_MAX_TABLE_CELLS = 25_000_000


def accuracy(truth: ArrayLike, clusters: ArrayLike) -> float:
    """The share of samples that are right under the best one-to-one naming of the clusters.

    Surplus clusters count as wrong. Over 25 million pairs of a class and a cluster are refused.

    Parameters
    ----------
    truth : array of shape (n_samples,)
        The known classes, of any type. Samples whose class is missing are left out.
    clusters : array of shape (n_samples,)
        The clusters, in the same order. -1 is unassigned, and never right.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from nearkin.evaluation import accuracy
    >>> accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    return _matched_scores(*_codes(truth, clusters))["acc"]


def macro_f1(truth: ArrayLike, clusters: ArrayLike) -> float:
    """The mean F1 over the classes, under the naming of ``accuracy``.

    A class that no cluster is named after scores 0.

    Parameters
    ----------
    truth : array of shape (n_samples,)
        The known classes, of any type. Samples whose class is missing are left out.
    clusters : array of shape (n_samples,)
        The clusters, in the same order. -1 is unassigned, and never right.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from nearkin.evaluation import macro_f1
    >>> round(macro_f1(["a", "a", "b", "b"], [1, 1, 0, 1]), 2)
    0.73
    """
    return _matched_scores(*_codes(truth, clusters))["f1"]


def nmi(truth: ArrayLike, clusters: ArrayLike) -> float:
    """Mutual information over the arithmetic mean of the two entropies.

    It is that of the assigned samples, times their share.

    Parameters
    ----------
    truth : array of shape (n_samples,)
        The known classes, of any type. Samples whose class is missing are left out.
    clusters : array of shape (n_samples,)
        The clusters, in the same order. -1 is unassigned, and never right.

    Returns
    -------
    float
        From 0 for independent partitions to 1 for the same one.

    Examples
    --------
    >>> from nearkin.evaluation import nmi
    >>> nmi(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    """
    classes, groups = _codes(truth, clusters)
    assigned = groups >= 0
    return float(
        assigned.any() and mutual_share(classes[assigned], groups[assigned]) * assigned.mean()
    )


def ari(truth: ArrayLike, clusters: ArrayLike) -> float:
    """The adjusted Rand index: agreement on pairs of samples, corrected for chance.

    An unassigned sample is paired with no other.

    Parameters
    ----------
    truth : array of shape (n_samples,)
        The known classes, of any type. Samples whose class is missing are left out.
    clusters : array of shape (n_samples,)
        The clusters, in the same order. -1 is unassigned, and never right.

    Returns
    -------
    float
        1 for the same partition, and about 0 for a random one.

    Examples
    --------
    >>> from nearkin.evaluation import ari
    >>> round(ari(["a", "a", "b", "b"], [0, 1, 0, 1]), 2)
    -0.5
    """
    classes, groups = _codes(truth, clusters)
    alone = -1 - np.arange(len(groups))
    return rand_index(classes, compact(np.where(groups >= 0, groups, alone)))


METRICS = {"acc": accuracy, "nmi": nmi, "ari": ari, "f1": macro_f1}
MEANINGS = {
    "acc": "share of samples whose cluster matches their class",
    "nmi": "how much the clusters tell of the classes",
    "ari": "agreement on which pairs belong together, beyond chance",
    "f1": "how well the average class is recovered",
}


def score(truth: ArrayLike, clusters: ArrayLike) -> dict[str, float]:
    """All four scores of a clustering.

    Parameters
    ----------
    truth : array of shape (n_samples,)
        The known classes, of any type. Samples whose class is missing are left out.
    clusters : array of shape (n_samples,)
        The clusters, in the same order. -1 is unassigned, and never right.

    Returns
    -------
    dict
        "acc", "nmi", "ari" and "f1", from ``accuracy``, ``nmi``, ``ari`` and ``macro_f1``.

    Examples
    --------
    >>> from nearkin.evaluation import score
    >>> score(["a", "a", "b", "b", None], [1, 1, 0, 0, 0])
    {'acc': 1.0, 'nmi': 1.0, 'ari': 1.0, 'f1': 1.0}
    """
    codes = _codes(truth, clusters)
    return {name: metric(*codes) for name, metric in METRICS.items()}


def nrmse(truth: ArrayLike, imputed: ArrayLike) -> float:
    """The root mean squared error over the range (largest minus smallest) of the true values.

    Parameters
    ----------
    truth : array
        Only the values that were hidden. Cells that are NaN here are left out.
    imputed : array of the same shape
        What was filled in for them.

    Returns
    -------
    float
        0 for a perfect imputation.

    Examples
    --------
    >>> from nearkin.evaluation import nrmse
    >>> nrmse([0, 10], [1, 9])
    0.1
    """
    expected = np.asarray(truth, dtype=float)
    found = np.asarray(imputed, dtype=float)
    if expected.shape != found.shape:
        raise InputError(
            f"The true values have shape {expected.shape} and the imputed ones {found.shape}. "
            "Pass the same rows and columns of both."
        )
    known = ~np.isnan(expected)
    errors = (expected - found)[known]
    extent = np.ptp(expected[known]) if known.any() else 0
    if not extent:
        raise InputError("NRMSE divides by the range of the true values, so they must vary.")
    return float(np.sqrt(np.mean(errors**2)) / extent)


def _codes(truth: ArrayLike, clusters: ArrayLike) -> tuple[Array, Array]:
    if np.ndim(truth) != 1 or np.shape(truth) != np.shape(clusters):
        raise InputError(
            f"The classes have shape {np.shape(truth)} and the clusters {np.shape(clusters)}. "
            "Pass one class and one cluster for each sample."
        )
    classes = pd.factorize(pd.Series(truth))[0]
    groups, names = pd.factorize(pd.Series(clusters), use_na_sentinel=False)
    groups[names.isin([-1, "-1"])[groups]] = -1  # As text, it comes from a file.
    known = classes >= 0
    if not known.any():
        raise InputError("No sample has a known class, so there is nothing to score against.")
    return classes[known], groups[known]


def _matched_scores(classes: Array, groups: Array) -> dict[str, float]:
    """Accuracy and macro F1 under the best one-to-one naming of the clusters."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    table = contingency(classes, compact(groups))
    n_classes, n_clusters = table.shape
    if n_classes * n_clusters > _MAX_TABLE_CELLS:
        raise InputError(
            f"{n_classes:,} classes and {n_clusters:,} clusters are too many to match. "
            "Check that neither is a column of ids or measurements."
        )
    counts = table.toarray()[:, np.unique(groups) >= 0]  # Classes by clusters.
    f1 = 2 * counts / np.add.outer(np.bincount(classes), counts.sum(axis=0))
    # F1 adds less than one sample in all, so it only breaks ties, which would otherwise make
    # the score depend on the order of the rows.
    pairs = linear_sum_assignment(counts + f1 / (n_classes + 1), maximize=True)
    return {
        "acc": float(counts[pairs].sum() / len(classes)),
        "f1": float(f1[pairs].sum() / n_classes),
    }
