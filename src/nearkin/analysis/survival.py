"""Survival by cluster: Kaplan-Meier curves from SciPy, and the log-rank test."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import CensoredData, chi2, ecdf

from nearkin.analysis.labels import checked_labels
from nearkin.analysis.outcome import Outcome, as_outcome
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.ingest.samples import by_id


@dataclass(frozen=True)
class Survival:
    """The result of :func:`compare_survival`.

    Attributes
    ----------
    curves : pandas.DataFrame
        A row for each ``cluster`` and each ``time`` at which one of its samples left the study: how
        many were ``at_risk`` just before, the ``events``, the ``censored``, and the Kaplan-Meier
        ``survival`` with its 95% interval from ``lower`` to ``upper`` (Greenwood's, on the log-log
        scale).
    clusters : pandas.DataFrame
        A row for each ``cluster``: its ``samples`` with a known outcome, their ``events``, and the
        ``median`` survival time, which is NaN if the curve stays above a half.
    statistic : float or None
        The log-rank test's chi-squared. None if there is no event, or only one cluster, to compare.
    degrees_of_freedom : int
        One less than the number of clusters that had a sample at risk at an event.
    p_value : float or None
        The test's p-value, against the hypothesis that all clusters have one curve.
    n_left_out : int
        The samples that are unassigned, or whose time or event is unknown.
    time_name : str
        The name of the column of times.

    Examples
    --------
    >>> from nearkin.analysis import compare_survival
    >>> compare_survival([0, 0, 1, 1], time=[1, 2, 8, 9], event=[1, 1, 1, 0]).clusters
       cluster  samples  events  median
    0        0        2       2     1.0
    1        1        2       1     8.0
    """

    curves: pd.DataFrame
    clusters: pd.DataFrame
    statistic: float | None
    degrees_of_freedom: int
    p_value: float | None
    n_left_out: int
    time_name: str


def compare_survival(
    labels: ArrayLike, time: ArrayLike, event: ArrayLike, *, ids: ArrayLike | None = None
) -> Survival:
    """Compare the clusters' survival by Kaplan-Meier curves and the log-rank test.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``. Samples at -1 are left out.
    time : array-like of shape (n_samples,)
        The time to the event or to the last follow-up, in any unit. A negative time is refused. A
        sample whose time or event is missing is left out.
    event : array-like of shape (n_samples,)
        1 where the event happened and 0 where the sample was censored. Words are read too: dead and
        alive, deceased and living, yes and no, true and false, and codes such as "1:DECEASED".
    ids : array-like of shape (n_samples,), optional
        The ids of the labels, such as a model's ``sample_ids_``; by default the index of a
        Series. Series of times and events are joined on these. Without ids they go by position.

    Returns
    -------
    Survival
        The curves, each cluster's median, and the test.

    Examples
    --------
    >>> from nearkin.analysis import compare_survival
    >>> time = [2, 3, 5, 6, 9, 11, 14, 20]
    >>> status = ["1:DECEASED"] * 5 + ["0:LIVING"] * 3
    >>> survival = compare_survival([0, 0, 0, 0, 1, 1, 1, 1], time, status)
    >>> round(survival.p_value, 3)
    0.007
    """
    if ids is None and isinstance(labels, pd.Series):
        ids = labels.index
    clusters = checked_labels(labels, None if ids is None else np.size(ids))
    columns = []
    for name, values in {"time": time, "event": event}.items():
        column = pd.Series(values if ids is None else by_id(values, pd.Index(ids), name))
        if len(column) != len(clusters):
            raise InputError(
                f"There are {len(clusters):,} labels, but {name} has {len(column):,} values. "
                "To join them by id, pass ids=model.sample_ids_."
            )
        columns.append(column.rename(column.name or name))
    return survival_of(clusters, as_outcome(*columns))


def survival_of(labels: Array, outcome: Outcome) -> Survival:
    known = outcome.known & (labels >= 0)
    if not known.any():
        raise InputError("No sample that is in a cluster has both a time and an event.")
    labels = labels[known]
    time = outcome.time[known]
    event = outcome.event[known].astype(bool)
    curves = {n: _curve(time[labels == n], event[labels == n]) for n in np.unique(labels).tolist()}
    clusters = [
        (n, curve["at_risk"][0], curve["events"].sum(), _median(curve))
        for n, curve in curves.items()
    ]
    statistic, freedom = _log_rank(labels, time, event)
    return Survival(
        curves=pd.concat(curves, names=["cluster"]).reset_index(0).reset_index(drop=True),
        clusters=pd.DataFrame(clusters, columns=["cluster", "samples", "events", "median"]),
        statistic=statistic,
        degrees_of_freedom=freedom,
        p_value=None if statistic is None else float(chi2.sf(statistic, freedom)),
        n_left_out=int(np.count_nonzero(~known)),
        time_name=outcome.time_name,
    )


def survival_record(survival: Survival) -> dict[str, Any]:
    """The same as plain values."""
    tables = {"clusters": survival.clusters, "curves": survival.curves}
    rows = {name: table.to_dict("records") for name, table in tables.items()}
    return {"test": "log-rank", **vars(survival), **rows}


def _curve(time: Array, event: Array) -> pd.DataFrame:
    estimate = ecdf(CensoredData.right_censored(time, ~event)).sf
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # At 1 and at 0 there is no interval.
        interval = estimate.confidence_interval(method="log-log")
    times, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(step[event], minlength=len(times))
    return pd.DataFrame(
        {
            "time": times,
            "at_risk": leaving[::-1].cumsum()[::-1],
            "events": events,
            "censored": leaving - events,
            "survival": estimate.evaluate(times),
            "lower": interval.low.probabilities,
            "upper": interval.high.probabilities,
        }
    )


def _median(curve: pd.DataFrame) -> float:
    return curve["time"][curve["survival"] <= 0.5 + 1e-12].min()


def _log_rank(labels: Array, time: Array, event: Array) -> tuple[float | None, int]:
    """SciPy's compares only two groups."""
    # Whoever left before the first event adds nothing, and a cluster of such has no variance.
    rows = time >= time[event].min(initial=np.inf)
    freedom = len(np.unique(labels[rows])) - 1
    if freedom < 1 or (event[rows].all() and not np.ptp(time[rows])):
        return None, max(freedom, 0)
    times, groups = (np.unique(values[rows], return_inverse=True)[1] for values in (time, labels))
    leaving, events = np.zeros((2, times.max() + 1, freedom + 1))
    np.add.at(leaving, (times, groups), 1)
    np.add.at(events, (times, groups), event[rows])
    at_risk = leaving[::-1].cumsum(axis=0)[::-1]
    n = at_risk.sum(axis=1)
    d = events.sum(axis=1)
    shares = at_risk / n[:, None]
    weights = d * (n - d) / np.maximum(n - 1, 1)
    excess = events.sum(axis=0) - d @ shares
    covariance = np.diag(weights @ shares) - (shares.T * weights) @ shares
    return float(excess[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ excess[1:]), freedom
